"""The users whose mailboxes are loaded on this node, and the requests at work on them."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from index.errors import Conflict
from index.state.nodes import Member
from workers.accounts.mailbox import Services
from workers.accounts.mailboxes import Mailboxes
from workers.cluster.inbox_files import LocalInboxFiles

LONGEST_REQUEST_SECONDS = 60


class LoadedUsers:
    def __init__(self, services: Services, mailboxes: Mailboxes, keeping: LocalInboxFiles) -> None:
        self.on_arrival: list[Callable[[str], object]] = []
        """For whatever keeps users' state in memory, which another node may have changed."""
        self._services = services
        self._mailboxes = mailboxes
        self._keeping = keeping
        self._gate = threading.Condition()
        self._here: set[str] = set()
        self._moving: set[str] = set()
        self._is_paused = False
        self._requests = Counter[str]()

    def __contains__(self, user_id: str) -> bool:
        return user_id in self._here

    def all(self) -> list[str]:
        with self._gate:
            return sorted(self._here)

    def enter(self, user_id: str) -> bool:
        """Begin a request, if the user is here. They then stay until `leave`."""
        with self._gate:
            if user_id not in self._here:
                return False
            self._requests[user_id] += 1
            return True

    def leave(self, user_id: str) -> None:
        with self._gate:
            self._requests[user_id] -= 1
            if not self._requests[user_id]:
                del self._requests[user_id]
                self._gate.notify_all()

    @contextmanager
    def moving(self, user_id: str) -> Iterator[None]:
        """Held to load or unload a user, together with the decision to."""
        with self._gate:
            self._gate.wait_for(lambda: user_id not in self._moving and not self._is_paused)
            self._moving.add(user_id)
        try:
            yield
        finally:
            with self._gate:
                self._moving.remove(user_id)
                self._gate.notify_all()

    @contextmanager
    def nobody_moving(self) -> Iterator[None]:
        """Waits for the moves that have begun, and lets no other begin. One thread at a time."""
        with self._gate:
            self._is_paused = True
            self._gate.wait_for(lambda: not self._moving)
        try:
            yield
        finally:
            with self._gate:
                self._is_paused = False
                self._gate.notify_all()

    def load(self, user_id: str, members: dict[str, Member]) -> None:
        self._services.profiles.forget(user_id)
        try:
            for inbox in self._services.inboxes.of(user_id):
                if not self._mailboxes.get(inbox.id):
                    self._keeping.open(inbox, members)
            for forget in self.on_arrival:
                forget(user_id)
        except BaseException:
            self._mailboxes.unload(user_id)
            raise
        with self._gate:
            self._here.add(user_id)
        for mailbox in self._mailboxes.of(user_id):
            mailbox.wake()

    def unload(self, user_id: str, *, insist: bool = True) -> None:
        """Take no more requests, finish those in hand, and close the files.

        Unless we `insist`, a request that does not end in time keeps the user here.
        """
        with self._gate:
            self._here.discard(user_id)
            self._gate.wait_for(lambda: not self._requests[user_id], LONGEST_REQUEST_SECONDS)
            if self._requests[user_id] and not insist:
                self._here.add(user_id)
                raise Conflict(
                    f"A request of {user_id} is still at work, perhaps an import. Try again when "
                    "it has ended."
                )
        self._mailboxes.unload(user_id)
