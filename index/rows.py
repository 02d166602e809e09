"""A message's row in the index, as a transaction reads and edits it."""

from typing import NamedTuple

from msgspec import Struct

from index.labels import Labels, unpack


class Verdict(NamedTuple):
    """The columns that are derived from a message's thread, its sender and the profile."""

    labels: str
    """Gmail's labels with pending changes applied, packed."""
    flags: int = 0
    terms: int = 0
    boost: float = 0
    signals: float = 0
    shown: int = 0
    """On a ranked row: the key of the thread's last message."""
    thread_labels: str = ""
    """On a ranked row: the labels of the whole thread, packed."""


class Message(Struct):
    key: int
    thread: int
    id: str
    sender: str
    sender_name: str
    to_addresses: list[str]
    cc_addresses: list[str]
    nature: int
    traits: int
    size: int
    origin: int
    history_id: int
    mirror: str
    """The labels that Gmail last reported, packed."""
    verdict: Verdict

    @property
    def labels(self) -> Labels:
        return unpack(self.verdict.labels)
