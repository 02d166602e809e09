"""What /ops shows, worked out from the nodes' reports."""

import math
from bisect import bisect_left
from collections import Counter, defaultdict
from datetime import UTC, datetime
from itertools import accumulate
from typing import Any, NamedTuple

from api.ops import charts
from api.ops.charts import duration, latency, size
from api.web.badges import health_badge
from index.clock import DAY, MINUTE
from workers.mail.inbox_health import HEALTH_STATES
from workers.ops.counters import BOUNDS, ToolCalls
from workers.ops.inbox_stats import DAYS
from workers.ops.report import InboxReport, NodeReport

PER_PAGE = 200
LATE_AFTER = 15 * MINUTE


class Row(NamedTuple):
    """An inbox in words. A tone is a CSS class."""

    name: str
    whose: str
    state: str
    tone: str
    error: str | None
    lag: str
    lag_tone: str
    backfill: str
    fetched: int | None
    watch: str
    watch_tone: str
    quota: int | None
    depth: int
    failures: int
    in_doubt: int
    size: str


def context(reports: list[NodeReport], silent: list[str], find: str, number: int) -> dict[str, Any]:
    now = max(report.at for report in reports)
    held = [(report.node_id, one) for report in reports for one in report.inboxes]
    inboxes = [one for _, one in held]
    wanted = find.casefold()
    found = [
        (node, one)
        for node, one in held
        if not wanted or wanted in f"{one.address} {one.user_id} {one.id} {node}".casefold()
    ]
    found.sort(key=lambda pair: _urgency(pair[1]))
    pages = max(1, math.ceil(len(found) / PER_PAGE))
    number = min(number, pages)
    shown = found[(number - 1) * PER_PAGE : number * PER_PAGE]
    is_cluster = len(reports) + len(silent) > 1
    lags = [one.lag for one in inboxes if one.lag is not None and one.state != "needs_reconnect"]
    return {
        "now": now,
        "reports": reports,
        "silent": silent,
        "inboxes": len(inboxes),
        "users": len({one.user_id for one in inboxes}),
        "troubled": sum(map(_is_troubled, inboxes)),
        "messages": sum(one.messages for one in inboxes),
        "to_fetch": sum(one.to_fetch for one in inboxes),
        "bytes": sum(one.bytes for one in inboxes),
        "lag": max(lags, default=None),
        "is_late": max(lags, default=0) > LATE_AFTER,
        "depth": sum(one.outbox.depth for one in inboxes),
        "failures": sum(one.outbox.failures for one in inboxes),
        "in_doubt": sum(one.outbox.in_doubt for one in inboxes),
        "volume": _volume(reports, now),
        **_tools(reports),
        "rows": [_row(one, node if is_cluster else "") for node, one in shown],
        "found": len(found),
        "find": find,
        "number": number,
        "pages": pages,
        "kinds": charts.KINDS,
        "duration": duration,
        "size": size,
    }


def _is_troubled(inbox: InboxReport) -> bool:
    return inbox.state != "suspended" and bool(
        inbox.state not in ("ready", "syncing")
        or inbox.error
        or (inbox.lag or 0) > LATE_AFTER
        or inbox.is_watch_lapsing
        or inbox.outbox.failures
        or inbox.outbox.in_doubt
    )


def _urgency(inbox: InboxReport) -> tuple[bool, int, str, str]:
    return not _is_troubled(inbox), HEALTH_STATES.index(inbox.state), inbox.user_id, inbox.address


def _row(inbox: InboxReport, node: str) -> Row:
    state, tone = health_badge(inbox.state, not inbox.has_server)
    user = "" if inbox.user_id == inbox.address else inbox.user_id
    total = inbox.messages + inbox.to_fetch
    watch = "None" if inbox.wants_watch else "Polled" if inbox.has_server else "–"
    watch = "–" if inbox.state == "suspended" else watch
    return Row(
        name=inbox.address or "An import",
        whose=" · ".join(filter(None, (user, inbox.id, node))),
        state=state,
        tone=tone,
        error=inbox.error,
        lag="–" if inbox.lag is None else duration(inbox.lag),
        lag_tone="bad" if (inbox.lag or 0) > LATE_AFTER else "",
        backfill=f"{inbox.messages:,} of {total:,}" if inbox.to_fetch else f"All {total:,}",
        fetched=100 * inbox.messages // total if inbox.to_fetch else None,
        watch=duration(inbox.watch_left) if inbox.watch_left else watch,
        watch_tone="bad" if inbox.is_watch_lapsing else "",
        quota=round(100 * inbox.quota_used / inbox.quota_limit) if inbox.quota_limit else None,
        depth=inbox.outbox.depth,
        failures=inbox.outbox.failures,
        in_doubt=inbox.outbox.in_doubt,
        size=size(inbox.bytes),
    )


def _volume(reports: list[NodeReport], now: float) -> charts.Chart:
    today = int(now // DAY * DAY)
    days: dict[int, Counter[str]] = {today - ago * DAY: Counter() for ago in range(DAYS)[::-1]}
    for report in reports:
        for flow, counts in report.volumes.items():
            for day in counts.keys() & days.keys():
                days[day][flow] += counts[day]
    dated = ((datetime.fromtimestamp(day, UTC), counts) for day, counts in days.items())
    return charts.stacked([(f"{at.day} {at:%b}", counts) for at, counts in dated], charts.KINDS)


def _tools(reports: list[NodeReport]) -> dict[str, Any]:
    by_tool = defaultdict(list)
    for report in reports:
        for name, calls in report.tools.items():
            by_tool[name].append(calls)
    every = _buckets([calls for some in by_tool.values() for calls in some])
    ends = [*(f"≤ {latency(bound)}" for bound in BOUNDS), f"> {latency(BOUNDS[-1])}"]

    def percentile(buckets: list[int], share: float) -> str:
        return ends[bisect_left(list(accumulate(buckets)), share * sum(buckets))]

    tools: list[dict[str, Any]] = [
        {
            "name": name,
            "calls": sum(buckets := _buckets(some)),
            "mean": latency(sum(calls.seconds for calls in some) / sum(buckets)),
            "p99": percentile(buckets, 0.99),
            "failed": sum(calls.failed for calls in some),
        }
        for name, some in sorted(by_tool.items())
    ]
    points = [(end, {"calls": count}) for end, count in zip(ends, every, strict=True)]
    return {
        "latency": charts.stacked(points, {"calls": "Calls"}),
        "median": percentile(every, 0.5),
        "p99": percentile(every, 0.99),
        "tools": sorted(tools, key=lambda tool: tool["calls"], reverse=True),
    }


def _buckets(some: list[ToolCalls]) -> list[int]:
    return [sum(calls.buckets[place] for calls in some) for place in range(len(BOUNDS) + 1)]
