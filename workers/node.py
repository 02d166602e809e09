"""One process's share of Mailpane: its stores, its mailboxes and the workers that serve them."""

import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from index.byte_budget import ByteBudget
from index.clock import HOUR, Clock
from index.errors import Refusal
from index.state.stores import Stores
from ingest.gmail.pull import Puller
from workers.accounts.connect import Connector
from workers.accounts.google import Google
from workers.accounts.mailbox import Mailbox, Services
from workers.accounts.mailboxes import Mailboxes
from workers.accounts.membership import Membership
from workers.accounts.quotas import Quotas
from workers.cluster.cluster import Cluster
from workers.cluster.lease import Lease
from workers.cluster.push_forwarder import PushForwarder
from workers.imports.importer import ImportReport, Progress, import_mail
from workers.jobs.drain import drain
from workers.jobs.feed import NewMailFeed
from workers.jobs.pushes import Pushes
from workers.jobs.scheduler import Scheduler
from workers.jobs.sync import sync
from workers.mail.lookup import Originals
from workers.mail.services import mail_services
from workers.ops.config import Config
from workers.ops.counters import Counters
from workers.ops.inbox_stats import InboxStatsCache
from workers.ops.services import ops_services
from workers.options import NodeOptions, open_state
from workers.outbox.services import outbox_services
from workers.pdf.documents import Documents
from workers.pdf.signing import Signing
from workers.registry import Registry
from workers.safe_http import SafeHttp
from workers.webhooks.subscriptions import Webhooks

REVIEW_SECONDS = 3
"""A node of a cluster rereads its users, in case word of a suspension did not reach it."""


class Node:
    """Until it is started it serves reads, and does work only when told to."""

    def __init__(
        self, options: NodeOptions, clock: Clock = time.time, config: Config | None = None
    ) -> None:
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
        self.budget = ByteBudget()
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
            announce=lambda job, inbox_id: self.scheduler.announce(job, inbox_id),
            reconnect_url=lambda inbox: self.linking.reconnect_url(inbox),
            note_import=self._note_import,
            is_suspended=lambda user_id: self.membership.refresh(user_id),
        )
        self.mailboxes = Mailboxes(self._services)
        self.membership: Membership = Membership(stores, self.mailboxes, options, clock)
        self.cluster: Cluster | None = None
        self._forwarder: PushForwarder | None = None
        if self.engine.dialect.name == "postgresql":
            lease = Lease(self.engine, options)
            quotas = self._services.quotas
            quotas.may_call = lease.may_act
            self.cluster = Cluster(lease, stores, self.mailboxes, quotas, options, clock)
            self.cluster.users.on_load.append(self.membership.refresh)
            self._forwarder = PushForwarder(self.cluster)
        else:
            self.membership.review(self.users.all())
            for inbox in self.inboxes.all():
                self.mailboxes.load(inbox)
        self.linking: Connector = Connector(self._services, self.mailboxes, stores.link_flows)
        feed = NewMailFeed(self.engine, clock)
        self.webhooks = Webhooks(self.engine, self.mailboxes, feed, options, clock)
        self.counters = Counters(clock())
        self.scheduler: Scheduler = Scheduler(
            self.mailboxes, options, clock, lambda: self._services.quotas.may_call()
        )
        scheduler = self.scheduler
        pushes = Pushes(
            self.mailboxes,
            lambda: self.counters.note_push(clock()),
            self._forwarder.forward if self._forwarder else None,
        )
        self.notify, self.catch_up = pushes.notify, scheduler.catch_up
        self.services = services = Registry(clock)
        services.add(self, options, stores, *vars(stores).values(), self.mailboxes, self.membership)
        services.add(
            self.budget, self.google, self._services.quotas, self.linking, self.web, self.webhooks
        )
        services.add(
            self.documents, self.signing, feed, self.cluster, self.counters, scheduler, pushes
        )
        self.config = config
        if config:
            services.add_as(Config, config)
        for build in (mail_services, outbox_services, ops_services):
            services.add(*services.call(build))
        self.originals = services[Originals]
        self._puller: Puller | None = None

        scheduler.define("drain", drain)
        # Collected before the sync too: a crash may have come between the last and its events.
        scheduler.define(
            "sync", feed.advance, sync, feed.advance, services[InboxStatsCache].refresh
        )
        scheduler.every(0, self.documents.children.end_idle)
        scheduler.every(HOUR, lambda: stores.outbox.purge(clock()))
        scheduler.every(HOUR, stores.documents.purge)
        if self.cluster:
            scheduler.every(REVIEW_SECONDS, partial(self._review_residents, self.cluster))

    @property
    def is_started(self) -> bool:
        return self.scheduler.is_started

    @property
    def queued_jobs(self) -> int:
        return self.scheduler.queued_jobs

    def start(self) -> None:
        if self.cluster:
            self.cluster.start()
        self.scheduler.start()
        self.webhooks.sender.start()
        if self.options.pubsub_subscription:
            self._puller = Puller(self.options.pubsub_subscription, self.notify)
            self._puller.start()

    def close(self) -> None:
        if self._puller:
            self._puller.stop()
        self.scheduler.stop()
        self.webhooks.sender.stop()
        if self.cluster and self._forwarder:
            self._forwarder.close()
            self.cluster.close()
        self.mailboxes.close()
        self.documents.close()
        self.engine.dispose()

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
            self.cluster.files.note_import(mailbox)

    def _review_residents(self, cluster: Cluster) -> None:
        with suppress(Refusal):  # The database is down, which the lease reports.
            self.membership.review(self.users.among(cluster.users.all()))
