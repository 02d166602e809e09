"""Picks the reader for a file."""

from pathlib import PurePosixPath

from ingest.mime import decode_text, html_to_text, read_body, readable_text
from ingest.mime.text import main_headers
from workers.extract.pdf import pdf_text

_GENERIC_TYPES = frozenset(
    """application/octet-stream binary/octet-stream application/binary application/unknown
    application/download application/x-download application/force-download""".split()
)
_ALIASES = {
    "application/x-pdf": "application/pdf",
    "application/ics": "text/calendar",
    "text/x-vcalendar": "text/calendar",
    "application/xhtml+xml": "text/html",
    "message/global": "message/rfc822",
    "message/delivery-status": "text/plain",
    "application/json": "text/plain",
    "application/xml": "text/plain",
    "application/csv": "text/plain",
    "application/yaml": "text/plain",
}
# Not `mimetypes`, whose answers depend on the host.
_SUFFIXES = {
    ".pdf": "application/pdf",
    ".ics": "text/calendar",
    ".ical": "text/calendar",
    ".eml": "message/rfc822",
    ".htm": "text/html",
    ".html": "text/html",
} | dict.fromkeys(
    ".txt .text .csv .tsv .md .log .json .xml .yaml .yml .vcf .diff .patch".split(), "text/plain"
)
_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")


def attachment_text(mime_type: str, filename: str, data: bytes, charset: str = "") -> str | None:
    """None for a kind of file that has no text. Raises `NoText` if it cannot be read."""
    kind = mime_type.partition(";")[0].strip().lower()
    suffix = PurePosixPath(filename.strip().lower()).suffix
    # Windows gives CSV files Excel's type.
    if not kind or kind in _GENERIC_TYPES or suffix == ".csv":
        kind = _SUFFIXES.get(suffix, "")
    kind = _ALIASES.get(kind, kind)
    if kind == "application/pdf":
        return pdf_text(data)
    if kind == "message/rfc822":
        return _mail_text(data)
    if not kind.startswith("text/"):
        return None
    text = (
        data.decode("utf-16", "replace")
        if data.startswith(_UTF16_MARKS)
        else decode_text(data, charset)
    )
    if kind == "text/html":
        return html_to_text(text)
    if kind == "text/calendar":
        from workers.extract.calendars import calendar_text

        return calendar_text(text)
    return text.replace("\r\n", "\n")


def _mail_text(raw: bytes) -> str:
    body = read_body(raw)
    head = "\n".join(main_headers(body.headers))
    problem = f"[{body.problem}]" if body.problem else ""
    return "\n\n".join(filter(None, [head, readable_text(body), problem]))
