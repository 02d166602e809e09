"""Our share of an account's daily download limit, counted over a sliding day.

Gmail sends an account's apps 2,500 MB a day between them, and past that refuses every call for
hours. Answers are counted uncompressed, so mail counts as base64, a third above its own size.
"""

import threading
from collections import Counter

from index.clock import DAY, HOUR, Clock
from ingest.provider import DownloadsSpent

MB = 1_000_000
DEFAULT_MB_PER_DAY = 2000

BACKFILL, NEW_MAIL, READS = 0.6, 0.9, 1.0
"""The share of the budget up to which each kind of work may go."""


class DownloadBudget:
    """Counts every answer, and holds back only the fetching of whole messages."""

    def __init__(self, bytes_per_day: float, clock: Clock) -> None:
        self.bytes_per_day = bytes_per_day
        self.backlog_waits_until = 0.0
        """Set by the backfill when its next message does not fit."""
        self._clock = clock
        self._lock = threading.Lock()
        self._counted: Counter[int] = Counter()
        """Bytes by the time at which they stop counting: a day after the end of their hour."""

    def count(self, size: int) -> None:
        now = self._clock()
        with self._lock:
            self._counted[int(now // HOUR + 1) * HOUR + DAY] += size
            if len(self._counted) > 25:
                del self._counted[min(self._counted)]

    def save(self) -> None:
        """For a subclass that keeps the count over restarts. Called after each fetch."""

    def room(self, share: float) -> float:
        now = self._clock()
        used = sum(size for expires, size in self._spent().items() if expires > now)
        return share * self.bytes_per_day - used

    def cost(self, message_bytes: int, share: float) -> float:
        """The room that a message needs. One larger than the whole share needs most of it."""
        return min(message_bytes * 4 / 3 + 1000, 0.9 * share * self.bytes_per_day)

    def require(self, message_bytes: int, share: float) -> None:
        """Raises, with the time to wait, unless there is room for this message."""
        now = self._clock()
        excess = self.cost(message_bytes, share) - self.room(share)
        if excess <= 0:
            return
        ready = now + 1
        for expires, size in sorted(self._spent().items()):
            if excess > 0 and expires > now:
                excess, ready = excess - size, expires
        raise DownloadsSpent(
            "This would pass the account's daily budget for downloads from Gmail.", ready - now
        )

    def _spent(self) -> Counter[int]:
        with self._lock:
            return self._counted.copy()
