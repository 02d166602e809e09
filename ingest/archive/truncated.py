"""Recognises the complete copy of a message that an earlier import stored truncated.

An mbox that is cut just at the end of a line, in a message of one part, shows no sign of it.
"""

from hashlib import sha256
from typing import Self

from msgspec import Struct

from index.records import Body
from ingest.archive.headers import bare


class TruncatedMessage(Struct, array_like=True):
    """A hash of a stored text, to test whether a longer message begins with it."""

    id: str
    thread_id: str
    length: int
    digest: str

    @classmethod
    def of(cls, body: Body, mail_id: str = "", thread_id: str = "") -> Self | None:
        text = _bare_text(body)
        if text is None:
            return None
        return cls(mail_id, thread_id, len(text), sha256(text).hexdigest())

    def is_completed_by(self, body: Body) -> bool:
        text = _bare_text(body) or b""
        return len(text) > self.length and sha256(text[: self.length]).hexdigest() == self.digest


def _bare_text(body: Body) -> bytes | None:
    if body.root.text is None or body.problem:
        return None
    return bare(body.root.text.encode(errors="replace"))
