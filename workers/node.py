"""One process's share of Mailpane: its stores, its mailboxes and the workers that serve them."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path

from sqlalchemy import Engine

from index.clock import HOUR, MINUTE, Clock
from index.errors import Refusal
from index.state.database import open_database, sqlite_url
from index.state.stores import Stores
from index.store.backlog import Tier
from ingest.gmail.pull import Puller
from workers.accounts.connect import Connector
from workers.accounts.google import Google
from workers.accounts.mailbox import Job, Mailbox, Services
from workers.accounts.mailboxes import Mailboxes
from workers.accounts.membership import Membership
from workers.accounts.quotas import Quotas
from workers.cluster.cluster import Cluster
from workers.cluster.relay import Relay
from workers.imports.importer import ImportReport, Progress, import_mail
from workers.jobs.drain import drain
from workers.jobs.queue import WorkQueue, type_and_place
from workers.jobs.sync import sync
from workers.mail.coverage import holds
from workers.mail.lookup import Originals
from workers.mail.services import mail_services
from workers.ops.census import Census
from workers.ops.config import Config
from workers.ops.meters import Meters
from workers.ops.services import ops_services
from workers.options import NodeOptions
from workers.outbox.services import outbox_services
from workers.pdf.documents import Documents
from workers.pdf.signing import Signing
from workers.registry import Registry
from workers.safe_http import SafeHttp
from workers.webhooks.subscriptions import Webhooks

log = logging.getLogger(__name__)

JOBS: dict[Job, Callable[[Mailbox], None]] = {"drain": drain, "sync": sync}

SWEEP_SECONDS = 0.1
SWEEPS_TO_REVIEW = 30
"""A node of a cluster rereads its users, in case word of a suspension did not reach it."""
CLOSE_FILES_AFTER = 5 * MINUTE
SWEEPS_TO_CLOSE = 500
"""Closing an inbox takes milliseconds, so each sweep looks at only a few."""


def open_state(options: NodeOptions) -> Engine:
    url = options.database_url or sqlite_url(options.home / "state.db")
    return open_database(url, patience=max(options.lease_seconds, 5))


class Node:
    """Until it is started it serves reads, and does work only when told to."""

    def __init__(self, options: NodeOptions, clock: Clock = time.time) -> None:
        options.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.options = options
        self.clock = clock
        self.engine = open_state(options)
        self.stores = stores = Stores(self.engine, clock, options.secret_key)
        self.users = stores.users
        self.profiles = stores.profiles
        self.outbox = stores.outbox
        self.curations = stores.curations
        self.google = Google(options, clock)
        self.web = SafeHttp()
        self.documents = Documents(self.engine, options, clock)
        self.signing = Signing(self.engine, self.documents, options, clock)
        self.inboxes = stores.inboxes
        self._services = Services(
            options,
            clock,
            self.inboxes,
            self.profiles,
            self.outbox,
            self.google,
            Quotas(options, clock, stores.downloads),
            announce=self._announce,
            reconnect_url=lambda inbox: self.linking.reconnect_url(inbox),
            note_import=self._note_import,
            is_suspended=lambda user_id: self.membership.refresh(user_id),
        )
        self.mailboxes = Mailboxes(self._services)
        self.membership: Membership = Membership(
            self._services, self.users, stores.sessions, self.mailboxes
        )
        self.cluster: Cluster | None = None
        self._relay: Relay | None = None
        if self.engine.dialect.name == "postgresql":
            self.cluster = Cluster(self._services, self.mailboxes, self.engine)
            self.cluster.residents.on_arrival.append(self.membership.refresh)
            self._relay = Relay(self.cluster)
        else:
            self.membership.review(self.users.all())
            for inbox in self.inboxes.all():
                self.mailboxes.load(inbox)
        self.linking: Connector = Connector(self._services, self.mailboxes, stores.link_flows)
        self.webhooks = Webhooks(self.engine, self.mailboxes, options, clock)
        self.census = Census(clock)
        self.meters = Meters(clock())
        self.services = services = Registry(clock)
        services.add(self, options, stores, *vars(stores).values(), self.mailboxes, self.membership)
        services.add(self.google, self._services.quotas, self.linking, self.web, self.webhooks)
        services.add(self.documents, self.signing, self.census, self.meters)
        for build in (mail_services, outbox_services, ops_services):
            services.add(*services.call(build))
        self.originals = services[Originals]
        self.config: Config | None = None
        """Set by whoever read the settings."""
        self._queue: WorkQueue | None = None
        self._puller: Puller | None = None
        self._closing = threading.Event()
        self._sweeper = threading.Thread(target=self._sweep, name="sweep", daemon=True)

    @property
    def is_started(self) -> bool:
        return self._queue is not None

    @property
    def queued_jobs(self) -> int:
        return self._queue.backlog() if self._queue else 0

    def start(self) -> None:
        options = self.options
        if self.cluster:
            self.cluster.start()
        queue = WorkQueue(
            {job: partial(self._work, job) for job in JOBS},
            redis_url=options.redis_url,
            node_id=options.node_id,
            threads=options.worker_threads,
        )
        queue.start()
        self._queue = queue
        self._sweeper.start()
        self.webhooks.courier.start()
        if options.pubsub_subscription:
            self._puller = Puller(options.pubsub_subscription, self.notify)
            self._puller.start()

    def close(self) -> None:
        self._closing.set()
        if self._puller:
            self._puller.stop()
        if self._queue:
            self._sweeper.join()
            self._queue.stop()
        self.webhooks.courier.stop()
        for mailbox in self.mailboxes.all():
            # A command that ends now should not leave its change waiting for the next start.
            if mailbox.index.overlay and not mailbox.label_changes.failures:
                mailbox.label_changes.wake()
                drain(mailbox)
        if self.cluster and self._relay:
            self._relay.close()
            self.cluster.close()
        self.mailboxes.close()
        self.documents.close()
        self.engine.dispose()

    def notify(self, address: str, *, pass_on: bool = True) -> None:
        """Gmail says that this account changed. Where to read from is our cursor's business."""
        self.meters.note_push(self.clock())
        for mailbox in self.mailboxes.all():
            if mailbox.inbox.address == address and mailbox.is_gmail:
                mailbox.wake(mailbox.history)
        if self._relay and pass_on:
            self._relay.pass_on(address)

    def catch_up(self, user_id: str, seconds: float) -> None:
        """Do a user's due work on this thread, until there is none or the time is up."""
        deadline = time.monotonic() + seconds
        while due := [(j, m) for m in self.mailboxes.of(user_id) for j in JOBS if m.is_due(j)]:
            for job, mailbox in due:
                self._do(job, mailbox)
            if time.monotonic() >= deadline:
                return

    def import_mail(
        self,
        user_id: str,
        paths: Sequence[Path],
        name: str | None = None,
        addresses: Sequence[str] = (),
        progress: Progress | None = None,
    ) -> ImportReport:
        report = progress or (lambda _stage, _done, _total: None)
        return import_mail(self._services, self.mailboxes, user_id, paths, name, addresses, report)

    def _note_import(self, mailbox: Mailbox) -> None:
        if self.cluster:
            self.cluster.keeping.note_import(mailbox)

    def _announce(self, job: Job, inbox_id: str) -> None:
        if self._queue:
            self._queue.announce(job, inbox_id)

    def _work(self, job: Job, inbox_id: str) -> None:
        if (mailbox := self.mailboxes.get(inbox_id)) and self._services.quotas.may_call():
            self._do(job, mailbox)
            mailbox.wake()

    def _do(self, job: Job, mailbox: Mailbox) -> None:
        if job == "sync":
            # Also before: a crash may have come between the last sync and its events.
            self.webhooks.collect(mailbox)
            mailbox.quota.is_rationed = mailbox.is_refetching and holds(mailbox, Tier.CONTEXT)
        JOBS[job](mailbox)
        if job == "sync" and not mailbox.is_removed:
            self.webhooks.collect(mailbox)
            self.census.keep_up(mailbox)

    def _review_residents(self, cluster: Cluster) -> None:
        with suppress(Refusal):  # The database is down, which the lease reports.
            self.membership.review(self.users.among(cluster.residents.all()))

    def _sweep(self) -> None:
        """Announce whatever is due. This is the timer, and the net under a queue that lost work."""
        next_purge = 0.0
        for turn in count():
            if self._closing.wait(SWEEP_SECONDS):
                return
            try:
                mailboxes, now = self.mailboxes.all(), self.clock()
                for mailbox in mailboxes:
                    if mailbox.due_at <= now:
                        mailbox.wake()
                for mailbox in mailboxes[turn % SWEEPS_TO_CLOSE :: SWEEPS_TO_CLOSE]:
                    mailbox.index.rest_if_idle(CLOSE_FILES_AFTER)
                self.documents.children.end_idle()
                if self.cluster and turn % SWEEPS_TO_REVIEW == 0:
                    self._review_residents(self.cluster)
                if self.clock() >= next_purge:
                    next_purge = self.clock() + HOUR
                    self.outbox.purge(self.clock())
                    self.documents.store.purge()
            except Exception as error:
                log.error("The sweep failed: %s", type_and_place(error))
