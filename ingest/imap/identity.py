"""A message's id and thread, worked out from its headers.

An id is a hash of what no move changes. So it needs no record: it is the same in another folder,
under a new UIDVALIDITY, and on a node that fetches the mailbox again.
"""

import re
from collections.abc import Iterable
from hashlib import sha256
from typing import NamedTuple

from index.results import ThreadName

_FIELDS = "DATE FROM TO CC SUBJECT MESSAGE-ID IN-REPLY-TO REFERENCES"
HEADERS = f"RFC822.SIZE INTERNALDATE BODY.PEEK[HEADER.FIELDS ({_FIELDS})]"
OPENING = "BODY.PEEK[TEXT]<0.8192>"
"""Asked for where headers may not be enough, as a program's reports can differ in nothing else."""

_FIELD = re.compile(
    rb"^(%b)[ \t]*:([^\n]*(?:\n[ \t][^\n]*)*)" % _FIELDS.replace(" ", "|").encode(),
    re.IGNORECASE | re.MULTILINE,
)
_BLANK_LINE = re.compile(rb"\n\r?\n")
_MESSAGE_ID = re.compile(rb"<([^<>]{1,500})>")
_LAST_REFERENCES = 5


class Identity(NamedTuple):
    id: str
    name: str
    """A hash of its Message-ID, or empty."""
    parents: tuple[str, ...]
    """The same for the messages that it refers to, the first of the thread first."""
    subject: str
    """Also a hash."""
    is_distinct: bool
    """With both a Message-ID and a date, its headers tell it from other mail."""


def identify(raw: bytes, size: int, extra: bytes = b"") -> Identity:
    """Ids are stored: after a change here, undo, snoozes and the feed would lose their mail."""
    end = blank.end() if (blank := _BLANK_LINE.search(raw)) else len(raw)
    # Servers differ in the order and the folding of the fields that they return.
    pairs = sorted((name.lower(), b"".join(it.split())) for name, it in _FIELD.findall(raw, 0, end))
    fields = dict(pairs)
    own = fields.get(b"message-id", b"")
    own = found[1] if (found := _MESSAGE_ID.search(own)) else own.strip(b"<>")
    referred = fields.get(b"references", b"") + fields.get(b"in-reply-to", b"")
    parents = list(dict.fromkeys(_MESSAGE_ID.findall(referred)))
    del parents[1:-_LAST_REFERENCES]
    return Identity(
        digest(b"\n".join([b"%d" % size, *(b":".join(pair) for pair in pairs), extra]), 24),
        digest(own) if own else "",
        tuple(map(digest, parents)),
        digest(fields.get(b"subject", b""), 8),
        bool(own and fields.get(b"date")),
    )


def digest(value: bytes, digits: int = 16) -> str:
    return sha256(value).hexdigest()[:digits]


def names_in(identities: Iterable[Identity]) -> set[str]:
    return {name for one in identities for name in (one.name, *one.parents) if name}


class Threader:
    """Puts a message in the thread of any message that it refers to, or that refers to it.

    A new thread is named after its first message, so it has the same id whichever comes first.
    """

    def __init__(self, known: dict[str, ThreadName]) -> None:
        self.learned: dict[str, ThreadName] = {}
        self._known = known

    def thread_of(self, mail: Identity, settled: str | None = None) -> str:
        """`settled` is the thread that the index has it in already."""
        own = self._known.get(mail.name)
        if own and own.subject not in ("", mail.subject) and not mail.parents:
            return settled or mail.id[:16]  # Some programs give every message the same id.
        names = [name for name in (*mail.parents, mail.name) if name]
        threads = (self._known[name].thread_id for name in names if name in self._known)
        thread_id = settled or next(threads, None) or next(iter(names), mail.id[:16])
        for name in names:
            if name not in self._known:
                learned = ThreadName(name, thread_id, mail.subject if name == mail.name else "")
                self._known[name] = self.learned[name] = learned
        return thread_id
