"""Wiring: one process's stores, mailboxes and services, and the jobs that it runs."""

import shutil
import time
from contextlib import suppress
from functools import partial

from index.byte_budget import ByteBudget
from index.clock import HOUR, Clock
from index.errors import Refusal
from index.state.stores import Stores
from ingest.gmail.pull import Puller
from workers.accounts.connect import Connector
from workers.accounts.delete_account import AccountDeletion
from workers.accounts.google import Google
from workers.accounts.imap_access import ImapAccess
from workers.accounts.imap_connect import ImapConnector
from workers.accounts.imap_discovery import Discovery
from workers.accounts.imap_parser import SharedParser
from workers.accounts.linked import LinkedAccounts
from workers.accounts.membership import Membership
from workers.accounts.providers import Providers
from workers.accounts.quotas import Quotas
from workers.accounts.sign_in import GoogleSignIn
from workers.accounts.user_admin import UserAdmin
from workers.child_process import Children
from workers.cluster.cluster import Cluster
from workers.cluster.lease import Lease
from workers.cluster.push_forwarder import PushForwarder
from workers.extract.text import Extractor
from workers.imports.importer import Importer
from workers.inboxes.links import Links
from workers.inboxes.mailboxes import Mailboxes
from workers.jobs.feed import NewMailFeed
from workers.jobs.pushes import Pushes
from workers.jobs.repair import repair
from workers.jobs.reread import Rereader
from workers.jobs.scheduler import Scheduler
from workers.jobs.sync import sync
from workers.mail.addressing import AddressBook
from workers.mail.attachments import Attachments
from workers.mail.brief import Briefing
from workers.mail.curation import CurationLedger
from workers.mail.draft_reads import DraftReads
from workers.mail.drafts import Drafts
from workers.mail.exports import Exports
from workers.mail.focus import Focus
from workers.mail.inboxes import InboxDirectory
from workers.mail.labels import LabelMaker
from workers.mail.lists import Lists
from workers.mail.messages import Messages
from workers.mail.originals import Originals
from workers.mail.pending import Pending
from workers.mail.people import People
from workers.mail.profile import Preferences
from workers.mail.search import Searcher
from workers.mail.senders import Senders
from workers.mail.stats import Stats
from workers.mail.threads import Threads
from workers.mail.timers import WaitingLists
from workers.ops.backup import Backups
from workers.ops.config import Config
from workers.ops.counters import Counters
from workers.ops.doctor import CHECKS, Doctor
from workers.ops.health import Health
from workers.ops.inbox_stats import InboxStatsCache
from workers.ops.report import Reporter
from workers.options import NodeOptions, open_state
from workers.outbox.approvals import Approvals
from workers.outbox.composer import Composer
from workers.outbox.draft_queue import DraftQueue
from workers.outbox.draft_update import DraftUpdater
from workers.outbox.drain import Drain
from workers.outbox.held import HeldChanges
from workers.outbox.reminders import ReminderWatch
from workers.outbox.sends import Sends
from workers.outbox.triage import Triage
from workers.outbox.troubles import Troubles
from workers.outbox.undo import Undo
from workers.outbox.unknown_sends import UnknownSends
from workers.outbox.unsubscribe import Unsubscriber
from workers.pdf.documents import Documents
from workers.pdf.signing import Signing
from workers.registry import Registry
from workers.rules.running import RuleRunner
from workers.rules.saving import Rules
from workers.safe_http import SafeHttp
from workers.webhooks.subscriptions import Webhooks

SERVICES: tuple[type, ...] = (
    *(Extractor, Rereader),
    *(
        Originals,
        Searcher,
        People,
        Lists,
        Messages,
        Attachments,
        DraftReads,
        Drafts,
        Threads,
        Focus,
        Troubles,
    ),
    *(InboxDirectory, Senders, Stats, Exports, CurationLedger, Preferences),
    *(DraftUpdater, Drain, DraftQueue, Triage, Composer, Sends, Approvals, Undo, HeldChanges),
    *(AddressBook, LabelMaker, Pending, Briefing),
    *(Unsubscriber, NewMailFeed, RuleRunner, Rules, Webhooks, Documents, Signing),
    *(Connector, LinkedAccounts, AccountDeletion, UserAdmin, GoogleSignIn),
    *(Discovery, ImapConnector, UnknownSends),
    *(InboxStatsCache, Health, Reporter, Backups),
    WaitingLists,
)
"""Each is built from the classes that its constructor names, so those come first."""

REVIEW_SECONDS = 3
"""A node of a cluster rereads its users, in case word of a suspension did not reach it."""


class Node:
    """One process's share of Mailpane. Until it is started, it works only when it is asked to."""

    def __init__(
        self, options: NodeOptions, clock: Clock = time.time, config: Config | None = None
    ) -> None:
        options.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        # A process that was killed during a backup or an import has left mail here.
        shutil.rmtree(options.home / "scratch", ignore_errors=True)
        self.options = options
        self.stores = stores = Stores(open_state(options), clock, options.secret_key)
        self.services = services = Registry(clock)
        services.add(options, stores, *vars(stores).values())
        services.add(SafeHttp(), ByteBudget(), SharedParser(), Counters(clock()))
        if config:
            services.add_as(Config, config)
        for kind in (Links, Google, Quotas, ImapAccess):
            services.build(kind)

        lease = services.call(Lease) if stores.engine.dialect.name == "postgresql" else None
        may_act = lease.may_act if lease else lambda: True
        providers = services.call(
            Providers, holds_lease=may_act, has_workers=lambda: self.scheduler.is_started
        )
        self.mailboxes = services.build(
            Mailboxes,
            open_provider=providers.open,
            announce=lambda job, inbox_id: self.scheduler.announce(job, inbox_id),
            is_suspended=lambda user_id: services[Membership].refresh(user_id),
        )
        self.scheduler: Scheduler = services.build(Scheduler, may_work=may_act)
        membership = services.build(Membership)
        self.cluster: Cluster | None = None
        self._forwarder: PushForwarder | None = None
        self._puller: Puller | None = None
        if lease:
            share = services[Quotas].share_among
            self.cluster = services.build(Cluster, lease=lease, share_quota_among=share)
            self.cluster.users.on_load.append(membership.refresh)
            self._forwarder = PushForwarder(self.cluster)
        else:
            membership.review(stores.users.all())
            for inbox in stores.inboxes.all():
                self.mailboxes.load(inbox)

        for service in SERVICES:
            services.build(service)
        services.build(
            Pushes,
            count=lambda: services[Counters].note_push(clock()),
            forward=self._forwarder and self._forwarder.forward,
        )
        services.build(
            Importer,
            scratch=options.home / "scratch",
            on_import=self.cluster.files.note_import if self.cluster else lambda _: None,
        )
        services.add(Doctor({name: partial(services.call, one) for name, one in CHECKS.items()}))
        self._schedule(clock)

    def start(self) -> None:
        if self.cluster:
            self.cluster.start()
        self.scheduler.start()
        self.services[Webhooks].sender.start()
        if self.options.pubsub_subscription:
            self._puller = Puller(self.options.pubsub_subscription, self.services[Pushes].notify)
            self._puller.start()

    def close(self) -> None:
        if self._puller:
            self._puller.stop()
        self.scheduler.stop()
        self.services[Webhooks].sender.stop()
        if self.cluster and self._forwarder:
            self._forwarder.close()
            self.cluster.close()
        self.mailboxes.close()
        for children in self._children():
            children.end_idle(0)
        self.services[SharedParser].end_idle(0)
        self.stores.engine.dispose()

    def _schedule(self, clock: Clock) -> None:
        scheduler, services, feed = self.scheduler, self.services, self.services[NewMailFeed]
        scheduler.define("repair", repair)
        scheduler.define("drain", services[Drain])
        # The feed runs before the sync too: a crash may have come between the last and its feed.
        scheduler.define(
            "sync",
            feed.advance,
            sync,
            feed.advance,
            ReminderWatch(),
            services[InboxStatsCache].refresh,
        )
        scheduler.define("reread", services[Rereader])
        for children in self._children():
            scheduler.every(0, children.end_idle)
        scheduler.every(HOUR, lambda: self.stores.outbox.purge(clock()))
        scheduler.every(HOUR, self.stores.documents.purge)
        scheduler.every(1, services[SharedParser].end_idle)
        scheduler.every(HOUR, lambda: services[Webhooks].store.purge(clock()))
        if self.cluster:
            scheduler.every(REVIEW_SECONDS, partial(self._review_users, self.cluster))

    def _children(self) -> list[Children]:
        services = self.services
        owners = (services[Documents], services[Extractor], services[Rereader].extractor)
        return [owner.children for owner in owners]

    def _review_users(self, cluster: Cluster) -> None:
        with suppress(Refusal):  # The database is down, which the lease reports.
            self.services[Membership].review(self.stores.users.among(cluster.users.all()))
