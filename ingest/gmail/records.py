"""What the Gmail client returns."""

from typing import Literal, NamedTuple

from msgspec import Struct

ChangeKind = Literal["added", "deleted", "labelled", "unlabelled"]


class Profile(NamedTuple):
    address: str
    """Lower case."""
    history_id: int
    messages: int


class Listing(NamedTuple):
    messages: list[tuple[str, str]]
    """Message id and thread id, newest first."""
    next_token: str | None
    """Only None ends a listing: a page in the middle may be empty."""


class HistoryRecord(NamedTuple):
    history_id: int
    kind: ChangeKind
    message_id: str
    thread_id: str
    labels: frozenset[str]
    """The labels put on or taken off. For "added", the message's labels if Gmail gave them."""


class HistoryPage(NamedTuple):
    changes: list[HistoryRecord]
    next_token: str | None
    history_id: int
    """The mailbox's position now. Safe as a cursor only after the last page."""


class Fetched(Struct, frozen=True):
    id: str
    thread_id: str
    labels: frozenset[str]
    history_id: int
    received_ms: int
    """0 if Gmail gave no date."""
    raw: bytes
    """Empty for a chat, which Gmail has in no such form."""
    size: int = 0
    """Gmail's estimate, in bytes. 0 if it gave none."""

    def __repr__(self) -> str:
        return f"Fetched(id={self.id!r}, labels={sorted(self.labels)}, {len(self.raw)} bytes)"


class Watch(NamedTuple):
    history_id: int
    expires_at: float


class DraftRef(NamedTuple):
    draft_id: str
    message_id: str
    """Changes with every edit."""
    thread_id: str


class DraftListing(NamedTuple):
    drafts: list[DraftRef]
    next_token: str | None


class Sent(NamedTuple):
    message_id: str
    thread_id: str
