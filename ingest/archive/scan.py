"""What the first pass makes of one copy of a message. Other processes can do this part."""

import re

from msgspec import Struct

from ingest.archive.dates import separator_ms
from ingest.archive.folders import header_marks
from ingest.archive.headers import (
    ScannedHeaders,
    content_id,
    read_fields,
    read_heading,
    received_ms,
)
from ingest.archive.mbox import split_head
from ingest.archive.owner import Clue, clue_of

_TAKEOUT_SEPARATOR = re.compile(rb"(\d{1,20})@xxx ")


class Copy(Struct, gc=False):
    """A message as it lies in a file."""

    file: int
    position: int
    marks: int
    folder: str
    is_open: bool
    separator: bytes
    raw: bytes


class ScannedMessage(Struct, gc=False):
    id: str
    content_id: str
    gmail_thread: str | None
    gmail_labels: str | None
    received_ms: int
    heading: ScannedHeaders
    clue: Clue
    file: int
    position: int
    size: int
    is_open: bool
    marks: int
    folder: str


def sight(copies: list[Copy]) -> list[ScannedMessage]:
    heads = [split_head(copy.raw) for copy in copies]
    fields = [read_fields(head) for head, _ in heads]
    headings = list(map(read_heading, fields))
    return list(map(_sighting, copies, heads, fields, headings))


def _sighting(
    copy: Copy, split: tuple[bytes, int], fields: dict[str, str], heading: ScannedHeaders
) -> ScannedMessage:
    head, body_start = split
    mail_id = content = content_id(heading, copy.raw, body_start)
    thread = _gmail_hex(fields.get("x-gm-thrid", ""))
    ms = None
    if takeout := _TAKEOUT_SEPARATOR.match(copy.separator):
        number = int(takeout[1])
        mail_id, ms = f"{number:x}", separator_ms(copy.separator)
        if ms and 0 <= (number >> 20) - ms < 1000:
            ms = number >> 20
    return ScannedMessage(
        id=mail_id,
        content_id=content,
        gmail_thread=thread,
        gmail_labels=fields.get("x-gmail-labels", "" if thread else None),
        received_ms=ms or heading.date_ms or received_ms(head) or separator_ms(copy.separator) or 0,
        heading=heading,
        clue=clue_of(fields, heading),
        file=copy.file,
        position=copy.position,
        size=len(copy.raw),
        is_open=copy.is_open,
        marks=copy.marks | header_marks(fields),
        folder=copy.folder,
    )


def _gmail_hex(number: str) -> str | None:
    number = number.strip()
    return f"{int(number):x}" if number.isdecimal() and len(number) <= 20 else None
