"""An inbox at work: its record, its index, its provider, its outbox and its tasks."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, Literal

import msgspec

from index.clock import HOUR, Clock
from index.errors import Forbidden
from index.mail_index import MailIndex
from index.state.inboxes import Inbox
from index.state.outbox import Action
from index.state.stores import Stores
from ingest.provider import Provider
from workers.inboxes.links import Links
from workers.inboxes.schedule import Schedule, fired_at
from workers.inboxes.task import PeriodicTask

Job = Literal["sync", "drain", "repair", "reread"]
OpenProvider = Callable[["Mailbox", Provider | None], Provider]
"""Builds a mailbox's provider. It is also given the one that it replaces, if any."""

POLL_SECONDS = 30
POLL_SECONDS_UNDER_WATCH = 300
_LOCK_ORDER: tuple[Job, ...] = ("reread", "drain", "sync")


class Mailbox:
    """An inbox that is loaded on this node. `inbox` is its stored record."""

    def __init__(
        self,
        inbox: Inbox,
        index: MailIndex,
        stores: Stores,
        links: Links,
        open_provider: OpenProvider,
        announce: Callable[[Job, str], None],
        poll_seconds: float | None,
        clock: Clock,
    ) -> None:
        self.id = inbox.id
        self.inbox = inbox
        self.index = index
        self.outbox = stores.outbox
        self.links = links
        self.clock = clock
        self.imports_running = 0
        self.is_removed = False
        self.is_suspended = False
        """Its user is suspended, so its work waits."""
        self.awaits: str | None = None
        """The stopped node that has this inbox's imported mail, in words."""
        self.is_refetching = False
        """Its files were lost with a node, and there was no snapshot."""
        self.is_key_lost = False
        """Its grant was encrypted with another secret key."""
        self.troubles: list[Action] = []
        """Actions that lists warn of. They are kept here so that a read needs no database."""
        self.progressed = threading.Condition()
        """Notified whenever the outbox has been worked on."""

        def task(name: str, longest_wait: float) -> PeriodicTask:
            return PeriodicTask(f"{name} of inbox {inbox.id}", clock, longest_wait)

        self.history = task("History sync", 32)
        self.backfill = task("Backfill", 32)
        self.upkeep = task("Label and alias refresh", 64)
        self.watch = task("Watch", HOUR)
        self.label_changes = task("Label changes", 16)
        self.draft_changes = task("Drafts", 16)
        self.repair = task("Repair", HOUR)
        self.reread = task("Rereading", HOUR)
        index.on_todo = self.reread.wake
        index.files.on_damage = self.repair.wake
        self.tasks: dict[Job, tuple[PeriodicTask, ...]] = {
            "repair": (self.repair,),
            "reread": (self.reread,),
            "sync": (self.history, self.upkeep, self.watch, self.backfill),
            "drain": (self.label_changes, self.draft_changes),
        }
        self._schedule = Schedule((), -1)
        self._inboxes = stores.inboxes
        self._profiles = stores.profiles
        self._announce = announce
        self._poll_seconds = poll_seconds
        self._job_locks = {job: threading.RLock() for job in _LOCK_ORDER}
        self._record_lock = threading.RLock()
        self._open_provider = open_provider
        self.provider = open_provider(self, None)

    @property
    def is_watched(self) -> bool:
        return (self.inbox.watch_expires_at or 0) > self.clock()

    @property
    def time_zone(self) -> str | None:
        """Its user's, by IANA name."""
        return self._profiles.of(self.inbox.user_id).time_zone

    @property
    def schedule(self) -> Schedule:
        if self._schedule.version != (version := self.outbox.reschedules[self.id]):
            self._schedule = Schedule(self.outbox.timed(self.id), version)
        return self._schedule

    def woken(self) -> dict[int, float]:
        """When each message that a reminder brought back did so, by its key."""
        schedule = self.schedule

        def find() -> dict[int, float]:
            times = {id: fired_at(one) for one in schedule.fired for id in one.message_ids}
            return {card.key: times[id] for id, card in self.index.cards(times).items()}

        return self.index.cached(("woken", schedule.version), find) if schedule.fired else {}

    @property
    def poll_seconds(self) -> float:
        is_pushed = self.provider.capabilities.pushes and self.is_watched
        return self._poll_seconds or (POLL_SECONDS_UNDER_WATCH if is_pushed else POLL_SECONDS)

    def has_task_due(self, now: float) -> bool:
        return any(task.is_due_at(now) for tasks in self.tasks.values() for task in tasks)

    def is_due(self, job: Job) -> bool:
        syncs = self.provider.capabilities.syncs
        if self.is_removed or (job == "sync" and (not syncs or self.inbox.needs_reconnect)):
            return False
        if job == "repair":
            return self.repair.is_due
        if self.is_suspended:
            return job == "sync" and self.is_watched and self.watch.is_due  # To stop the watch.
        if self.awaits and not syncs:
            return False  # Its changes wait for the messages that they name.
        return any(task.is_due for task in self.tasks[job])

    @contextmanager
    def working_on(self, *jobs: Job) -> Iterator[None]:
        """Hold these jobs' locks, so that no other thread runs them. They are reentrant.

        Every thread takes locks in this order: reread, drain, sync, the provider's lock, the
        index's locks, and last the node-wide outbox lock. Nothing opens an inbox's files or calls a
        provider under that one.
        """
        with ExitStack() as held:
            for job in _LOCK_ORDER:
                if job in jobs:
                    held.enter_context(self._job_locks[job])
            yield

    def wake(self, *tasks: PeriodicTask) -> None:
        """Make these tasks due, and queue every job that has a task due."""
        for task in tasks:
            task.wake()
        for job in self.tasks:
            if self.is_due(job):
                self._announce(job, self.id)

    def wake_jobs(self, *jobs: Job) -> None:
        self.wake(*(task for job in jobs for task in self.tasks[job]))

    def catch_up(self) -> bool:
        """Apply the provider's changes up to now. False if that must wait for a full sync."""
        try:
            return self.provider.catch_up()
        finally:
            # It can leave work behind: a full sync, a fetch that failed, drafts to list.
            self.backfill.wake()

    def reload_troubles(self) -> None:
        self.troubles = self.outbox.troubles(self.id)

    def others_on_account(self) -> list[Inbox]:
        """Other users' inboxes on this account, on any node. They share its watch and grant."""
        linked = self._inboxes.linked_to(self.inbox.address)
        return [one for one in linked if one.id != self.id and one.source == self.inbox.source]

    def update(self, **values: Any) -> None:
        with self._record_lock:
            self._inboxes.update(self.id, **values)
            before, self.inbox = self.inbox, msgspec.structs.replace(self.inbox, **values)
        if before.addresses != self.inbox.addresses:
            self.apply_profile()

    def apply_profile(self) -> None:
        self.index.set_owner(self.inbox.addresses, self._profiles.of(self.inbox.user_id))

    def relink(self, **values: Any) -> None:
        """Change the grant. Running jobs finish first, so their errors don't count against it."""
        with self.working_on("drain", "sync"), self._record_lock:
            self.update(needs_reconnect=False, **values)
            self.is_key_lost = False
            self.provider = self._open_provider(self, self.provider)
        self.wake_jobs("sync", "drain")

    def note_revoked(self) -> None:
        if not self.inbox.needs_reconnect and not self.inbox.is_import:
            self.update(needs_reconnect=True)

    def note_key_lost(self) -> None:
        """Kept in memory only, so that the right key brings the inbox back by itself."""
        self.is_key_lost = True
        self.inbox = msgspec.structs.replace(self.inbox, needs_reconnect=True)

    def reconnect_refusal(self) -> Forbidden:
        text = f"{self.refused_access} for {self.inbox.name}."
        return Forbidden(text, hint=f"Reconnect it: {self.links.reconnect(self.inbox)}")

    @property
    def refused_access(self) -> str:
        """Why it needs reconnecting, as the start of a sentence."""
        if self.inbox.source == "imap":
            return f"{self.provider.name} no longer accepts the password"
        return "Google no longer accepts the grant"

    def save_grant(self, sealed: str, granted_at: float | None) -> None:
        """Keep a refreshed grant, unless a newer one has replaced it meanwhile."""
        with self._record_lock:
            if self.inbox.granted_at == granted_at:
                self.update(sealed_grant=sealed)
