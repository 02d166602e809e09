"""What /insights shows: `get_mail_stats`, drawn."""

from datetime import date
from typing import Any

from api.ops import charts
from api.tool import Caller
from api.tools.read.stats import GetStats, Period, get_mail_stats
from workers.node import Node

SPANS = {7: "7 days", 30: "30 days", 90: "90 days", 365: "Year", 0: "All"}


def context(node: Node, user_id: str, inbox: str, days: int) -> dict[str, Any]:
    stats = get_mail_stats(Caller(node, user_id, "browser"), GetStats(inbox=inbox, days=days))
    points = [
        (_label(one.start, stats.period), one.model_dump(exclude={"start"})) for one in stats.volume
    ]
    return {
        "stats": stats,
        "volume": charts.stacked(points, charts.KINDS),
        "kinds": charts.KINDS,
        "inboxes": [mailbox.inbox for mailbox in node.mailboxes.of(user_id)],
        "inbox": inbox,
        "days": days,
        "spans": SPANS,
        "now": node.clock(),
        "duration": charts.duration,
    }


def _label(start: date, period: Period) -> str:
    if period in ("day", "week"):
        return f"{start.day} {start:%b}"
    return f"{start:%b %Y}" if period == "month" else str(start.year)
