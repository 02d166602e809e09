"""Splits an mbox into messages, and tells whether the last one is truncated."""

import re
from collections.abc import Iterator
from enum import Enum, auto

from msgspec import Struct

from ingest.archive.unpack import Blocks, Damaged

MAX_MESSAGE_BYTES = 100_000_000
"""Gmail accepts 50 MB, which is about 70 MB once encoded."""

_DATED = (
    rb"[^\n]{0,200}? (?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? [^\n]{5,14} \d\d?:\d\d[^\n]{0,40}|-? ?\r?"
)
_THEN_A_HEADER = rb"\n(?=[!-9;-~]{1,80}:|>From )"
_SEPARATOR = re.compile(rb"\nFrom (%s)%s" % (_DATED, _THEN_A_HEADER))
_UNDATED_SEPARATOR = re.compile(rb"\nFrom (%s|\S{1,200} ?\r?)%s" % (_DATED, _THEN_A_HEADER))
_LONGEST_SEPARATOR = 400
_CUT_SEPARATOR = re.compile(rb"(?:F|Fr|Fro|From|From [^\n]*|From (?:%s)\n[!-9;-~]*)" % _DATED)
_ESCAPED = re.compile(rb"\n>(>*From )")
_BLANK_LINE = re.compile(rb"\n\r?\n")
_BOUNDARY = re.compile(
    rb'^content-type:\s{0,20}multipart/(?:[^\n]|\n[ \t]){0,500}?boundary="?([^"\s;][^"\r\n;]*)',
    re.I | re.M,
)
_FINISHED = (b".", b"!", b"?", b"--", b"</html>", b"</HTML>", "。".encode())


class Ending(Enum):
    WHOLE = auto()
    OPEN = auto()
    """Last in its file, with no blank line after it. It looks whole, but nothing proves it."""
    OVERSIZE = auto()


class Entry(Struct, gc=False):
    separator: bytes
    """What followed "From " on the line before the message."""
    raw: bytes
    ending: Ending


def is_mbox(start: bytes) -> bool:
    return start.startswith(b"From ") and _UNDATED_SEPARATOR.match(b"\n" + start) is not None


def split_head(raw: bytes) -> tuple[bytes, int]:
    """The header block, and where the body starts."""
    blank = _BLANK_LINE.search(raw)
    return (raw[: blank.start() + 1], blank.end()) if blank else (raw, len(raw))


def split_mbox(start: bytes, blocks: Blocks, *, trust_end: bool = False) -> Iterator[Entry]:
    """`start` is a copy of the first bytes. Raises `Damaged` in place of a cut last message."""
    pattern = _SEPARATOR if _SEPARATOR.match(b"\n" + start) else _UNDATED_SEPARATOR
    separator: bytes | None = None
    message = bytearray()
    pending = b"\n"
    for block in blocks:
        pending += block
        position = 0
        for found in pattern.finditer(pending):
            if separator is not None:
                message += pending[position : found.start() + 1]
                yield _entry(separator, message, Ending.WHOLE)
            separator, position = found[1], found.end()
        # The tail waits for the next block, as it may hold the start of a separator.
        settled = max(position, len(pending) - _LONGEST_SEPARATOR)
        if len(message) <= MAX_MESSAGE_BYTES:
            message += pending[position:settled]
        pending = pending[settled:]
    if separator is None:
        return
    message += pending
    if trust_end or len(message) > MAX_MESSAGE_BYTES:
        yield _entry(separator, message, Ending.WHOLE)
    else:
        yield from _last(separator, message)


def _last(separator: bytes, message: bytearray) -> Iterator[Entry]:
    tail = bytes(message[-_LONGEST_SEPARATOR:])
    after_blank = _BLANK_LINE.split(tail)[-1]
    if after_blank != tail and _CUT_SEPARATOR.fullmatch(after_blank):
        del message[-len(after_blank) :]
        yield _entry(separator, message, Ending.WHOLE)
        raise Damaged
    head, body_start = split_head(bytes(message[: 1 << 20]))
    if boundary := _BOUNDARY.search(head):
        whole = b"--" + boundary[1].rstrip() + b"--" in message
    else:
        # A file that stops in the middle of a line or of the headers was cut.
        whole = body_start > len(head) and tail.endswith((b"\n", *_FINISHED))
    if not whole:
        raise Damaged
    yield _entry(separator, message, Ending.WHOLE if boundary or not after_blank else Ending.OPEN)


def _entry(separator: bytes, message: bytearray, ending: Ending) -> Entry:
    """Empties `message`, so that a large one is not held twice."""
    if len(message) > MAX_MESSAGE_BYTES:
        del message[MAX_MESSAGE_BYTES:]
        ending = Ending.OVERSIZE
    elif message.endswith(b"\n\r\n"):
        del message[-2:]
    elif message.endswith(b"\n\n"):
        del message[-1:]
    raw = bytes(message)
    message.clear()
    return Entry(separator, _ESCAPED.sub(rb"\n\1", raw) if b">From " in raw else raw, ending)


def single_message(blocks: Blocks) -> Entry:
    message = bytearray()
    for block in blocks:
        message += block
        if len(message) > MAX_MESSAGE_BYTES:
            del message[MAX_MESSAGE_BYTES:]
            return Entry(b"", bytes(message), Ending.OVERSIZE)
    return Entry(b"", bytes(message), Ending.WHOLE)
