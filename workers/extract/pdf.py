"""The text of a PDF's pages. This runs in the child process."""

import ctypes
from collections.abc import Iterator
from typing import Any


def read_pdf(data: bytes, max_pages: int, max_chars: int) -> dict[str, Any]:
    import pypdfium2 as pdfium

    pages = []
    try:
        document = pdfium.PdfDocument(data)
        for number in range(min(len(document), max_pages)):
            page = document[number]
            text = "\n".join([page.get_textpage().get_text_range(), *_filled_fields(page)])
            page.close()
            # PDFium marks a hyphen at the end of a line with U+FFFE.
            text = text.replace("\r\n", "\n").replace("\ufffe", "").replace("\0", "").strip()
            pages.append(text[:max_chars])
            max_chars -= len(text)
            if max_chars <= 0:
                break
    except pdfium.PdfiumError as error:
        locked = error.err_code in (pdfium.raw.FPDF_ERR_PASSWORD, pdfium.raw.FPDF_ERR_SECURITY)
        return {"fault": "encrypted" if locked else "corrupt"}
    count = len(document)
    return {"pages": pages, "count": count, "cut": max_chars < 0 or len(pages) < count}


def _filled_fields(page: Any) -> Iterator[str]:
    """What was typed into a form is not part of the page's text."""
    from pypdfium2 import raw

    def entry(annotation: Any, key: bytes) -> str:
        size = raw.FPDFAnnot_GetStringValue(annotation, key, None, 0)
        buffer = (ctypes.c_ushort * (size // 2))()
        raw.FPDFAnnot_GetStringValue(annotation, key, buffer, size)
        return bytes(buffer).decode("utf-16-le", "replace").rstrip("\0").strip()

    for number in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, number)
        if raw.FPDFAnnot_GetSubtype(annotation) == raw.FPDF_ANNOT_WIDGET:
            value = entry(annotation, b"V")
            if value and value != "Off":
                yield f"[Form field] {entry(annotation, b'TU') or entry(annotation, b'T')}: {value}"
        raw.FPDFPage_CloseAnnot(annotation)
