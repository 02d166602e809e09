"""Pages as a person sees them: their pictures, and their text with its places."""

import ctypes
import math
from dataclasses import dataclass
from io import BytesIO

import pypdfium2 as pdfium
from pypdfium2 import raw

from workers.pdf.file import Page
from workers.pdf.shapes import Box, Picture

DPI = 110
MAX_SIDE_PIXELS = 2_000


@dataclass
class Run:
    """Text with no line end or wide gap in it."""

    text: str
    x: float
    y: float
    box: Box


class Viewer:
    def __init__(self, content: bytes, password: str) -> None:
        self._document = pdfium.PdfDocument(content, password or None)
        self._runs: dict[int, list[Run]] = {}

    def __len__(self) -> int:
        return len(self._document)

    def close(self) -> None:
        self._document.close()

    def pictures(self, pages: list[Page], room: int | None) -> list[Picture]:
        if not pages:
            return []
        # Forms must be set up while no page is loaded.
        self._document.init_forms()
        if self._document.formenv:
            raw.FPDF_RemoveFormFieldHighlight(self._document.formenv)
        return [self._picture(page, room and room // len(pages)) for page in pages]

    def runs(self, page: Page) -> list[Run]:
        if page.number not in self._runs:
            sheet = self._document[page.number - 1]
            self._runs[page.number] = _runs(page, sheet.get_textpage())
            sheet.close()
        return self._runs[page.number]

    def _picture(self, page: Page, room: int | None) -> Picture:
        sheet = self._document[page.number - 1]
        scale = min(DPI / 72, MAX_SIDE_PIXELS / max(sheet.get_size()))
        image = sheet.render(scale=scale).to_pil().convert("RGB")
        sheet.close()
        smaller = image
        while True:
            png = BytesIO()
            smaller.save(png, "PNG")
            if not room or png.tell() <= room:
                return Picture(page.number, png.getvalue())
            # Fewer colours come first, since they cost text less than fewer pixels do.
            if smaller.mode == "P":
                image = image.resize((image.width * 4 // 5 + 1, image.height * 4 // 5 + 1))
            smaller = image.quantize(64)


def _runs(page: Page, text: pdfium.PdfTextPage) -> list[Run]:
    runs: list[Run] = []
    handle, edges, x, y = text.raw, raw.FS_RECTF(), ctypes.c_double(), ctypes.c_double()
    run, reach, last = None, 0.0, (0.0, 0.0)
    for place in range(text.count_chars()):
        code = raw.FPDFText_GetUnicode(handle, place)
        character = chr(code) if code < 0xD800 or 0xE000 <= code < 0xFFFE else ""
        if character == "\n":
            run = None
        elif character.isspace():
            if run and not run.text.endswith(" "):
                run.text += " "
        elif character >= " ":
            raw.FPDFText_GetLooseCharBox(handle, place, edges)
            raw.FPDFText_GetCharOrigin(handle, place, x, y)
            x0, y0, x1, y1 = edges.left, edges.bottom, edges.right, edges.top
            point = (x.value, y.value)
            # A blank to write on is a run of its own, so that its place is known.
            ends_blank = run is not None and run.text.rstrip().endswith("__") and character != "_"
            starts_blank = run is not None and run.text.endswith((" ", ":")) and character == "_"
            if run is None or ends_blank or starts_blank or math.dist(point, last) > reach:
                run = Run("", *point, (x0, y0, x1, y1))
                runs.append(run)
            left, bottom, right, top = run.box
            run.box = (min(left, x0), min(bottom, y0), max(right, x1), max(top, y1))
            run.text += character
            last, reach = point, x1 - x0 + y1 - y0 + 2
    for run in runs:
        run.text, run.box = run.text.strip(), page.shown(run.box)
        run.x, run.y = page.shown((run.x, run.y, run.x, run.y))[:2]
    return runs
