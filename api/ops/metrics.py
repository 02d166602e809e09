"""Nodes' reports in Prometheus's format.

No series names an inbox or a user: at a million inboxes that would swamp Prometheus. /ops does.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import accumulate

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.metrics_core import Metric
from prometheus_client.registry import Collector

from index.results import FLOWS
from workers.mail.inbox_health import HEALTH_STATES
from workers.ops.counters import BOUNDS
from workers.ops.report import InboxReport, NodeReport

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

_OfNode = Callable[[NodeReport], float]
_ByLabel = Callable[[NodeReport], Mapping[str, float]]


def _sum(figure: Callable[[InboxReport], float]) -> _OfNode:
    return lambda report: sum(map(figure, report.inboxes))


def _longest_lag(report: NodeReport) -> float:
    # Only the user can end the lag of an inbox that needs reconnecting.
    lags = (one.lag or 0 for one in report.inboxes if one.state != "needs_reconnect")
    return max(lags, default=0)


def _oldest_change(report: NodeReport) -> float:
    stopped = ("needs_reconnect", "suspended")
    times = (one.outbox.oldest_at for one in report.inboxes if one.state not in stopped)
    return max(0, report.at - min(filter(None, times), default=report.at))


def _states(report: NodeReport) -> dict[str, float]:
    counts = Counter(one.state for one in report.inboxes)
    return {state: counts[state] for state in HEALTH_STATES}


# A name that ends in _total is a counter.
_PLAIN: dict[str, tuple[str, _OfNode]] = {
    "start_time_seconds": ("When the node started.", lambda r: r.started_at),
    "disk_free_bytes": ("Free space under the data folder.", lambda r: r.disk_free),
    "disk_size_bytes": ("The size of that file system.", lambda r: r.disk_total),
    "queued_jobs": ("Jobs that wait or run.", lambda r: r.queued_jobs),
    "pushes_total": ("Notifications from Gmail.", lambda r: r.pushes),
    "messages": ("Messages held.", _sum(lambda one: one.messages)),
    "index_bytes": ("The size of the inboxes' files.", _sum(lambda one: one.bytes)),
    "backfill_messages": ("Messages still to fetch.", _sum(lambda one: one.to_fetch)),
    "sync_lag_seconds": ("The longest time since an inbox was synced.", _longest_lag),
    "watches": ("Live watches.", _sum(lambda one: one.watch_left is not None)),
    "watches_lapsing": (
        "Wanted watches that are missing, or end within two days.",
        _sum(lambda one: one.is_watch_lapsing),
    ),
    "quota_units": ("Gmail quota spent in the last minute.", _sum(lambda one: one.quota_used)),
    "project_quota_units": ("What all nodes may spend in a minute.", lambda r: r.project_quota),
    "outbox_depth": ("Changes on their way to Gmail.", _sum(lambda one: one.outbox.depth)),
    "outbox_oldest_seconds": ("How long the oldest of them has waited.", _oldest_change),
    "outbox_failures": (
        "Changes that failed in the last day.",
        _sum(lambda one: one.outbox.failures),
    ),
    "sends_in_doubt": ("Sends whose answer was lost.", _sum(lambda one: one.outbox.in_doubt)),
    "webhooks_waiting": ("Deliveries not yet made.", _sum(lambda one: one.webhooks_waiting)),
}
_LABELLED: dict[str, tuple[str, str, _ByLabel]] = {
    "build_info": ("The version that runs.", "version", lambda r: {r.version: 1}),
    "component_up": ("1 if it works.", "component", lambda r: r.components),
    "inboxes": ("Inboxes held.", "state", _states),
    "recent_messages": (
        "Messages of the last 30 days.",
        "kind",
        lambda r: {flow: sum(r.volumes.get(flow, {}).values()) for flow in FLOWS},
    ),
    "webhook_attempts_total": ("Posts to receivers.", "outcome", lambda r: r.webhook_attempts),
    "tool_refusals_total": (
        "Calls answered with a 4xx.",
        "tool",
        lambda r: {name: calls.refused for name, calls in r.tools.items()},
    ),
    "tool_failures_total": (
        "Calls answered with a 5xx.",
        "tool",
        lambda r: {name: calls.failed for name, calls in r.tools.items()},
    ),
}


class _Reports(Collector):
    def __init__(self, reports: list[NodeReport], silent: list[str]) -> None:
        self._reports = reports
        self._silent = silent

    def collect(self) -> Iterator[Metric]:
        reports = self._reports
        up = [*(([r.node_id], 1) for r in reports), *(([node], 0) for node in self._silent)]
        yield _family("node_up", "1 if the node answered.", [], up)
        for name, (text, figure) in _PLAIN.items():
            yield _family(name, text, [], (([r.node_id], figure(r)) for r in reports))
        for name, (text, label, figures) in _LABELLED.items():
            samples = (([r.node_id, k], v) for r in reports for k, v in figures(r).items())
            yield _family(name, text, [label], samples)
        latency = HistogramMetricFamily(
            "mailpane_tool_seconds", "Time spent running a tool.", labels=["node", "tool"]
        )
        ends = [*map(str, BOUNDS), "+Inf"]
        for report in reports:
            for name, calls in report.tools.items():
                buckets = list(zip(ends, accumulate(calls.buckets), strict=True))
                latency.add_metric([report.node_id, name], buckets, calls.seconds)
        yield latency


def _family(
    name: str, text: str, labels: list[str], samples: Iterable[tuple[list[str], float]]
) -> Metric:
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    family = kind(f"mailpane_{name}", text, labels=["node", *labels])
    for values, value in samples:
        family.add_metric(values, value)
    return family


def exposition(reports: list[NodeReport], silent: list[str]) -> bytes:
    return generate_latest(_Reports(reports, silent))
