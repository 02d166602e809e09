"""The text of Word, Excel, PowerPoint and OpenDocument files. This runs in the child process."""

import zipfile
from collections.abc import Iterable, Iterator
from io import BytesIO
from typing import Any

_COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
"""Office keeps its old formats, and encrypted files of its new ones, in this container."""


def read_office(format: str, data: bytes, max_chars: int, max_unpacked: int) -> dict[str, Any]:
    try:
        if zipfile.is_zipfile(BytesIO(data)):
            members = zipfile.ZipFile(BytesIO(data)).infolist()
            if sum(member.file_size for member in members) > max_unpacked:
                return {"fault": "bomb"}
        if format == "word":
            html = _word(BytesIO(data))
            return {"html": html[:max_chars], "cut": len(html) > max_chars}
        reader = {"sheet": _sheets, "slides": _slides, "open": _open_document}[format]
        lines = []
        for line in reader(BytesIO(data)):
            lines.append(line[:max_chars])
            if (max_chars := max_chars - len(line) - 1) < 0:
                break
        return {"pages": ["\n".join(lines).strip()], "cut": max_chars < 0}
    except MemoryError:
        raise
    except Exception:  # Each library raises whatever a damaged file makes it meet.
        return {"fault": "old" if data.startswith(_COMPOUND_FILE) else "corrupt"}


def _word(file: BytesIO) -> str:
    import mammoth

    without_pictures = mammoth.images.img_element(lambda _: {})
    result = mammoth.convert_to_html(
        file, convert_image=without_pictures, include_embedded_style_map=False
    )
    return str(result.value)


def _sheets(file: BytesIO) -> Iterator[str]:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    book = CalamineWorkbook.from_filelike(file)
    for sheet in book.sheets_metadata:
        if sheet.typ == SheetTypeEnum.WorkSheet:
            hidden = "" if sheet.visible == SheetVisibleEnum.Visible else ", hidden"
            yield f"\n[Sheet {sheet.name}{hidden}]"
            yield from _table(book.get_sheet_by_name(sheet.name).to_python())


def _slides(file: BytesIO) -> Iterator[str]:
    from pptx import Presentation

    for number, slide in enumerate(Presentation(file).slides, 1):
        yield f"\n[Slide {number}]"
        yield from _shapes(slide.shapes)
        notes = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
        if notes is not None and notes.text.strip():
            yield f"Notes: {notes.text}"


def _shapes(shapes: Iterable[Any]) -> Iterator[str]:
    for shape in shapes:
        if hasattr(shape, "shapes"):
            yield from _shapes(shape.shapes)
        elif getattr(shape, "has_table", False):
            yield from _table([cell.text for cell in row.cells] for row in shape.table.rows)
        elif shape.has_text_frame and shape.text_frame.text.strip():
            yield shape.text_frame.text.replace("\v", "\n")


def _open_document(file: BytesIO) -> Iterator[str]:
    from odfdo import Document

    shown = "not(ancestor::table:table-row | ancestor::text:tracked-changes | ancestor::text:p)"
    blocks = f".//draw:page | (.//text:h | .//text:p | .//table:table-row)[{shown}]"
    slides = 0
    for block in Document(file).body.get_elements(blocks):
        if block.tag == "draw:page":
            slides += 1
            yield f"\n[Slide {slides}]"
        elif block.tag == "table:table-row":
            yield from _table([[cell.inner_text for cell in block.children]])
        elif text := block.inner_text.strip():
            yield text


def _table(rows: Iterable[Iterable[object]]) -> Iterator[str]:
    for row in rows:
        cells = list(map(_cell, row))
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield " | ".join(cells)


def _cell(value: object) -> str:
    # Spreadsheets keep every number as a float, and show 15 digits of it.
    text = f"{value:.15g}" if isinstance(value, float) else str(value)
    return " ".join(text.split()).replace("|", "\\|")
