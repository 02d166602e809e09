"""A node's figures as plain data, with no mail content. /ops and /metrics are drawn from these."""

import shutil
from collections import defaultdict
from dataclasses import dataclass
from importlib.metadata import version

from msgspec import Struct, field
from sqlalchemy import Engine

from index.clock import DAY, Clock
from index.results import Flow
from index.state.outbox_counts import OutboxCount, count_actions
from workers.cluster.broadcast import from_others
from workers.cluster.cluster import Cluster
from workers.inboxes.mailbox import Mailbox
from workers.inboxes.mailboxes import Mailboxes
from workers.jobs.scheduler import Scheduler
from workers.mail.inbox_health import HealthState, health_of
from workers.ops.counters import Counters, ToolCalls
from workers.ops.health import Health
from workers.ops.inbox_stats import InboxStats, InboxStatsCache, total_volumes
from workers.options import NodeOptions
from workers.webhooks.subscriptions import Webhooks

_VERSION = version("mailpane")


class InboxReport(Struct, kw_only=True):
    """One inbox's state and figures."""

    id: str
    user_id: str
    address: str
    has_server: bool = field(name="is_gmail")
    """False for an import. Nodes of the previous release know it by the other name."""
    state: HealthState
    error: str | None
    lag: float | None
    """Seconds since the inbox was last brought up to date. None for an import."""
    messages: int
    to_fetch: int
    wants_watch: bool
    watch_left: float | None
    """Seconds. None without a live watch."""
    quota_used: int
    quota_limit: int
    outbox: OutboxCount
    webhooks_waiting: int
    bytes: int

    @property
    def is_watch_lapsing(self) -> bool:
        return self.wants_watch and (self.watch_left or 0) < 2 * DAY


class NodeReport(Struct, kw_only=True):
    """One node's figures, in the form that nodes send to each other."""

    node_id: str
    version: str
    at: float
    started_at: float
    components: dict[str, bool]
    disk_free: int
    disk_total: int
    queued_jobs: int
    project_quota: int
    pushes: int
    webhook_attempts: dict[str, int]
    """By outcome."""
    tools: dict[str, ToolCalls]
    volumes: dict[Flow, dict[int, int]]
    """Messages of the last 30 days, by kind and by the Unix time of their UTC midnight."""
    inboxes: list[InboxReport]


@dataclass
class Reporter:
    """Gathers this node's report, and asks the other nodes for theirs."""

    engine: Engine
    mailboxes: Mailboxes
    health: Health
    counters: Counters
    stats: InboxStatsCache
    scheduler: Scheduler
    webhooks: Webhooks
    cluster: Cluster | None
    options: NodeOptions
    clock: Clock

    def of_all_nodes(self) -> tuple[list[NodeReport], list[str]]:
        """The reports, and the ids of the nodes that gave none."""
        others, silent = from_others(self.cluster, "/report", NodeReport)
        return sorted([self.of_this_node(), *others], key=lambda one: one.node_id), sorted(silent)

    def of_this_node(self) -> NodeReport:
        """This blocks. It opens only the files of inboxes that have changed, and few of those."""
        now, mailboxes, options = self.clock(), self.mailboxes.all(), self.options
        components = self.health.components()
        outboxes: dict[str, OutboxCount] = defaultdict(OutboxCount)
        waiting: dict[str, int] = {}
        if components["database"]:
            outboxes = count_actions(self.engine, [mailbox.id for mailbox in mailboxes], now)
            waiting = self.webhooks.store.waiting()
        stats = self.stats.of(mailboxes)
        disk = shutil.disk_usage(options.home)
        return NodeReport(
            node_id=options.node_id,
            version=_VERSION,
            at=now,
            started_at=self.counters.started_at,
            components=components,
            disk_free=disk.free,
            disk_total=disk.total,
            queued_jobs=self.scheduler.queued_jobs,
            project_quota=options.project_quota_units_per_minute,
            pushes=self.counters.pushes,
            webhook_attempts=dict(self.webhooks.sender.outcomes),
            tools=self.counters.tools(),
            volumes=total_volumes(filter(None, stats), now),
            inboxes=[
                _inbox(one, count, outboxes[one.id], waiting.get(one.id, 0), options, now)
                for one, count in zip(mailboxes, stats, strict=True)
            ],
        )


def _inbox(
    mailbox: Mailbox,
    count: InboxStats | None,
    outbox: OutboxCount,
    webhooks: int,
    options: NodeOptions,
    now: float,
) -> InboxReport:
    inbox, provider = mailbox.inbox, mailbox.provider
    has_server, throttle = provider.capabilities.syncs, provider.throttle()
    is_synced = has_server and not mailbox.is_suspended
    progress = count.holdings.progress if count and is_synced else None
    synced_at = provider.polled_at or (progress and progress.synced_at) or inbox.granted_at
    to_fetch = progress.left() if progress else 0
    errors = (task.error for tasks in mailbox.tasks.values() for task in tasks if task.error)
    health = health_of(mailbox, count.holdings if count else None)
    can_watch = is_synced and not inbox.needs_reconnect and options.pubsub_topic
    watch_left = (inbox.watch_expires_at or 0) - now
    return InboxReport(
        id=inbox.id,
        user_id=inbox.user_id,
        address=inbox.address,
        has_server=has_server,
        state=health.state,
        error=health.problem or next(errors, None),
        lag=max(0, now - synced_at) if is_synced and synced_at else None,
        messages=count.messages if count else 0,
        to_fetch=to_fetch,
        wants_watch=bool(can_watch and inbox.watch_wanted),
        watch_left=watch_left if watch_left > 0 else None,
        quota_used=throttle.used,
        quota_limit=throttle.limit,
        outbox=outbox,
        webhooks_waiting=webhooks,
        bytes=count.bytes if count else 0,
    )
