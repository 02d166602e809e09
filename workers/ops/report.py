"""A node's figures as plain data, with no mail content. /ops and /metrics are drawn from these."""

import shutil
from collections import defaultdict
from importlib.metadata import version
from typing import TYPE_CHECKING, Literal, get_args

from msgspec import Struct

from index.clock import DAY
from index.query.statistics import Flow
from index.state.outbox_counts import OutboxCount, count_actions
from workers.accounts.mailbox import Mailbox
from workers.mail.coverage import download_wait, rate_limit
from workers.ops import health
from workers.ops.census import Count, total_volumes
from workers.ops.meters import ToolCalls

if TYPE_CHECKING:
    from workers.node import Node

InboxState = Literal["unreadable", "needs_reconnect", "failing", "syncing", "ready", "suspended"]
INBOX_STATES: tuple[InboxState, ...] = get_args(InboxState)
"""The worst comes first."""

_VERSION = version("mailpane")


class InboxReport(Struct, kw_only=True):
    id: str
    user_id: str
    address: str
    is_gmail: bool
    state: InboxState
    error: str | None
    lag: float | None
    """Seconds since Gmail's history was last read to its end. None for an import."""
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


def report_of(node: "Node") -> NodeReport:
    """This blocks. It opens the files of an inbox only if they have changed, and of few at most."""
    now, mailboxes = node.clock(), node.mailboxes.all()
    components = health.components(node)
    outboxes: dict[str, OutboxCount] = defaultdict(OutboxCount)
    waiting: dict[str, int] = {}
    if components["database"]:
        outboxes = count_actions(node.engine, [mailbox.id for mailbox in mailboxes], now)
        waiting = node.webhooks.store.waiting()
    counts = node.census.of(mailboxes)
    disk = shutil.disk_usage(node.options.home)
    return NodeReport(
        node_id=node.options.node_id,
        version=_VERSION,
        at=now,
        started_at=node.meters.started_at,
        components=components,
        disk_free=disk.free,
        disk_total=disk.total,
        queued_jobs=node.queued_jobs,
        project_quota=node.options.project_quota_units_per_minute,
        pushes=node.meters.pushes,
        webhook_attempts=dict(node.webhooks.courier.outcomes),
        tools=node.meters.tools(),
        volumes=total_volumes(filter(None, counts), now),
        inboxes=[
            _inbox(mailbox, count, outboxes[mailbox.id], waiting.get(mailbox.id, 0), now)
            for mailbox, count in zip(mailboxes, counts, strict=True)
        ],
    )


def _inbox(
    mailbox: Mailbox, count: Count | None, outbox: OutboxCount, webhooks: int, now: float
) -> InboxReport:
    inbox, is_gmail = mailbox.inbox, mailbox.is_gmail
    is_synced = is_gmail and not mailbox.is_suspended
    progress = count.progress if count and is_synced else None
    synced_at = mailbox.polled_at or (progress and progress.state.synced_at) or inbox.granted_at
    to_fetch = progress.left() if progress else 0
    errors = (duty.error for duties in mailbox.duties.values() for duty in duties if duty.error)
    error = rate_limit(mailbox) or next(errors, None) or download_wait(mailbox)
    state: InboxState = "ready"
    if count is None:
        state = "unreadable"
    elif mailbox.is_suspended:
        state = "suspended"
    elif inbox.needs_reconnect:
        state = "needs_reconnect"
    elif mailbox.awaits or (is_gmail and mailbox.history.failures > 1) or rate_limit(mailbox):
        state = "failing"
    elif mailbox.imports_running or (
        progress and (progress.is_listing or to_fetch > progress.stuck)
    ):
        state = "syncing"
    can_watch = is_synced and not inbox.needs_reconnect and mailbox.services.options.pubsub_topic
    watch_left = (inbox.watch_expires_at or 0) - now
    return InboxReport(
        id=inbox.id,
        user_id=inbox.user_id,
        address=inbox.address,
        is_gmail=is_gmail,
        state=state,
        error=f"It waits for {mailbox.awaits}." if mailbox.awaits else error,
        lag=max(0, now - synced_at) if is_synced and synced_at else None,
        messages=count.messages if count else 0,
        to_fetch=to_fetch,
        wants_watch=bool(can_watch and inbox.watch_wanted),
        watch_left=watch_left if watch_left > 0 else None,
        quota_used=mailbox.quota.used(),
        quota_limit=mailbox.quota.units_per_minute,
        outbox=outbox,
        webhooks_waiting=webhooks,
        bytes=count.bytes if count else 0,
    )
