"""What inboxes and nodes share: the Google project's quota, and each account's downloads."""

import threading
from collections import Counter
from contextlib import suppress

from sqlalchemy.exc import SQLAlchemyError

from index.clock import HOUR, MINUTE, Clock
from index.state.database import DatabaseDown
from index.state.downloads import Downloads
from ingest.gmail.downloads import MB, DownloadBudget
from ingest.gmail.quota import Quota
from workers.options import NodeOptions

REFETCH_UNITS_PER_MINUTE = 25_000
"""For all inboxes whose files were lost: under half of Google's 80 million units a day."""


class Pool(Quota):
    """A quota that many inboxes draw on. Each that is backfilling gets an equal part."""

    def __init__(self, units_per_minute: int, options: NodeOptions, clock: Clock) -> None:
        super().__init__(units_per_minute, clock, options.quota_prices)
        self.whole = units_per_minute
        self._askers: dict[int, float] = {}
        self._asking = threading.Lock()

    def part_for(self, asker: object) -> int:
        with self._asking:
            now = self.clock()
            self._askers.pop(id(asker), None)
            self._askers[id(asker)] = now
            while self._askers[oldest := next(iter(self._askers))] < now - 2 * MINUTE:
                del self._askers[oldest]
            return self._ceiling(False) // len(self._askers)


class StoredBudget(DownloadBudget):
    """Keeps an account's count in the state database, and goes on in memory while that is down."""

    def __init__(self, bytes_per_day: float, clock: Clock, store: Downloads, address: str) -> None:
        super().__init__(bytes_per_day, clock)
        self._store = store
        self._address = address
        self._saving = threading.Lock()
        self._stored: Counter[int] = Counter()
        self._read_at: float | None = None
        self._pruned_at = 0.0

    def save(self) -> None:
        now = self._clock()
        with self._saving, suppress(SQLAlchemyError, DatabaseDown):
            unsaved = super()._spent()
            # A commit for each new message would slow sync, so a restart may forget this much.
            if unsaved.total() < self.bytes_per_day / 2000:
                return
            self._store.add(self._address, unsaved)
            self._stored += unsaved
            self._read_at = None
            with self._lock:
                self._counted -= unsaved
            if now - self._pruned_at > HOUR:
                self._pruned_at = now
                self._store.prune(now)

    def _spent(self) -> Counter[int]:
        now = self._clock()
        with self._saving:
            # Another user of the account may be adding to it, on any node.
            if self._read_at is None or abs(now - self._read_at) > MINUTE:
                self._read_at = now
                with suppress(SQLAlchemyError, DatabaseDown):
                    self._stored = Counter(self._store.of(self._address))
            return self._stored + super()._spent()


class Quotas:
    """Makes each inbox's quota, and holds the pools that they share."""

    def __init__(self, options: NodeOptions, clock: Clock, downloads: Downloads) -> None:
        self._downloads = downloads
        self.project = Pool(options.project_quota_units_per_minute, options, clock)
        self.refetch = Pool(REFETCH_UNITS_PER_MINUTE, options, clock)
        self._options = options
        self._clock = clock

    def share_among(self, nodes: int) -> None:
        for pool in (self.project, self.refetch):
            pool.units_per_minute = pool.whole // nodes

    def for_inbox(self, address: str) -> "InboxQuota":
        quota = InboxQuota(self, self._options, self._clock)
        bytes_per_day = self._options.download_mb_per_day * MB
        quota.downloads = StoredBudget(bytes_per_day, self._clock, self._downloads, address)
        return quota


class InboxQuota(Quota):
    """Every call to Gmail is paid for here, just before it is made."""

    def __init__(self, shared: Quotas, options: NodeOptions, clock: Clock) -> None:
        super().__init__(options.quota_units_per_minute, clock, options.quota_prices)
        self._shared = shared

    @property
    def most_units_per_minute(self) -> int:
        return min(self.units_per_minute, self._shared.project.units_per_minute)

    def affordable(self, call: str, *, urgent: bool) -> int:
        pools = (pool.affordable(call, urgent=urgent) for pool in self._pools(urgent))
        return min(super().affordable(call, urgent=urgent), *pools)

    def wait(self, call: str, count: int = 1, *, urgent: bool) -> float:
        pools = (pool.wait(call, count, urgent=urgent) for pool in self._pools(urgent))
        return max(super().wait(call, count, urgent=urgent), *pools)

    def spend(self, call: str, count: int = 1, *, urgent: bool) -> None:
        if seconds := self.wait(call, count, urgent=urgent):
            raise self.refusal(seconds)
        for pool in self._pools(urgent):
            pool.spend(call, count, urgent=urgent)
        super().spend(call, count, urgent=urgent)

    def _pools(self, urgent: bool) -> list[Pool]:
        shared = self._shared
        return [shared.project, *([shared.refetch] if self.is_rationed and not urgent else [])]

    def _ceiling(self, urgent: bool) -> int:
        parts = () if urgent else (pool.part_for(self) for pool in self._pools(urgent))
        return max(1, min([super()._ceiling(urgent), *parts]))
