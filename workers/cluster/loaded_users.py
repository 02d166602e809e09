"""The users whose mailboxes are loaded on this node, and their running requests."""

import threading
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from index.errors import Conflict
from index.state.nodes import Member
from index.state.stores import Stores
from workers.cluster.inbox_files import LocalInboxFiles
from workers.inboxes.mailboxes import Mailboxes

LONGEST_REQUEST_SECONDS = 60


class LoadedUsers:
    """Loads and unloads users, so that none is moved while one of their requests runs."""

    def __init__(self, stores: Stores, mailboxes: Mailboxes, files: LocalInboxFiles) -> None:
        self.on_load: list[Callable[[str], object]] = []
        """Called with a user's id, to drop cached state that another node may have changed."""
        self._stores = stores
        self._mailboxes = mailboxes
        self._files = files
        self._changed = threading.Condition()
        self._here: set[str] = set()
        self._moving: set[str] = set()
        self._is_paused = False
        self._requests = Counter[str]()

    def __contains__(self, user_id: str) -> bool:
        return user_id in self._here

    def all(self) -> list[str]:
        with self._changed:
            return sorted(self._here)

    def enter(self, user_id: str) -> bool:
        """Begin a request, if the user is here. They then stay until `leave`."""
        with self._changed:
            if user_id not in self._here:
                return False
            self._requests[user_id] += 1
            return True

    def leave(self, user_id: str) -> None:
        with self._changed:
            self._requests[user_id] -= 1
            if not self._requests[user_id]:
                del self._requests[user_id]
                self._changed.notify_all()

    @contextmanager
    def moving(self, user_id: str) -> Iterator[None]:
        """Hold this while deciding to load or unload a user, and while doing it."""
        with self._changed:
            self._changed.wait_for(lambda: user_id not in self._moving and not self._is_paused)
            self._moving.add(user_id)
        try:
            yield
        finally:
            with self._changed:
                self._moving.remove(user_id)
                self._changed.notify_all()

    @contextmanager
    def no_moves(self) -> Iterator[None]:
        """Waits for the moves that have begun, and lets no other begin. One thread at a time."""
        with self._changed:
            self._is_paused = True
            self._changed.wait_for(lambda: not self._moving)
        try:
            yield
        finally:
            with self._changed:
                self._is_paused = False
                self._changed.notify_all()

    def load(self, user_id: str, members: dict[str, Member]) -> None:
        self._stores.profiles.forget(user_id)
        try:
            for inbox in self._stores.inboxes.of(user_id):
                if not self._mailboxes.get(inbox.id):
                    self._files.open(inbox, members)
            for forget in self.on_load:
                forget(user_id)
        except BaseException:
            self._mailboxes.unload(user_id)
            raise
        with self._changed:
            self._here.add(user_id)
        for mailbox in self._mailboxes.of(user_id):
            mailbox.wake()

    def unload(self, user_id: str, *, force: bool = True) -> None:
        """Take no more requests, wait for those that run, and close the files.

        Without `force`, a request that does not end in time keeps the user here.
        """
        with self._changed:
            self._here.discard(user_id)
            self._changed.wait_for(lambda: not self._requests[user_id], LONGEST_REQUEST_SECONDS)
            if self._requests[user_id] and not force:
                self._here.add(user_id)
                raise Conflict(
                    f"A request of {user_id} is still at work, perhaps an import. Try again when "
                    "it has ended."
                )
        self._mailboxes.unload(user_id)
