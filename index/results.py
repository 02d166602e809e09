"""What an index's reads take and return."""

from enum import StrEnum
from typing import Literal, NamedTuple, get_args

from index.labels import UNREAD, Labels
from index.records import Kind, Origin

Sort = Literal["date", "score"]
Group = Literal["message", "thread"]

Flow = Literal["person", "newsletter", "automated", "sent"]
FLOWS: tuple[Flow, ...] = get_args(Flow)

Volumes = dict[tuple[int, Flow], int]
"""Counts of messages, by the Unix time at which their period began and by flow."""


class Hit(NamedTuple):
    """A message in a list, before its card is looked up. See `Verdict` for most fields."""

    key: int
    thread: int
    labels: Labels
    flags: int
    terms: int
    shown: int
    thread_labels: Labels
    score: float
    woke: int = 0
    """If it was snoozed, the key of the time when it came back."""

    def by_date(self) -> tuple[float, ...]:
        return max(self.key, self.woke), self.key

    def by_score(self) -> tuple[float, ...]:
        return self.woke if UNREAD in self.labels else 0, self.score, self.key


def first_of_threads(hits: list[Hit]) -> list[Hit]:
    firsts: dict[int, Hit] = {}
    for hit in hits:
        firsts.setdefault(hit.thread, hit)
    return list(firsts.values())


class Found(NamedTuple):
    hits: list[Hit]
    """Newest first."""
    total: int | None
    """The number of matches, if the search reached the oldest one."""


class Member(NamedTuple):
    """A message of a thread."""

    key: int
    id: str
    labels: Labels
    flags: int


class Latest(NamedTuple):
    """Where a thread stands, unsent mail aside."""

    key: int
    history_id: int


class Mirrored(NamedTuple):
    """A message as its provider last reported it, without pending changes."""

    key: int
    id: str
    labels: Labels
    origin: Origin
    nature: int
    flags: int


class Sender(NamedTuple):
    address: str
    name: str
    kind: Kind
    messages: int
    unread: int


class Correspondent(NamedTuple):
    address: str
    messages: int
    unread: int
    in_inbox: int
    last_key: int
    last_flags: int
    offer_key: int | None
    """Their latest message that offers a way to unsubscribe."""


class TierCount(NamedTuple):
    """The part of the backlog that is in one tier."""

    tier: int
    messages: int
    stuck: int
    next_due: float


class Fault(StrEnum):
    """What a check found wrong with an inbox's files."""

    MESSAGES = "Its message store is damaged."
    TABLES = "Its index file is damaged."
    ROWS = "Its index does not match its message store."


class Location(NamedTuple):
    """One copy of a message, on a server that keeps mail in folders."""

    folder: str
    """Empty for a message that has no copy left, and is looked for before it counts as deleted."""
    uid: int
    flags: int
    tier: int
    """How soon its headers are wanted."""
    id: str = ""
    """Empty, as are the fields below, until its headers have been read."""
    thread_id: str = ""
    name: str = ""
    """A hash of its Message-ID."""
    received_ms: int = 0
    size: int = 0
    version: int = 0
    """The sync cursor by which it counts as found."""


class ThreadName(NamedTuple):
    """A Message-ID that some message has or refers to, as a hash, and the thread that it is in."""

    name: str
    thread_id: str
    subject: str
    """A hash, if the message itself was seen."""
