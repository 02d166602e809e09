"""Which attached files have text, and of what kind."""

from pathlib import PurePosixPath
from typing import Literal

from index.records import Part
from ingest.mime.body import is_attachment, walk

Format = Literal["text", "html", "calendar", "mail", "pdf", "word", "sheet", "slides", "open"]

_OFFICE = "application/vnd.openxmlformats-officedocument"
_OPEN = "application/vnd.oasis.opendocument"
# Not `mimetypes`, whose answers depend on the host.
_FORMATS: dict[Format, str] = {
    "text": """.txt .text .csv .tsv .md .log .json .xml .yaml .yml .vcf .diff .patch application/csv
        application/json application/xml application/yaml message/delivery-status""",
    "html": ".htm .html text/html application/xhtml+xml",
    "calendar": ".ics .ical text/calendar application/ics text/x-vcalendar",
    "mail": ".eml message/rfc822 message/global",
    "pdf": ".pdf application/pdf application/x-pdf",
    "word": f".docx .docm .dotx {_OFFICE}.wordprocessingml.document",
    "sheet": f""".xlsx .xlsm .xlsb .xls .ods {_OFFICE}.spreadsheetml.sheet {_OPEN}.spreadsheet
        application/vnd.ms-excel""",
    "slides": f".pptx .pptm .ppsx {_OFFICE}.presentationml.presentation",
    "open": f".odt .odp .odg {_OPEN}.text {_OPEN}.presentation {_OPEN}.graphics",
}
_FORMAT_OF = {name: format for format, names in _FORMATS.items() for name in names.split()}


def format_of(mime_type: str, filename: str) -> Format | None:
    """The name counts first, since programs send many files under a wrong or a general type."""
    kind = mime_type.partition(";")[0].strip().lower()
    by_name = _FORMAT_OF.get(PurePosixPath(filename.strip().lower()).suffix)
    by_type = _FORMAT_OF.get(kind, "text" if kind.startswith("text/") else None)
    # Attached mail is named after its subject, which may end in anything.
    return by_type if by_type == "mail" or kind.startswith("image/") else by_name or by_type


def documents(root: Part) -> list[Part]:
    """The files whose text is not in the message's text already, those of attached mail too."""
    return [
        part
        for part in walk(root, into_mail=True)
        if part.filename and part.text is None and not (part.children or part.summary)
        if is_attachment(part) and format_of(part.mime_type, part.filename)
    ]
