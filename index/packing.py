"""Compressing a message and listing its words: the costly part of storing it, done with no file."""

import threading

import msgspec
import zstandard

from index.records import Body, FileText, NewMail, ParsedMail, Part
from index.search import words

_encode = msgspec.msgpack.Encoder().encode
_NO_PARTS = Part("", "")


class PackedMail(NewMail, kw_only=True):
    """Mail with the work of storing it done. `parsed` keeps no text."""

    packed_parsed: bytes
    packed_original: bytes | None
    words: tuple[str, ...]
    length: int


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.compress = zstandard.ZstdCompressor(level=3, write_checksum=True).compress


_per_thread = _PerThread()


def packed(mail: NewMail) -> PackedMail:
    """Needs no file, so an import does it in other processes."""
    if isinstance(mail, PackedMail):
        return mail
    parsed, compress = mail.parsed, _per_thread.compress
    files = None if parsed.files is None else list[FileText]()
    return PackedMail(
        mail.id,
        mail.thread_id,
        mail.received_ms,
        mail.labels,
        ParsedMail(
            Body([], _NO_PARTS, parsed.body.size),
            parsed.envelope,
            "",
            parsed.text_rules,
            files=files,
        ),
        mail.history_id,
        packed_parsed=compress(_encode(parsed)),
        packed_original=None if mail.original is None else compress(mail.original),
        words=words.words_of(parsed),
        length=len(parsed.text),
    )
