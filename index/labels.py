"""Gmail's labels, and changes to them."""

from collections.abc import Iterable
from functools import lru_cache

from msgspec import Struct

from index.records import Label

INBOX = "INBOX"
UNREAD = "UNREAD"
STARRED = "STARRED"
IMPORTANT = "IMPORTANT"
SENT = "SENT"
DRAFT = "DRAFT"
SPAM = "SPAM"
TRASH = "TRASH"
CHAT = "CHAT"
SCHEDULED = "SCHEDULED"
"""Ours, not Gmail's. Mail scheduled in Gmail has it in place of SENT, until it is sent."""
PERSONAL = "CATEGORY_PERSONAL"
SOCIAL = "CATEGORY_SOCIAL"
PROMOTIONS = "CATEGORY_PROMOTIONS"
UPDATES = "CATEGORY_UPDATES"
FORUMS = "CATEGORY_FORUMS"

CATEGORIES = frozenset({PERSONAL, SOCIAL, PROMOTIONS, UPDATES, FORUMS})
PLACES = frozenset({INBOX, SPAM, TRASH})
"""A message is in at most one of these."""
DISCARDED = frozenset({SPAM, TRASH})
UNSENT = frozenset({DRAFT, SCHEDULED})
READ_ONLY = frozenset({SENT, DRAFT, CHAT})
SYSTEM = PLACES | CATEGORIES | READ_ONLY | {UNREAD, STARRED, IMPORTANT}

DONE = "MCP/Done"
"""The name of the label that marks a thread done, and its id until Gmail has made the label."""

Labels = frozenset[str]

_SEPARATOR = "\x1f"


def pack(labels: Iterable[str]) -> str:
    """Labels as stored. DuckDB scans and returns a string faster than a list."""
    return _SEPARATOR.join(["", *sorted(labels), ""])


@lru_cache(maxsize=4096)
def unpack(packed: str) -> Labels:
    return frozenset(filter(None, packed.split(_SEPARATOR)))


class LabelList(Struct, frozen=True):
    """The labels of an inbox. Stored."""

    gmail: tuple[Label, ...] = ()
    local: tuple[Label, ...] = ()
    """From imports. Gmail does not know their ids."""

    def visible(self) -> list[Label]:
        names = {label.name.casefold() for label in self.gmail}
        return [*self.gmail, *(one for one in self.local if one.name.casefold() not in names)]

    def names(self) -> dict[str, str]:
        return {label.id: label.name for label in (*self.local, *self.gmail)}

    def user_labels(self) -> list[tuple[str, str]]:
        """The id and name of each label that is not a system label. `DONE` is always one."""
        made = [(one.id, one.name) for one in (*self.gmail, *self.local) if one.type == "user"]
        return [*made, (DONE, DONE)]

    def find(self, typed: str) -> str | None:
        """The id of the label with this id or name, in any letter case."""
        wanted = typed.strip()
        if wanted in SYSTEM or wanted in self.names():
            return wanted
        for label in self.visible():
            if wanted.casefold() in (label.name.casefold(), label.id.casefold()):
                return label.id
        return wanted.upper() if wanted.upper() in SYSTEM else None


class Delta(Struct, frozen=True):
    """Labels to put on and take off some messages. Stored in the outbox."""

    ids: tuple[str, ...]
    add: Labels = frozenset()
    remove: Labels = frozenset()

    def applied_to(self, labels: Labels) -> Labels:
        return labels - self.remove | self.add


def after(deltas: Iterable[Delta], labels: Labels) -> Labels:
    for delta in deltas:
        labels = delta.applied_to(labels)
    return labels


def grouped(changes: Iterable[tuple[str, Labels, Labels]]) -> list[Delta]:
    """The fewest deltas that give each (id, labels before, labels after) its change."""
    groups: dict[tuple[Labels, Labels], list[str]] = {}
    for message_id, old, new in changes:
        if old != new:
            groups.setdefault((new - old, old - new), []).append(message_id)
    return [Delta(tuple(ids), add, remove) for (add, remove), ids in groups.items()]
