"""How many requests one key, user or address may make, and the headers that say so."""

import logging
import math
import time
from typing import Literal

from limits import parse_many
from limits.errors import StorageError
from limits.storage import MemoryStorage, Storage, storage_from_string
from limits.strategies import FixedWindowRateLimiter, MovingWindowRateLimiter
from starlette.concurrency import run_in_threadpool

REDIS_TIMEOUT_SECONDS = 0.5
REDIS_RETRY_SECONDS = 10

Counted = Literal["key", "user", "address"]
RawHeaders = list[tuple[bytes, bytes]]

log = logging.getLogger(__name__)


class RateLimit:
    def __init__(self, rates: str, redis_url: str | None) -> None:
        self._windows = parse_many(rates)
        policy = ", ".join(f"{window.amount};w={window.get_expiry()}" for window in self._windows)
        self._policy = policy.encode()
        self._memory = MemoryStorage()
        self._redis = _redis(redis_url) if redis_url else None
        self._redis_rests_until = 0.0

    async def charge(self, counted: Counted, name: str) -> tuple[int, RawHeaders]:
        """The seconds to wait, which are 0 for a request that may go on, and its headers."""
        if self._redis and time.monotonic() >= self._redis_rests_until:
            try:
                return await run_in_threadpool(self._charge, self._redis, counted, name)
            except StorageError:
                log.warning("Redis does not answer, so this node counts requests by itself.")
                self._redis_rests_until = time.monotonic() + REDIS_RETRY_SECONDS
        return self._charge(self._memory, counted, name)

    def _charge(self, storage: Storage, counted: Counted, name: str) -> tuple[int, RawHeaders]:
        # In memory a moving window never forgets a name, and addresses are without number.
        strategy = FixedWindowRateLimiter if counted == "address" else MovingWindowRateLimiter
        limiter, now = strategy(storage), time.time()
        states = []
        for window in self._windows:
            reset, left = limiter.get_window_stats(window, counted, name)
            is_fresh = left == window.amount
            states.append((left, -(now + window.get_expiry() if is_fresh else reset), window))
        left, latest_reset, tightest = min(states, key=lambda state: state[:2])
        # A refused request counts in no window, or a client that retries would never get in.
        may_go_on = left > 0 and all(limiter.hit(w, counted, name) for w in self._windows)
        wait = 0 if may_go_on else max(1, math.ceil(-latest_reset - now))
        figures = (tightest.amount, left - 1 if may_go_on else 0, math.ceil(-latest_reset))
        headers = [
            (b"x-ratelimit-limit", b"%d" % figures[0]),
            (b"x-ratelimit-remaining", b"%d" % figures[1]),
            (b"x-ratelimit-reset", b"%d" % figures[2]),
            (b"ratelimit", b"limit=%d, remaining=%d, reset=%d" % figures),
            (b"ratelimit-policy", self._policy),
        ]
        return wait, [*headers, (b"retry-after", b"%d" % wait)] if wait else headers


def _redis(url: str) -> Storage:
    storage = storage_from_string(
        f"redis+{url}" if url.startswith("unix:") else url,
        wrap_exceptions=True,
        key_prefix="mailpane-rate",
        socket_timeout=REDIS_TIMEOUT_SECONDS,
        socket_connect_timeout=REDIS_TIMEOUT_SECONDS,
    )
    assert isinstance(storage, Storage)
    return storage
