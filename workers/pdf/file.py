"""A PDF that is open for an incremental update: its bytes stay, and changes are added behind."""

from dataclasses import dataclass
from io import BytesIO
from typing import Any

from pyhanko.pdf_utils import generic
from pyhanko.pdf_utils.crypt import AuthStatus, StandardSecurityHandler
from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
from pyhanko.pdf_utils.reader import PdfFileReader

from index.errors import Invalid, TooLarge
from workers.pdf.objects import Dictionary, box, dictionaries, entry, pdf, whole
from workers.pdf.shapes import MAX_PAGES, Box

DAMAGED = "This file is damaged, or is not a PDF. Ask the sender for a new copy."
TURNS = {0: (1, 0, 0, 1), 90: (0, 1, -1, 0), 180: (-1, 0, 0, -1), 270: (0, -1, 1, 0)}
_LETTER = (0.0, 0.0, 612.0, 792.0)
_INHERITED = ("/MediaBox", "/CropBox", "/Rotate", "/Resources")


def right_angle(value: Any) -> int:
    return whole(value) // 90 % 4 * 90


def passwords_to_try(typed: str) -> list[str]:
    # Many files have only an owner's password, and open with the empty one.
    return list(dict.fromkeys([typed, typed.strip(), ""]))


def locked(password: str) -> Invalid:
    if password:
        return Invalid("That password does not open this PDF. Ask the user for the right one.")
    return Invalid("This PDF is encrypted. Ask the user for its password, and give `password`.")


@dataclass
class Page:
    number: int
    node: Dictionary
    resources: Dictionary
    crop: Box
    rotation: int

    @property
    def size(self) -> tuple[float, float]:
        x0, y0, x1, y1 = self.crop
        return (y1 - y0, x1 - x0) if self.rotation % 180 else (x1 - x0, y1 - y0)

    @property
    def matrix(self) -> tuple[float, ...]:
        """From the page as it is shown to the file's own coordinates."""
        x0, y0, x1, y1 = self.crop
        corner = {0: (x0, y0), 90: (x1, y0), 180: (x1, y1), 270: (x0, y1)}[self.rotation]
        return (*TURNS[self.rotation], *corner)

    def shown(self, rect: Box) -> Box:
        a, b, c, d, e, f = self.matrix
        x0, y0, x1, y1 = rect[0] - e, rect[1] - f, rect[2] - e, rect[3] - f
        return _upright(a * x0 + b * y0, c * x0 + d * y0, a * x1 + b * y1, c * x1 + d * y1)

    def stored(self, rect: Box) -> Box:
        a, b, c, d, e, f = self.matrix
        x0, y0, x1, y1 = rect
        return _upright(
            a * x0 + c * y0 + e, b * x0 + d * y0 + f, a * x1 + c * y1 + e, b * x1 + d * y1 + f
        )

    def require_point(self, x: float, y: float) -> None:
        width, height = self.size
        if not (0 <= x <= width and 0 <= y <= height):
            raise Invalid(
                f"({x:g}, {y:g}) is not on page {self.number}, which is {width:.0f} by "
                f"{height:.0f} points, counted from the bottom left."
            )


class _Writer(IncrementalPdfFileWriter):
    def _update_meta(self) -> None:
        """Leave the title, producer and XMP as they are. Broken XMP would fail the write."""


class File:
    def __init__(self, content: bytes, password: str) -> None:
        ended = content if content.endswith((b"\n", b"\r")) else content + b"\n"
        reader = PdfFileReader(BytesIO(ended), strict=False)
        if reader.encrypted:
            if not isinstance(reader.security_handler, StandardSecurityHandler):
                raise Invalid("This PDF is encrypted for a certificate, not with a password.")
            opened = (p for p in passwords_to_try(password) if _opens(reader, p))
            if (found := next(opened, None)) is None:
                raise locked(password)
            password = found
        self.password = password if reader.encrypted else ""
        self.is_encrypted = reader.encrypted
        self.writer: IncrementalPdfFileWriter = _Writer(reader.stream, prev=reader)
        self.root: Dictionary = self.writer.root
        self.pages = self._read_pages()

    def page(self, number: int) -> Page:
        if not 1 <= number <= len(self.pages):
            raise Invalid(f"There is no page {number}. The pages are 1 to {len(self.pages)}.")
        return self.pages[number - 1]

    def put(self, holder: Dictionary, key: str, value: Any) -> None:
        holder[key] = pdf(value)
        self.writer.update_container(holder)

    def drop(self, holder: Dictionary, *keys: str) -> None:
        for key in keys:
            if isinstance(holder, dict) and holder.pop(key, None) is not None:
                self.writer.update_container(holder)  # type: ignore[arg-type]

    def append(self, holder: Dictionary, key: str, item: Any) -> None:
        # A copy, since pages can share one array.
        earlier = entry(holder, key)
        self.put(holder, key, [*(earlier if isinstance(earlier, list) else ()), item])

    def add(self, value: Any) -> generic.IndirectObject:
        reference = self.writer.add_object(pdf(value))
        reference.get_object().container_ref = reference.reference
        return reference

    def add_stream(self, data: bytes, entries: dict[str, Any] | None = None) -> Any:
        stream = generic.StreamObject(pdf(entries or {}), stream_data=data)
        if len(data) > 500:
            stream.compress()
        return self.add(stream)

    def add_drawing(
        self, commands: str, size: tuple[float, float], rotation: int, resources: dict[str, Any]
    ) -> Any:
        entries = {
            "/Type": "/XObject",
            "/Subtype": "/Form",
            "/BBox": [0, 0, *size],
            "/Resources": resources,
        }
        if rotation:
            entries["/Matrix"] = [*TURNS[rotation], 0, 0]
        return self.add_stream(commands.encode(), entries)

    def reference(self, node: Dictionary) -> generic.IndirectObject:
        place = node.container_ref
        return generic.IndirectObject(place.idnum, place.generation, self.writer)

    def save(self) -> bytes:
        output = BytesIO()
        self.writer.write(output)
        return output.getvalue()

    def _read_pages(self) -> list[Page]:
        pages: list[Page] = []
        seen = set()
        waiting: list[tuple[Dictionary, dict[str, Any]]] = [(self.root["/Pages"], {})]
        while waiting:
            node, above = waiting.pop()
            own = above | {k: v for k in _INHERITED if (v := entry(node, k)) is not None}
            if "/Kids" in node:
                if id(node) in seen:
                    raise ValueError("The page tree has a loop.")
                seen.add(id(node))
                waiting += [(kid, own) for kid in dictionaries(node["/Kids"])][::-1]
                continue
            if len(pages) == MAX_PAGES:
                raise TooLarge(f"This PDF has more than {MAX_PAGES:,} pages.")
            rotation = right_angle(own.get("/Rotate"))
            pages.append(Page(len(pages) + 1, node, own.get("/Resources"), _crop(own), rotation))
        return pages


def _opens(reader: PdfFileReader, password: str) -> bool:
    try:
        return reader.decrypt(password).status != AuthStatus.FAILED
    except ValueError:  # It has a character that this kind of encryption cannot take.
        return False


def _crop(page: dict[str, Any]) -> Box:
    media = box(page.get("/MediaBox")) or _LETTER
    crop = box(page.get("/CropBox")) or media
    x0, y0 = max(media[0], crop[0]), max(media[1], crop[1])
    x1, y1 = min(media[2], crop[2]), min(media[3], crop[3])
    return (x0, y0, x1, y1) if x0 < x1 and y0 < y1 else media


def _upright(x0: float, y0: float, x1: float, y1: float) -> Box:
    return min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)
