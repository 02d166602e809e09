"""One inbox's share of Gmail's quota, counted over a sliding minute."""

import threading
from collections import deque
from collections.abc import Mapping
from types import MappingProxyType

from index.clock import CLOCK_SLACK, MINUTE, Clock
from ingest.gmail.downloads import DEFAULT_MB_PER_DAY, MB, DownloadBudget
from ingest.provider import OverBudget

PRICES: Mapping[str, int] = MappingProxyType(
    {
        "getProfile": 1,
        "sendAs.list": 1,
        "labels.list": 1,
        "labels.create": 5,
        "history.list": 2,
        "messages.list": 5,
        "messages.get": 20,
        "messages.get.raw": 60,
        "messages.modify": 5,
        "messages.batchModify": 50,
        "attachments.get": 20,
        "drafts.list": 5,
        "drafts.get": 20,
        "drafts.get.raw": 60,
        "drafts.create": 10,
        "drafts.update": 15,
        "drafts.delete": 10,
        "drafts.send": 100,
        "watch": 100,
        "stop": 50,
    }
)
"""Units per call, for Google projects created since May 2026."""

RESERVE = 0.2
"""The share of the minute that only urgent work may use: new mail and the user's own actions."""


class Quota:
    def __init__(
        self, units_per_minute: int, clock: Clock, prices: Mapping[str, int] = PRICES
    ) -> None:
        self.clock = clock
        self.units_per_minute = units_per_minute
        self.downloads = DownloadBudget(DEFAULT_MB_PER_DAY * MB, clock)
        self.is_rationed = False
        """Its backfill draws on the small pool for mail that was lost and is fetched again."""
        self._prices = {**PRICES, **prices}
        self._lock = threading.Lock()
        self._spent: deque[tuple[float, int]] = deque()
        """When each charge stops counting, and its units."""
        self._used = 0
        self._paused_until = self._long_pause_until = self._last_now = 0.0

    @property
    def most_units_per_minute(self) -> int:
        """The lowest of the limits that bind this quota."""
        return self.units_per_minute

    def price(self, call: str) -> int:
        return self._prices[call]

    def used(self) -> int:
        """Units spent in the last minute."""
        with self._lock:
            self._advance()
            return self._used

    def affordable(self, call: str, *, urgent: bool) -> int:
        """How many such calls `spend` would allow now."""
        with self._lock:
            if self._advance() < self._paused_until:
                return 0
            room = self._ceiling(urgent) - self._used
            return max(0, room // max(1, self._needed(call, 1, urgent)))

    def wait(self, call: str, count: int = 1, *, urgent: bool) -> float:
        """Seconds until `spend` would allow this; 0 if it would now."""
        with self._lock:
            return self._wait(self._advance(), call, count, urgent)

    def spend(self, call: str, count: int = 1, *, urgent: bool) -> None:
        with self._lock:
            now = self._advance()
            if seconds := self._wait(now, call, count, urgent):
                raise self.refusal(seconds)
            units = self.price(call) * count
            self._spent.append((now + MINUTE, units))
            self._used += units

    def refusal(self, seconds: float) -> OverBudget:
        """The error for a call that must wait this long."""
        if self.pause_left():
            return OverBudget("Gmail is limiting this account.", seconds)
        return OverBudget("This inbox's Gmail quota is used up for the moment.", seconds)

    def pause_left(self) -> float:
        """Seconds until Gmail's rate limit ends; 0 if there is none."""
        return max(0, self._paused_until - self.clock())

    def is_long_paused(self) -> bool:
        """Whether the pause is, or was at its start, longer than a minute's quota can explain."""
        return self.clock() < self._long_pause_until

    def cool_down(self, seconds: float) -> None:
        """Hold back every call, urgent or not. A longer pause already begun stands."""
        with self._lock:
            self._paused_until = max(self._paused_until, self.clock() + seconds)
            if seconds > 1.5 * MINUTE:
                self._long_pause_until = self._paused_until

    def _advance(self) -> float:
        now = self.clock()
        if (back := self._last_now - now) > CLOCK_SLACK:
            self._spent = deque((expires - back, units) for expires, units in self._spent)
            self._paused_until -= back
            self._long_pause_until -= back
        self._last_now = now
        while self._spent and self._spent[0][0] <= now:
            self._used -= self._spent.popleft()[1]
        return now

    def _ceiling(self, urgent: bool) -> int:
        return max(1, int(self.units_per_minute * (1 if urgent else 1 - RESERVE)))

    def _needed(self, call: str, count: int, urgent: bool) -> int:
        # Under a tiny limit one call can cost more than the whole minute. It then needs only most
        # of the minute free, not all of it, or polling alone would keep it out for ever.
        ceiling = self._ceiling(urgent)
        return min(ceiling, count * min(self.price(call), max(1, ceiling * 3 // 4)))

    def _wait(self, now: float, call: str, count: int, urgent: bool) -> float:
        ready = max(now, self._paused_until)
        excess = self._used + self._needed(call, count, urgent) - self._ceiling(urgent)
        for expires, units in self._spent:
            if excess <= 0:
                break
            excess -= units
            ready = max(ready, expires)
        return ready - now
