"""What the Gmail client returns."""

from typing import Literal, NamedTuple

from ingest.provider import DraftRef

ChangeKind = Literal["added", "deleted", "labelled", "unlabelled"]


class Profile(NamedTuple):
    address: str
    """Lower case."""
    history_id: int
    messages: int


class MessagePage(NamedTuple):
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


class DraftPage(NamedTuple):
    drafts: list[DraftRef]
    next_token: str | None
