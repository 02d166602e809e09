"""The eight filters, as conditions on the `messages` table."""

import math
from collections.abc import Mapping
from datetime import datetime, time
from typing import Literal, NamedTuple, get_args
from zoneinfo import ZoneInfo

from index.clock import DAY, MINUTE
from index.labels import UNREAD, pack
from index.records import Flag
from index.sort_key import key_at
from index.triage.profile import Profile

Filter = Literal["needs", "reply", "vip", "newsletters", "today", "since", "waiting", "all"]
FILTERS: tuple[Filter, ...] = get_args(Filter)

WAITING_LIMIT_DAYS = 30
_SHOW_WOKEN: tuple[Filter, ...] = ("needs", "today", "since", "all")


class Condition(NamedTuple):
    """Rows with `flag` and a key in [start, end), without faded ones below `faded_before`."""

    flag: int
    start: int = 0
    end: int | None = None
    faded_before: int = 0
    woken: tuple[tuple[int, int], ...] = ()
    """Inbox mail that counts as new at any age: its key, and the key of the time when it woke."""

    def before(self, key: int) -> "Condition":
        """The part below a key, without the later bounds that move with the clock."""
        end = key if self.end is None else min(self.end, key)
        woken = tuple(one for one in self.woken if one[0] < key)
        return Condition(self.flag, min(self.start, key), end, min(self.faded_before, key), woken)

    @property
    def sql(self) -> str:
        # Only mail that awaits an answer is listed from outside the inbox.
        flags = self.flag if self.flag == Flag.WAITING else self.flag | Flag.IN_INBOX
        tests = [f"flags & {flags} = {flags}"]
        if self.start:
            tests.append(f"key >= {self.start}")
        if self.end is not None:
            tests.append(f"key < {self.end}")
        if self.faded_before:
            tests.append(f"(key >= {self.faded_before} OR flags & {Flag.FADES} = 0)")
        usual = " AND ".join(tests)
        return f"({usual} OR {self.woken_sql})" if self.woken else usual

    @property
    def woken_sql(self) -> str:
        keys = ", ".join(str(key) for key, _ in self.woken)
        unread = f" AND contains(labels, '{pack([UNREAD])}')" if self.flag == Flag.NEEDS else ""
        return f"key IN ({keys}) AND flags & {Flag.IN_INBOX} > 0{unread}"


def to_the_minute(now: float) -> float:
    """Filters and scores see the clock in whole minutes, so that pages agree with each other."""
    return math.ceil(now / MINUTE) * MINUTE


def conditions(
    now: float,
    profile: Profile,
    *,
    since: float | None = None,
    zone: ZoneInfo | None = None,
    triaged_at: float | None = None,
    woken: Mapping[int, float] | None = None,
) -> dict[Filter, Condition]:
    """`woken` has the time at which each snoozed message came back, by its key."""
    minute = to_the_minute(now)
    today = minute - DAY
    if zone:
        today = datetime.combine(datetime.fromtimestamp(now, zone), time(), zone).timestamp()
    earliest = key_at(since or 0)

    def starting(seconds: float) -> int:
        return max(earliest, key_at(seconds))

    attention = profile.attention_days
    found: dict[Filter, Condition] = {
        "needs": Condition(
            Flag.NEEDS, earliest, faded_before=key_at(minute - attention * DAY) if attention else 0
        ),
        "reply": Condition(Flag.OWED, earliest),
        "vip": Condition(Flag.VIP, earliest),
        "newsletters": Condition(Flag.NEWSLETTER, earliest),
        "today": Condition(Flag.IN_INBOX, starting(today)),
        "since": Condition(
            Flag.IN_INBOX, earliest if since is not None else key_at(triaged_at or minute - DAY)
        ),
        "waiting": Condition(
            Flag.WAITING,
            starting(minute - WAITING_LIMIT_DAYS * DAY),
            key_at(minute - profile.waiting_days * DAY) + 1,
        ),
        "all": Condition(Flag.IN_INBOX, earliest),
    }
    wakes = [(key, key_at(at)) for key, at in sorted((woken or {}).items())]
    for name in _SHOW_WOKEN if wakes else ():
        its = tuple(wake for wake in wakes if wake[1] >= found[name].start)
        found[name] = found[name]._replace(woken=its)
    return found
