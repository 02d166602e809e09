"""The threads that run tools, shared fairly among users."""

import asyncio
import contextvars
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar
from weakref import WeakValueDictionary

from index.errors import TryLater

THREADS = 64
"""There are this many because most of them only wait for a provider."""
THREADS_PER_USER = 12
WAIT_SECONDS = 60

T = TypeVar("T")


class UserShares:
    """Limits how many calls each user has running. Their other calls wait, and hold no thread."""

    def __init__(self, calls: int) -> None:
        self._calls = calls
        self._shares: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    async def acquire(self, user_id: str) -> asyncio.Semaphore:
        """Wait for a turn. Release the semaphore when the call has ended."""
        if (share := self._shares.get(user_id)) is None:
            share = self._shares[user_id] = asyncio.Semaphore(self._calls)
        try:
            async with asyncio.timeout(WAIT_SECONDS if share.locked() else None):
                await share.acquire()
        except TimeoutError:
            raise TryLater(
                f"You have {self._calls} calls running, and this one waited {WAIT_SECONDS} "
                "seconds for a turn. It was not begun. Try again with fewer at once.",
                5,
            ) from None
        return share


class SharedThreads:
    """A thread pool of which no user can take more than their share."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._pool = ThreadPoolExecutor(THREADS, name)
        self._shares = UserShares(THREADS_PER_USER)

    async def run(self, user_id: str, work: Callable[[], T]) -> T:
        """Work that has had its turn runs to its end, even if the client goes away."""
        share = await self._shares.acquire(user_id)
        context = contextvars.copy_context()  # It names the request, for the log and the budget.
        running = asyncio.get_running_loop().run_in_executor(self._pool, context.run, work)
        running.add_done_callback(lambda _: share.release())
        return await asyncio.shield(running)

    def drain(self) -> None:
        """Wait for the work that is running."""
        pool, self._pool = self._pool, ThreadPoolExecutor(THREADS, self._name)
        pool.shutdown()
