"""Builds the services that report on a node, repair it and back it up."""

from functools import partial

from index.clock import Clock
from index.state.stores import Stores
from workers.accounts.google import Google
from workers.accounts.mailboxes import Mailboxes
from workers.cluster.cluster import Cluster
from workers.jobs.scheduler import Scheduler
from workers.ops.backup import Backups
from workers.ops.config import Config
from workers.ops.counters import Counters
from workers.ops.doctor import Doctor, indexes, limits
from workers.ops.doctor import google as google_checks
from workers.ops.doctor import stores as store_checks
from workers.ops.health import Health
from workers.ops.inbox_stats import InboxStatsCache
from workers.ops.report import Reporter
from workers.options import NodeOptions
from workers.webhooks.subscriptions import Webhooks


def ops_services(
    stores: Stores,
    mailboxes: Mailboxes,
    google: Google,
    counters: Counters,
    scheduler: Scheduler,
    webhooks: Webhooks,
    cluster: Cluster | None,
    config: Config | None,
    options: NodeOptions,
    clock: Clock,
) -> list[object]:
    engine, stats = stores.engine, InboxStatsCache(clock)
    health = Health(engine, scheduler, options)
    reporter = Reporter(
        engine, mailboxes, health, counters, stats, scheduler, webhooks, cluster, options, clock
    )
    checks = {
        "settings": partial(store_checks.settings, config),
        "oauth_client": partial(google_checks.oauth_client, google, mailboxes),
        "grants": partial(google_checks.grants, mailboxes),
        "limits": partial(limits.limits, mailboxes),
        "watches": partial(google_checks.watches, mailboxes, options, clock),
        "pubsub": partial(google_checks.pubsub, mailboxes, counters, options, clock),
        "database": partial(store_checks.database, engine),
        "redis": partial(store_checks.redis, options),
        "disk": partial(store_checks.disk, options),
        "index": partial(indexes.indexes, mailboxes),
        "outbox": partial(store_checks.outbox, engine, mailboxes, clock),
    }
    return [stats, health, reporter, Doctor(checks), Backups(stores, mailboxes, cluster, options)]
