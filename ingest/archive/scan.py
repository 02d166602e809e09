"""The first pass's work on each message. It needs no state, so child processes can do it."""

import re

from msgspec import Struct

from ingest.archive.dates import arrival_ms, separator_ms
from ingest.archive.folders import header_flags
from ingest.archive.headers import (
    ScannedHeaders,
    content_id,
    read_fields,
    scan_headers,
)
from ingest.archive.mbox import split_head
from ingest.archive.owner import OwnerHint, hint_of

_TAKEOUT_SEPARATOR = re.compile(rb"(\d{1,20})@xxx ")


class RawMessage(Struct, gc=False):
    """A message as it lies in a file."""

    file: int
    position: int
    flags: int
    folder: str
    is_open: bool
    separator: bytes
    raw: bytes


class ScannedMessage(Struct, gc=False):
    """What the catalogue keeps of one copy of a message."""

    id: str
    content_id: str
    gmail_thread: str | None
    gmail_labels: str | None
    received_ms: int
    headers: ScannedHeaders
    hint: OwnerHint
    file: int
    position: int
    size: int
    is_open: bool
    flags: int
    folder: str


def scan(copies: list[RawMessage]) -> list[ScannedMessage]:
    heads = [split_head(copy.raw) for copy in copies]
    fields = [read_fields(head) for head, _ in heads]
    scanned_headers = list(map(scan_headers, fields))
    return list(map(_scanned, copies, heads, fields, scanned_headers))


def _scanned(
    copy: RawMessage, split: tuple[bytes, int], fields: dict[str, str], headers: ScannedHeaders
) -> ScannedMessage:
    head, body_start = split
    mail_id = content = content_id(headers, copy.raw, body_start)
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
        received_ms=ms or arrival_ms(head, fields.get("date", ""), headers.date_ms, copy.separator),
        headers=headers,
        hint=hint_of(fields, headers),
        file=copy.file,
        position=copy.position,
        size=len(copy.raw),
        is_open=copy.is_open,
        flags=copy.flags | header_flags(fields),
        folder=copy.folder,
    )


def _gmail_hex(number: str) -> str | None:
    number = number.strip()
    return f"{int(number):x}" if number.isdecimal() and len(number) <= 20 else None
