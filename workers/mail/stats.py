"""Figures about a user's own mail."""

import math
from bisect import bisect_right
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from statistics import median
from typing import Literal

from index.clock import DAY, HOUR, MINUTE, Clock
from index.records import Tier
from index.results import FLOWS, Flow, Sender
from index.state.profiles import Profiles
from workers.inboxes.mailbox import Mailbox
from workers.inboxes.mailboxes import Mailboxes
from workers.mail.coverage import Coverage, coverage_of
from workers.mail.times import zone_of

Period = Literal["day", "week", "month", "year"]

_REPLY_BANDS = {
    "Under 1 hour": HOUR,
    "1 to 4 hours": 4 * HOUR,
    "4 to 24 hours": DAY,
    "1 to 3 days": 3 * DAY,
    "Over 3 days": math.inf,
}
_OWED_BANDS = {
    "Under 1 day": DAY,
    "1 to 3 days": 3 * DAY,
    "3 to 7 days": 7 * DAY,
    "7 to 30 days": 30 * DAY,
    "Over 30 days": math.inf,
}
_SLOT = 15 * MINUTE
"""Every zone's midnight falls on a multiple of this."""


@dataclass(frozen=True)
class Durations:
    seconds: list[float]
    """The shortest first."""
    bands: dict[str, int]

    @property
    def median(self) -> int | None:
        return round(median(self.seconds)) if self.seconds else None

    @property
    def p90(self) -> int | None:
        return round(self.seconds[math.ceil(0.9 * len(self.seconds)) - 1]) if self.seconds else None


@dataclass(frozen=True)
class Figures:
    since: date
    until: date
    zone: tzinfo
    period: Period
    volume: dict[date, dict[Flow, int]]
    """By the first day of each period."""
    senders: list[Sender]
    """The busiest first."""
    oldest_owed_at: float | None
    owed_for: Durations
    replied_after: Durations
    coverage: Coverage


@dataclass(frozen=True)
class Stats:
    """Adds up the figures of a user's inboxes."""

    mailboxes: Mailboxes
    profiles: Profiles
    clock: Clock

    def of(self, user_id: str, inbox: str | None, days: int, time_zone: str | None) -> Figures:
        """For whole days up to today. 0 days is all the mail that is held."""
        now, zone = self.clock(), zone_of(self.profiles.of(user_id), time_zone) or UTC
        today = datetime.fromtimestamp(now, zone).date()
        first = today - timedelta(max(0, days - 1))
        # Mail whose date is unknown stands at 0, and would stretch every chart back to 1970.
        start, end = _midnight(first, zone) if days else DAY, _midnight(today + timedelta(1), zone)
        coverage = coverage_of(self.mailboxes.of(user_id, inbox), Tier.BEYOND, since=start)
        tables = [mailbox.index.statistics for mailbox in coverage.readable()]
        by_day: Counter[tuple[date, Flow]] = Counter()
        for table in tables:
            for (at, flow), count in table.volumes(start, _SLOT).items():
                if at < end:
                    by_day[datetime.fromtimestamp(at, zone).date(), flow] += count
        first = min([first, *(day for day, _ in by_day)])
        owed = [at for table in tables for at in table.owed_since()]
        return Figures(
            first,
            today,
            zone,
            *_volume(by_day, first, today),
            _senders(coverage.opened, start, end),
            min(owed, default=None),
            _durations([now - at for at in owed], _OWED_BANDS),
            _durations([s for one in tables for s in one.reply_times(start, end)], _REPLY_BANDS),
            coverage,
        )


def _midnight(day: date, zone: tzinfo) -> float:
    return datetime.combine(day, time(), zone).timestamp()


def _volume(
    by_day: Counter[tuple[date, Flow]], first: date, last: date
) -> tuple[Period, dict[date, dict[Flow, int]]]:
    """In periods long enough that there are at most about a hundred."""
    days = (last - first).days + 1
    period: Period = (
        "day" if days <= 92 else "week" if days <= 550 else "month" if days <= 2500 else "year"
    )

    def beginning(day: date) -> date:
        if period == "week":
            day -= timedelta(day.weekday())
        elif period != "day":
            day = day.replace(month=1 if period == "year" else day.month, day=1)
        return max(day, first)

    periods = {beginning(first + timedelta(n)): dict.fromkeys(FLOWS, 0) for n in range(days)}
    for (day, flow), count in by_day.items():
        periods[beginning(day)][flow] += count
    return period, periods


def _senders(mailboxes: list[Mailbox], start: float, end: float) -> list[Sender]:
    merged: dict[str, Sender] = {}
    for mailbox in mailboxes:
        for one in mailbox.index.statistics.senders(start, end):
            if old := merged.get(one.address):
                one = old._replace(
                    messages=old.messages + one.messages, unread=old.unread + one.unread
                )
            merged[one.address] = one
    return sorted(merged.values(), key=lambda one: (-one.messages, one.address))


def _durations(seconds: list[float], ends: dict[str, float]) -> Durations:
    bounds = list(ends.values())
    counts = Counter(bisect_right(bounds, value) for value in seconds)
    return Durations(sorted(seconds), {label: counts[at] for at, label in enumerate(ends)})
