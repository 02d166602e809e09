"""Recognises the whole of a message that an earlier import kept cut.

An mbox that is cut just at the end of a line, in a message of one part, shows no sign of it.
"""

from hashlib import sha256
from typing import Self

from msgspec import Struct

from index.records import Body, KnownMail
from ingest.mime import parse_mail


class Beginning(Struct, array_like=True):
    id: str
    thread_id: str
    length: int
    digest: str

    @classmethod
    def of(cls, known: KnownMail) -> Self | None:
        text = _bare_text(known.body)
        if text is None:
            return None
        return cls(known.id, known.thread_id, len(text), sha256(text).hexdigest())

    def is_completed_by(self, raw: bytes) -> bool:
        text = _bare_text(parse_mail(raw).body) or b""
        return len(text) > self.length and sha256(text[: self.length]).hexdigest() == self.digest


def _bare_text(body: Body) -> bytes | None:
    if body.root.text is None or body.problem:
        return None
    return body.root.text.encode(errors="replace").translate(None, b"\r\n\t >")
