"""Picks the reader for a file."""

from ingest.mime import decode_text, html_to_text, read_body, readable_text
from ingest.mime.documents import format_of
from ingest.mime.invisible import without_invisible
from ingest.mime.text import main_headers
from workers.child_process import Children
from workers.extract.documents import LIMITS, PROGRAM, document_text
from workers.extract.errors import NoText

MAX_CALENDAR_CHARS = 2_000_000


class Extractor:
    """Reads the text of attached files."""

    def __init__(self) -> None:
        self.children = Children(PROGRAM, LIMITS)

    def text(
        self, user_id: str | None, mime_type: str, filename: str, data: bytes, charset: str = ""
    ) -> str:
        """Raises `NoText`, which says why there is none."""
        format = format_of(mime_type, filename)
        if format is None:
            raise NoText(
                "Mailpane reads text, HTML, PDF, calendar, mail, docx, xlsx, xls, pptx and "
                "OpenDocument files, and this is none of them."
            )
        if format == "mail":
            return _mail_text(data)
        if format not in ("text", "html", "calendar"):
            return without_invisible(document_text(self.children, user_id, format, data))
        text = decode_text(data, charset)
        if format == "html":
            return html_to_text(text)
        if format == "calendar":
            from ingest.mime.calendars import calendar_text

            if len(text) > MAX_CALENDAR_CHARS:
                raise NoText(f"This calendar is longer than {MAX_CALENDAR_CHARS:,} characters.")
            return calendar_text(text) or text
        return text.replace("\r\n", "\n")


def _mail_text(raw: bytes) -> str:
    body = read_body(raw)
    head = "\n".join(main_headers(body.headers))
    problem = f"[{body.problem}]" if body.problem else ""
    return "\n\n".join(filter(None, [head, readable_text(body), problem]))
