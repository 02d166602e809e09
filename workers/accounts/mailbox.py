"""An inbox at work: its record, its index, its Gmail client and its duties."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, Literal

import msgspec

from index.clock import HOUR, Clock
from index.errors import Refusal
from index.mail_index import MailIndex
from index.state.inboxes import Inbox, Inboxes
from index.state.outbox import Action, Outbox
from index.state.profiles import Profiles
from ingest.gmail.client import Gmail
from ingest.gmail.provider import GmailProvider
from ingest.gmail.quota import Quota
from ingest.gmail.sync.mirror import Mirror
from ingest.provider import Provider
from workers.accounts.google import Google
from workers.accounts.quotas import Quotas
from workers.jobs.task import PeriodicTask
from workers.options import NodeOptions

Job = Literal["sync", "drain"]
Lock = Job | Literal["labels"]
"""Each job has a lock, so that it has one worker at a time. "labels" is held from reading labels
until a change that depends on them is committed."""

_LOCK_ORDER: tuple[Lock, ...] = ("drain", "sync", "labels")

POLL_SECONDS = 30
POLL_SECONDS_UNDER_WATCH = 300


@dataclass(frozen=True)
class Services:
    """What all of a node's mailboxes share."""

    options: NodeOptions
    clock: Clock
    inboxes: Inboxes
    profiles: Profiles
    outbox: Outbox
    google: Google
    quotas: Quotas
    announce: Callable[[Job, str], None]
    reconnect_url: Callable[[Inbox], str]
    note_import: Callable[["Mailbox"], None]
    is_suspended: Callable[[str], bool]
    """Of a user whose mailbox is being loaded."""


class Mailbox:
    def __init__(self, inbox: Inbox, index: MailIndex, services: Services) -> None:
        self.id = inbox.id
        self.inbox = inbox
        self.index = index
        self.services = services
        self.clock = services.clock
        self.imports_running = 0
        self.is_removed = False
        self.is_suspended = False
        """Its user is suspended, so its work waits."""
        self.awaits: str | None = None
        """The stopped node that has this inbox's imported mail, in words."""
        self.is_refetching = False
        """Its files were lost with a node, and there was no snapshot."""
        self.troubles: list[Action] = []
        self.working = {name: threading.RLock() for name in _LOCK_ORDER}
        self.progressed = threading.Condition()
        """Notified whenever the outbox has been worked on."""

        def duty(name: str, longest_wait: float) -> PeriodicTask:
            return PeriodicTask(f"{name} of inbox {inbox.id}", services.clock, longest_wait)

        self.history = duty("History sync", 32)
        self.backfill = duty("Backfill", 32)
        self.upkeep = duty("Label and alias refresh", 64)
        self.watch = duty("Watch", HOUR)
        self.label_changes = duty("Label changes", 16)
        self.draft_changes = duty("Drafts", 16)
        self.duties: dict[Job, tuple[PeriodicTask, ...]] = {
            "sync": (self.history, self.upkeep, self.watch, self.backfill),
            "drain": (self.label_changes, self.draft_changes),
        }
        self.tasks = self.duties
        self._lock = threading.RLock()
        from workers.accounts.providers import Providers

        self._open_provider = Providers(
            services.options,
            services.clock,
            services.google,
            services.quotas,
            services.outbox,
            lambda: services.quotas.may_call(),
        ).open
        self.provider: Provider = self._open_provider(self, None)

    @property
    def quota(self) -> Quota:
        return self.gmail.quota if self.is_gmail else self.services.quotas.for_inbox()

    @property
    def is_gmail(self) -> bool:
        return self.inbox.source == "gmail"

    @property
    def gmail(self) -> Gmail:
        return self._linked().client

    @property
    def mirror(self) -> Mirror:
        return self._linked().mirror

    @property
    def polled_at(self) -> float | None:
        return self.provider.polled_at

    @property
    def is_watched(self) -> bool:
        return (self.inbox.watch_expires_at or 0) > self.services.clock()

    @property
    def due_at(self) -> float:
        """No job is due before this."""
        return min([duty.due_at for duties in self.duties.values() for duty in duties])

    def is_due(self, job: Job) -> bool:
        syncs = self.provider.capabilities.syncs
        if self.is_removed or (job == "sync" and (not syncs or self.inbox.needs_reconnect)):
            return False
        if self.is_suspended:
            return job == "sync" and self.is_watched and self.watch.is_due  # To stop the watch.
        if self.awaits and not syncs:
            return False  # Its changes wait for the messages that they name.
        return any(duty.is_due for duty in self.duties[job])

    @property
    def poll_seconds(self) -> float:
        is_pushed = self.provider.capabilities.pushes and self.is_watched
        default = POLL_SECONDS_UNDER_WATCH if is_pushed else POLL_SECONDS
        return self.services.options.poll_seconds or default

    @property
    def reconnect_url(self) -> str:
        return self.services.reconnect_url(self.inbox)

    @contextmanager
    def working_on(self, *locks: Lock) -> Iterator[None]:
        """Hold some of this inbox's locks. They are reentrant.

        Every thread takes locks in this order: drain, sync, labels (of several inboxes, by inbox
        id), the provider's lock, the index's locks. The node-wide outbox lock comes last, and
        nothing opens an inbox's files or calls a provider under it.
        """
        with ExitStack() as held:
            for name in _LOCK_ORDER:
                if name in locks:
                    held.enter_context(self.working[name])
            yield

    def wake_jobs(self, *jobs: Job) -> None:
        """Make every task of these jobs due."""
        self.wake(*(task for job in jobs for task in self.tasks[job]))

    def others_on_account(self) -> list[Inbox]:
        """Other users' inboxes on this account, on any node. They share its watch and grant."""
        linked = self.services.inboxes.linked_to(self.inbox.address)
        return [other for other in linked if other.id != self.id]

    def wake(self, *duties: PeriodicTask) -> None:
        for duty in duties:
            duty.wake()
        for job in self.duties:
            if self.is_due(job):
                self.services.announce(job, self.id)

    def update(self, **values: Any) -> None:
        with self._lock:
            self.services.inboxes.update(self.id, **values)
            before, self.inbox = self.inbox, msgspec.structs.replace(self.inbox, **values)
        if before.addresses != self.inbox.addresses:
            self.apply_profile()

    def apply_profile(self) -> None:
        self.index.look_from(self.inbox.addresses, self.services.profiles.of(self.inbox.user_id))

    def relink(self, **values: Any) -> None:
        """Change the grant. Work in hand finishes first, so its errors can't taint the new one."""
        with self.working["drain"], self.working["sync"], self._lock:
            self.update(needs_reconnect=False, **values)
            self.provider = self._open_provider(self, self.provider)
        self.wake(*self.duties["sync"], *self.duties["drain"])

    def note_revoked(self) -> None:
        if not self.inbox.needs_reconnect and not self.inbox.is_import:
            self.update(needs_reconnect=True)

    def reconnect_advice(self) -> str:
        url = self.services.reconnect_url(self.inbox)
        return f"Google no longer accepts the grant for {self.inbox.name}. Reconnect it: {url}"

    def save_grant(self, sealed: str, granted_at: float | None) -> None:
        """Keep a refreshed grant, unless a newer one has replaced it meanwhile."""
        with self._lock:
            if self.inbox.granted_at == granted_at:
                self.update(sealed_grant=sealed)

    def _linked(self) -> GmailProvider:
        if not isinstance(self.provider, GmailProvider):
            raise Refusal(f"{self.inbox.name} is an import, with no Gmail account behind it.")
        return self.provider
