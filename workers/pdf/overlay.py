"""Text that is written on a page, where there is no field for it."""

from collections import defaultdict

from index.errors import Invalid
from workers.pdf.embedded_font import CAPITAL
from workers.pdf.file import File, Page
from workers.pdf.font import LEADING, Font, tidy
from workers.pdf.objects import Text, entry, operands
from workers.pdf.shapes import AddText, Box

PRINTED = 4


class Overlay:
    def __init__(self, file: File, font: Font) -> None:
        self._file, self._font = file, font
        self._commands: dict[int, str] = defaultdict(str)

    def write(self, op: AddText) -> None:
        lines, _ = self._lay_out(op)
        self._commands[op.page] += self._show(lines, op.x, op.y, op.font_size)

    def annotate(self, op: AddText) -> None:
        """Write in a comment, which leaves the page as it was when it was signed."""
        file, page = self._file, self._file.page(op.page)
        lines, (x0, y0, x1, y1) = self._lay_out(op)
        commands = "0 g " + self._show(lines, op.x - x0, op.y - y0, op.font_size)
        look = file.add_drawing(commands, (x1 - x0, y1 - y0), page.rotation, self._font.resources)
        comment = {
            "/Type": "/Annot",
            "/Subtype": "/FreeText",
            "/IT": "/FreeTextTypeWriter",
            "/Rect": page.stored((x0, y0, x1, y1)),
            "/Contents": Text("\r".join(lines)),
            "/DA": Text(f"/Helv {operands(op.font_size)} Tf 0 g"),
            "/BS": {"/W": 0},
            "/F": PRINTED,
            "/P": file.reference(page.node),
            "/AP": {"/N": look},
        }
        file.append(page.node, "/Annots", file.add(comment))

    def finish(self) -> None:
        for number, commands in self._commands.items():
            self._add_to(self._file.page(number), commands)

    def _lay_out(self, op: AddText) -> tuple[list[str], Box]:
        page, size = self._file.page(op.page), op.font_size
        page.require_point(op.x, op.y)
        words = tidy(op.text).rstrip()
        if not words:
            raise Invalid("There is no text to write.")
        self._font.require(words)
        lines = words.split("\n")
        right = op.x + max(map(self._font.width, lines)) * size
        bottom = op.y - (len(lines) - 1) * size * LEADING
        width, height = page.size
        for edge, past in (
            ("right", right - width),
            ("bottom", -bottom),
            ("top", op.y + size * CAPITAL - height),
        ):
            if past > 1:
                raise Invalid(
                    f"The text would run {past:.0f} points off the {edge} of page {op.page}. "
                    "Move it, break its lines, or give a smaller font_size."
                )
        return lines, (op.x - 1, bottom - size * 0.3, right + 1, op.y + size)

    def _show(self, lines: list[str], x: float, y: float, size: float) -> str:
        return "".join(
            self._font.show(line, x, y - row * size * LEADING, size)
            for row, line in enumerate(lines)
        )

    def _add_to(self, page: Page, commands: str) -> None:
        file = self._file
        drawing = file.add_drawing("0 g " + commands, page.size, 0, self._font.resources)
        name = f"/Mailpane{drawing.idnum}"
        # Copies, since other pages may share these.
        resources = dict(page.resources or {})
        resources["/XObject"] = dict(entry(page.resources, "/XObject", default={})) | {
            name: drawing
        }
        file.put(page.node, "/Resources", resources)
        earlier = entry(page.node, "/Contents", default=[])
        streams = earlier if isinstance(earlier, list) else [page.node.raw_get("/Contents")]
        # The page's own commands may leave its coordinates moved or flipped.
        ours = f"\nQ q {operands(*page.matrix)} cm {name} Do Q\n".encode()
        file.put(page.node, "/Contents", [file.add_stream(b"q\n"), *streams, file.add_stream(ours)])
