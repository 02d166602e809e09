"""An inbox's health: the one verdict that pages, tools, metrics and alerts all report."""

from typing import Literal, NamedTuple, get_args

from ingest.provider import Progress
from workers.inboxes.mailbox import Mailbox
from workers.mail.coverage import (
    counted,
    download_wait,
    is_filling,
    is_stale,
    missing_import,
    rate_limit,
    sync_error,
)

HealthState = Literal["unreadable", "needs_reconnect", "failing", "syncing", "ready", "suspended"]
HEALTH_STATES: tuple[HealthState, ...] = get_args(HealthState)
"""The worst comes first."""


class Holdings(NamedTuple):
    """What an inbox's files say of its health. A report keeps this, so as not to reopen them."""

    progress: Progress
    lacks_imported_mail: bool


class InboxHealth(NamedTuple):
    state: HealthState
    problem: str | None = None
    """For a person. An operator reads it too, so it holds no mail content."""


def holdings_of(mailbox: Mailbox) -> Holdings:
    return Holdings(mailbox.provider.progress(), missing_import(mailbox) is not None)


def health_of(mailbox: Mailbox, holdings: Holdings | None) -> InboxHealth:
    """`holdings` is None for an inbox whose files do not open."""
    if holdings is None:
        return InboxHealth("unreadable", "Its files cannot be read, so its mail is left out.")
    if mailbox.is_suspended:
        return InboxHealth("suspended")
    if mailbox.inbox.needs_reconnect:
        refused = f"{mailbox.provider.name} no longer lets Mailpane in."
        cause = "This server's secret key has changed." if mailbox.is_key_lost else refused
        return InboxHealth("needs_reconnect", f"{cause} New mail is not arriving.")
    progress, syncs = holdings.progress, mailbox.provider.capabilities.syncs
    synced = mailbox.provider.polled_at or progress.synced_at
    if mailbox.awaits:
        return InboxHealth("failing", f"It waits for {mailbox.awaits}.")
    if syncs and (problem := _sync_problem(mailbox, progress, synced)):
        return InboxHealth("failing", problem)
    if is_filling(mailbox, progress) or (syncs and is_stale(mailbox, synced)):
        return InboxHealth("syncing", download_wait(mailbox))
    if holdings.lacks_imported_mail:
        return InboxHealth("failing", "Some of its imported mail is missing. Import it again.")
    return InboxHealth("ready")


def _sync_problem(mailbox: Mailbox, progress: Progress, synced: float | None) -> str | None:
    if problem := rate_limit(mailbox) or sync_error(mailbox, synced):
        return problem
    if mailbox.backfill.failures > 1:
        return mailbox.backfill.error
    if progress.stuck and progress.left() <= progress.stuck:
        return f"{counted(progress.stuck)} could not be fetched or read. Retrying goes on."
    return None
