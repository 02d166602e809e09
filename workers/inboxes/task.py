"""A recurring piece of work on one inbox: when it is next due, and how it has been going."""

import logging
import math
import random
import threading
from collections.abc import Callable

from index.clock import CLOCK_SLACK, Clock
from index.errors import Refusal
from ingest.provider import GrantRevoked, OverBudget, ProviderError, RetryLater
from workers.tracebacks import type_and_place

log = logging.getLogger(__name__)


class PeriodicTask:
    """Runs its work when due, and backs off after a failure."""

    def __init__(self, name: str, clock: Clock, longest_wait: float) -> None:
        self.name = name
        self.due_at = 0.0
        self.failures = 0
        self.error: str | None = None
        """Why the last run failed, in words that may be shown and logged."""
        self._set_at = 0.0
        self._clock = clock
        self._longest_wait = longest_wait
        self._lock = threading.Lock()

    @property
    def is_due(self) -> bool:
        return self.is_due_at(self._clock())

    def is_due_at(self, now: float) -> bool:
        """After the clock is set back, the wait is over: running early does no harm."""
        return self.due_at <= now or (now < self._set_at - CLOCK_SLACK and self.due_at < math.inf)

    def wake(self, after: float = 0) -> None:
        with self._lock:
            now = self._clock()
            self.due_at = min(0 if self.is_due_at(now) else self.due_at, now + after)
            self._set_at = now

    def run_if_due(self, work: Callable[[], float | None]) -> None:
        """`work` returns the seconds until it should run again, or None to wait for a wake-up."""
        with self._lock:
            if not self.is_due:
                return
            # Cleared first, so that a wake-up that comes during the run is not lost.
            self.due_at = math.inf
        try:
            wait = work()
            self.failures, self.error = 0, None
        except GrantRevoked:
            self.wake()
            raise
        except OverBudget as error:
            wait = error.seconds
        except Exception as error:
            wait = self._back_off(error)
        if wait is not None:
            self.wake(wait)

    def _back_off(self, error: Exception) -> float:
        expected = isinstance(error, ProviderError | Refusal)
        self.error = str(error) if expected else f"Internal error ({type(error).__name__})."
        log.warning("%s failed: %s", self.name, self.error if expected else type_and_place(error))
        wait = min(2.0 ** min(self.failures, 20), self._longest_wait) * random.uniform(0.5, 1)
        self.failures += 1
        return max(wait, error.seconds or 0) if isinstance(error, RetryLater) else wait
