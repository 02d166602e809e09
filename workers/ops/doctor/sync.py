"""Checking that each inbox syncs, by the health that /ops and Settings show."""

from workers.inboxes.mailboxes import Mailboxes
from workers.mail.inbox_health import health_of
from workers.ops.doctor.finding import Finding, inboxes, listing
from workers.ops.inbox_stats import InboxStatsCache


def sync(loaded: Mailboxes, stats: InboxStatsCache) -> Finding:
    """Other checks report grants that have ended, damaged files and lost imports."""
    linked = [one for one in loaded.all() if one.provider.capabilities.syncs]
    troubles = {}
    for mailbox, count in zip(linked, stats.of(linked), strict=True):
        health = health_of(mailbox, count.holdings if count else None)
        if health.state == "failing":
            troubles[mailbox] = health.problem or ""
    if not troubles:
        return Finding("pass", "No inbox's sync is failing.")
    advice = "Mailpane keeps trying, and lists say that mail may be missing."
    return Finding(
        "warn", f"Sync is failing in {inboxes(len(troubles))}.", listing(advice, troubles)
    )
