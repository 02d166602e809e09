"""The Google project's quota, shared among nodes and among each node's inboxes."""

import threading
from collections.abc import Callable

from index.clock import MINUTE, Clock
from ingest.gmail.errors import OverBudget
from ingest.gmail.quota import Quota
from workers.options import NodeOptions

REFETCH_UNITS_PER_MINUTE = 25_000
"""For all inboxes whose files were lost: under half of Google's 80 million units a day."""


class NoLease(OverBudget):
    def __init__(self) -> None:
        super().__init__(1)
        self.args = ("This node's lease has run out, so it makes no call to Gmail.",)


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


class Quotas:
    def __init__(self, options: NodeOptions, clock: Clock) -> None:
        self.project = Pool(options.project_quota_units_per_minute, options, clock)
        self.refetch = Pool(REFETCH_UNITS_PER_MINUTE, options, clock)
        self.may_call: Callable[[], bool] = lambda: True
        """False while this node cannot be sure that it still owns its users."""
        self._options = options
        self._clock = clock

    def share_among(self, nodes: int) -> None:
        for pool in (self.project, self.refetch):
            pool.units_per_minute = pool.whole // nodes

    def for_inbox(self) -> "InboxQuota":
        return InboxQuota(self, self._options, self._clock)


class InboxQuota(Quota):
    """Every call to Gmail is paid for here, just before it is made."""

    def __init__(self, shared: Quotas, options: NodeOptions, clock: Clock) -> None:
        super().__init__(options.quota_units_per_minute, clock, options.quota_prices)
        self.is_rationed = False
        self._shared = shared

    def affordable(self, call: str, *, urgent: bool) -> int:
        pools = (pool.affordable(call, urgent=urgent) for pool in self._pools(urgent))
        return min(super().affordable(call, urgent=urgent), *pools)

    def wait(self, call: str, count: int = 1, *, urgent: bool) -> float:
        pools = (pool.wait(call, count, urgent=urgent) for pool in self._pools(urgent))
        return max(super().wait(call, count, urgent=urgent), *pools)

    def spend(self, call: str, count: int = 1, *, urgent: bool) -> None:
        if not self._shared.may_call():
            raise NoLease
        if seconds := self.wait(call, count, urgent=urgent):
            raise OverBudget(seconds)
        for pool in self._pools(urgent):
            pool.spend(call, count, urgent=urgent)
        super().spend(call, count, urgent=urgent)

    def _pools(self, urgent: bool) -> list[Pool]:
        shared = self._shared
        return [shared.project, *([shared.refetch] if self.is_rationed and not urgent else [])]

    def _ceiling(self, urgent: bool) -> int:
        parts = () if urgent else (pool.part_for(self) for pool in self._pools(urgent))
        return max(1, min([super()._ceiling(urgent), *parts]))
