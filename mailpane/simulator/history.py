"""A mailbox's record of changes."""

from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from index.clock import DAY, Clock
from mailpane.simulator.errors import GmailError
from mailpane.simulator.message import StoredMessage
from mailpane.simulator.wire import Json

_KEYS = {
    "messageAdded": "messagesAdded",
    "messageDeleted": "messagesDeleted",
    "labelAdded": "labelsAdded",
    "labelRemoved": "labelsRemoved",
}
TYPES = frozenset(_KEYS)
_LIFETIME = 7 * DAY


class Record(NamedTuple):
    id: int
    time: float
    type: str
    """One of `TYPES`, or empty for a record that only names a message."""
    message_id: str
    thread_id: str
    labels: frozenset[str]
    delta: frozenset[str]

    def resource(self, bare: bool) -> Json:
        reference = {"id": self.message_id, "threadId": self.thread_id}
        resource: Json = {"id": str(self.id), "messages": [reference]}
        if self.type:
            labels = {"labelIds": sorted(self.labels)} if self.labels and not bare else {}
            delta = {"labelIds": sorted(self.delta)} if self.delta else {}
            resource[_KEYS[self.type]] = [{"message": reference | labels, **delta}]
        return resource


class History:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._records: list[Record] = []
        # Close below a power of ten, so that code which compares ids as text soon goes wrong.
        self.id = self._oldest_cursor = 9_950

    def advance(self) -> None:
        """Gmail's ids have gaps."""
        self.id += 2 + self.id % 7

    def record(
        self, type: str, message: StoredMessage, delta: frozenset[str] = frozenset()
    ) -> None:
        self.advance()
        message.history_id = self.id
        self._records.append(
            Record(
                self.id, self._clock(), type, message.id, message.thread_id, message.labels, delta
            )
        )

    def expire(self) -> None:
        self._records.clear()
        self.advance()
        self._oldest_cursor = self.id

    def after(self, cursor: int) -> Iterator[Record]:
        records = self._records
        start = bisect_right(records, cursor, key=lambda record: record.id)
        too_old = start < len(records) and records[start].time + _LIFETIME < self._clock()
        if too_old or not self._oldest_cursor <= cursor <= self.id:
            raise GmailError(404)
        return (records[index] for index in range(start, len(records)))
