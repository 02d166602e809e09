"""The geometry of a column chart, and figures in words. templates/charts.html draws them.

Places are percentages, so that a chart fills any width while its text keeps its size.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from index.clock import DAY, HOUR, MINUTE

KINDS = {"person": "People", "newsletter": "Newsletters", "automated": "Automated", "sent": "Sent"}
_LABELS = 5


class Bar(NamedTuple):
    series: str
    top: float
    height: float


class Column(NamedTuple):
    left: float
    label: str
    """Empty where there is no room."""
    title: str
    bars: list[Bar]


class Chart(NamedTuple):
    width: float
    """Of a column, with its gap."""
    columns: list[Column]
    ticks: list[tuple[float, str]]
    totals: dict[str, int]


def stacked(points: Sequence[tuple[str, Mapping[str, int]]], names: Mapping[str, str]) -> Chart:
    """A column for each (label, count by series). `names` words the series, lowest first."""
    highest = max(sum(counts.values()) for _, counts in points)
    step = _round_step(highest / 4)
    top = step * max(1, math.ceil(highest / step))
    width, every = 100 / len(points), math.ceil(len(points) / _LABELS)
    columns = []
    for place, (label, counts) in enumerate(points):
        bars, below = [], 0
        for series in names:
            if count := counts.get(series, 0):
                below += count
                bars.append(
                    Bar(series, round(100 - 100 * below / top, 2), round(100 * count / top, 2))
                )
        title = ", ".join(f"{names[bar.series]} {counts[bar.series]:,}" for bar in bars)
        shown = label if place % every == every // 2 else ""
        columns.append(Column(place * width, shown, f"{label}: {title or 'none'}", bars))
    ticks = [(100 - 100 * at / top, short(at)) for at in range(0, top + 1, step)]
    totals = {series: sum(counts.get(series, 0) for _, counts in points) for series in names}
    return Chart(width, columns, ticks, totals)


def _round_step(least: float) -> int:
    power: int = 10 ** int(math.log10(max(1, least)))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)


def short(count: int) -> str:
    if count >= 1_000_000:
        return f"{count / 1e6:g}M"
    return f"{count / 1000:g}k" if count >= 1000 else str(count)


def duration(seconds: float) -> str:
    if seconds >= 2 * DAY:
        return f"{seconds / DAY:,.0f} days"
    if seconds >= 90 * MINUTE:
        return f"{seconds / HOUR:.0f} h"
    return f"{seconds / MINUTE:.0f} min" if seconds >= 90 else f"{seconds:.0f} s"


def latency(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.3g} s"
    return f"{seconds * 1000:.0f} ms" if seconds >= 0.01 else f"{seconds * 1000:.2g} ms"


def size(count: float) -> str:
    for unit in ("kB", "MB", "GB"):
        count /= 1000
        if count < 999.5:
            return f"{count:.1f} {unit}" if count < 10 else f"{count:.0f} {unit}"
    return f"{count / 1000:.1f} TB"
