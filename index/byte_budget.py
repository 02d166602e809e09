"""The limit on how much memory large mail may take at once, across a whole node."""

import asyncio
import threading
from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from index.errors import TryLater

MIB = 1 << 20
SMALL = MIB
"""Less than this never waits, so ordinary calls are not held up. Threads limit how many run."""
WAIT_SECONDS = 30


class OutOfRoom(TryLater):
    def __init__(self) -> None:
        super().__init__("This server is busy with large mail. Try again in a few seconds.", 5)


@dataclass(eq=False)
class _Holder:
    """One request, or one job, with all that it has reserved."""

    is_request: bool
    pool: "_Pool | None" = None
    user_id: str = ""
    size: int = 0
    kept: int = 0
    """The part of `size` that is held until the response has been sent."""
    has_ended: bool = False


@dataclass(eq=False)
class _Ticket:
    holder: _Holder
    size: int
    keep: bool
    granted: Future[None] = field(default_factory=Future)


_current: ContextVar[_Holder | None] = ContextVar("byte budget holder", default=None)


class ByteBudget:
    """Makes work that needs much memory wait its turn, and refuses it if the wait is too long.

    - Users take turns. One user holds at most half of a pool, except for a single piece of work.
    - Work that is larger than the pool runs alone.
    - Requests and background jobs have separate pools, because a request may wait for a job.
    - Reservations may nest. The oldest holder is never made to wait for more, so holders cannot
      wait for each other for ever.
    """

    def __init__(self, for_requests: int = 256 * MIB, for_jobs: int = 192 * MIB) -> None:
        self._requests = _Pool(for_requests)
        self._jobs = _Pool(for_jobs)

    @contextmanager
    def reserve(self, user_id: str, size: int, seconds: float = WAIT_SECONDS) -> Iterator[None]:
        """Hold `size` bytes during the block: the memory that the work takes at its peak.

        It blocks the thread for up to `seconds`, and then raises `OutOfRoom`.
        """
        if size < SMALL:
            yield
            return
        holder = _current.get() or _Holder(is_request=False)
        pool = self._requests if holder.is_request else self._jobs
        token = _current.set(holder)
        try:
            pool.wait_for(pool.ask(holder, user_id, size), seconds)
            try:
                yield
            finally:
                pool.release(holder, size)
        finally:
            _current.reset(token)

    def reserve_for_response(self, user_id: str, size: int) -> None:
        """As `reserve`, but held until the response has been sent. It is for large results, and
        does nothing outside a request."""
        holder = _current.get()
        if size >= SMALL and holder and holder.is_request:
            ticket = self._requests.ask(holder, user_id, size, keep=True)
            self._requests.wait_for(ticket, WAIT_SECONDS)

    async def reserve_for_body(self, user_id: str, size: int) -> None:
        """As `reserve_for_response`, but it waits without taking a thread."""
        holder = _current.get()
        if size >= SMALL and holder:
            ticket = self._requests.ask(holder, user_id, size, keep=True)
            try:
                await asyncio.wait([asyncio.wrap_future(ticket.granted)], timeout=WAIT_SECONDS)
            finally:
                is_granted = self._requests.stop_waiting(ticket)
            if not is_granted:
                raise OutOfRoom

    @property
    def reserved(self) -> int:
        return self._requests.used + self._jobs.used


@contextmanager
def request_scope() -> Iterator[None]:
    """Wraps an HTTP request. What it still holds at the end is given back."""
    holder = _Holder(is_request=True)
    token = _current.set(holder)
    try:
        yield
    finally:
        _current.reset(token)
        holder.has_ended = True
        if holder.pool:
            holder.pool.release_kept(holder)


class _Pool:
    def __init__(self, capacity: int) -> None:
        self.used = 0
        self._capacity = capacity
        self._lock = threading.Lock()
        self._holders: list[_Holder] = []
        """The oldest is first."""
        self._used_by = Counter[str]()
        self._waiting: dict[str, deque[_Ticket]] = {}
        """New holders, by user. The user whose turn is next comes first."""
        self._growing: list[_Ticket] = []
        """Holders that wait for more."""

    def ask(self, holder: _Holder, user_id: str, size: int, keep: bool = False) -> _Ticket:
        ticket = _Ticket(holder, size, keep)
        with self._lock:
            if holder.size:
                self._growing.append(ticket)
            else:
                holder.pool, holder.user_id = self, user_id
                self._waiting.setdefault(user_id, deque()).append(ticket)
            self._grant_what_fits()
        return ticket

    def wait_for(self, ticket: _Ticket, seconds: float) -> None:
        wait([ticket.granted], seconds)
        if not self.stop_waiting(ticket):
            raise OutOfRoom

    def stop_waiting(self, ticket: _Ticket) -> bool:
        """True if the ticket has been granted."""
        with self._lock:
            if ticket.granted.done():
                return True
            self._dequeue(ticket)
            self._grant_what_fits()
            return False

    def release(self, holder: _Holder, size: int) -> None:
        with self._lock:
            self._count(holder, -size)
            self._grant_what_fits()

    def release_kept(self, holder: _Holder) -> None:
        with self._lock:
            self._count(holder, -holder.kept)
            self._grant_what_fits()

    def _grant_what_fits(self) -> None:
        for ticket in list(self._growing):
            if ticket.holder in self._holders[:1] or (self._is_fair(ticket) and self._fits(ticket)):
                self._grant(ticket)
        # Nothing overtakes a ticket that does not fit, or large work would never get its turn.
        while (next_up := self._next_in_turn()) and self._fits(next_up):
            self._grant(next_up)
            if others := self._waiting.pop(next_up.holder.user_id, None):
                self._waiting[next_up.holder.user_id] = others

    def _next_in_turn(self) -> _Ticket | None:
        growing = {ticket.holder.user_id for ticket in self._growing}
        firsts = (tickets[0] for user, tickets in self._waiting.items() if user not in growing)
        return next(filter(self._is_fair, firsts), None)

    def _is_fair(self, ticket: _Ticket) -> bool:
        held = self._used_by[ticket.holder.user_id]
        return not held or held + ticket.size <= self._capacity // 2

    def _fits(self, ticket: _Ticket) -> bool:
        return not self.used or self.used + ticket.size <= self._capacity

    def _grant(self, ticket: _Ticket) -> None:
        self._dequeue(ticket)
        # A tool runs on after its client has gone, and then there is no response to wait for.
        if not (ticket.keep and ticket.holder.has_ended):
            self._count(ticket.holder, ticket.size)
            ticket.holder.kept += ticket.size * ticket.keep
        ticket.granted.set_result(None)

    def _dequeue(self, ticket: _Ticket) -> None:
        if ticket in self._growing:
            self._growing.remove(ticket)
            return
        user_id = ticket.holder.user_id
        self._waiting[user_id].remove(ticket)
        if not self._waiting[user_id]:
            del self._waiting[user_id]

    def _count(self, holder: _Holder, change: int) -> None:
        if change and not holder.size:
            self._holders.append(holder)
        holder.size += change
        if change and not holder.size:
            self._holders.remove(holder)
        self.used += change
        self._used_by += Counter({holder.user_id: change})
