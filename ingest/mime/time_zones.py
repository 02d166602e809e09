"""The offset of a time zone that a calendar file defines for itself (RFC 5545, 3.6.5).

Only yearly rules are followed, and directly, since expanding a stranger's rule can take for ever.
"""

import re
from contextlib import suppress
from datetime import datetime

from dateutil.relativedelta import relativedelta, weekday

Observance = dict[str, str]
"""The properties of a STANDARD or DAYLIGHT component."""

_MOST_OBSERVANCES = 20
_DAYS = ("MO", "TU", "WE", "TH", "FR", "SA", "SU")
_OFFSET = re.compile(r"([+-]\d\d)(\d\d)")


def offset_at(local: datetime, observances: list[Observance]) -> str:
    """Such as "-04:00". Empty if the file does not tell."""
    began = []
    for one in observances[-_MOST_OBSERVANCES:]:
        for year in (local.year - 1, local.year):
            with suppress(KeyError, ValueError, OverflowError, TypeError):
                if (onset := _onset(one, year)) <= local:
                    began.append((onset, one["TZOFFSETTO"]))
    offset = _OFFSET.match(max(began)[1]) if began else None
    return f"{offset[1]}:{offset[2]}" if offset else ""


def _onset(observance: Observance, year: int) -> datetime:
    """When it begins in this year, or else when it began last."""
    first = datetime.fromisoformat(observance["DTSTART"][:15])
    rule = dict(re.findall(r"(\w+)=([^;]+)", observance.get("RRULE", "").upper()))
    year = min(year, int(rule.get("UNTIL", "9999")[:4]))
    if rule.get("FREQ") != "YEARLY" or year < first.year:
        return first
    onset = first + relativedelta(year=year, month=int(rule.get("BYMONTH", first.month)))
    if "BYDAY" not in rule:
        return onset
    nth = int(rule["BYDAY"][:-2] or rule.get("BYSETPOS", 1))
    day = 31 if nth < 0 else int(rule.get("BYMONTHDAY", "1").split(",")[0])
    return onset + relativedelta(day=day, weekday=weekday(_DAYS.index(rule["BYDAY"][-2:]), nth))
