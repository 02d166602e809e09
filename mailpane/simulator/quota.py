"""Gmail's prices, and one user's allowance."""

from collections import deque

from index.clock import DAY, HOUR, MINUTE, Clock
from mailpane.simulator.errors import limited_until

# For projects made since May 2026. A price for "method:format" comes before the method's own.
_METHODS_BY_PRICE = {
    1: "getProfile labels.list labels.get sendAs.list",
    2: "history.list",
    5: "messages.list messages.modify messages.untrash drafts.list "
    "labels.create labels.update labels.patch labels.delete",
    10: "threads.list threads.modify threads.untrash drafts.create drafts.delete messages.delete",
    15: "drafts.update",
    20: "messages.get drafts.get attachments.get messages.trash threads.trash",
    40: "threads.get",
    50: "messages.batchModify stop",
    60: "messages.get:full messages.get:raw drafts.get:full drafts.get:raw",
    100: "messages.send drafts.send watch",
    120: "threads.get:full",
}
PRICES = {name: price for price, names in _METHODS_BY_PRICE.items() for name in names.split()}


class Quota:
    """Counts over a sliding minute, the strictest reading of "per minute"."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._charges: deque[tuple[float, int]] = deque()
        self._in_window = 0

    def charge(self, units: int, limit: int | None) -> None:
        now = self._clock()
        while self._charges and self._charges[0][0] + MINUTE <= now:
            self._in_window -= self._charges.popleft()[1]
        if limit is not None and self._in_window + units > limit:
            raise limited_until(self._freed_at(self._in_window + units - limit))
        self._charges.append((now, units))
        self._in_window += units

    def _freed_at(self, wanted: int) -> float:
        for charged_at, units in self._charges:
            wanted -= units
            if wanted <= 0:
                # The stamp is cut to milliseconds, and must not name too early a time.
                return charged_at + MINUTE + 0.001
        return self._clock() + MINUTE


class Downloads:
    """The bytes that one account has been sent in a sliding day, by all of its apps."""

    LOCKOUT = 4 * HOUR

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._answers: deque[tuple[float, int]] = deque()
        self._in_window = 0
        self._locked_until = 0.0

    def count(self, size: int) -> None:
        self._answers.append((self._clock(), size))
        self._in_window += size

    def check(self, limit: float) -> None:
        """The answer that passes the limit is still sent. Calls after it are refused for hours."""
        now = self._clock()
        while self._answers and self._answers[0][0] + DAY <= now:
            self._in_window -= self._answers.popleft()[1]
        if self._locked_until <= now and self._in_window > limit:
            self._locked_until = now + self.LOCKOUT
        if now < self._locked_until:
            raise limited_until(self._locked_until)
