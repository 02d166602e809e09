"""Time zones and times, as people type them."""

import re
from datetime import UTC, datetime, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from dateutil import parser

from index.clock import DAY
from index.errors import Invalid
from index.triage.profile import Profile

_FORM = "Write it as 2026-03-25 or 2026-03-25T09:30:00Z."
_YEAR_FIRST = re.compile(r"(?<![\d:+-])\d{4}(?:[./ -]\d\d?[./ -]\d|\d{4})")
_SHORT_YEAR = re.compile(r"\b\d\d[/-]\d\d?[/-]\d\d?\b")
# Two times in a row are mostly an offset that lost its plus sign in a URL. The parser would
# silently keep the second one.
_TWO_TIMES = re.compile(r"\d:\d\d[\d:.]* \d\d?:\d\d")
# Two defaults that share no field show whether the text left out its year, month or day.
_DEFAULTS = (datetime(2004, 1, 1), datetime(2008, 3, 2))  # noqa: DTZ001


@cache
def _zone_names() -> dict[str, str]:
    return {name.lower(): name for name in available_timezones() - {"localtime"}}


def zone_names() -> list[str]:
    return sorted(_zone_names().values())


def zone_named(typed: str) -> ZoneInfo:
    name = _zone_names().get("_".join(typed.lower().split()))
    if name is None:
        raise Invalid(
            f"There is no time zone {typed[:60]!r}. Give an IANA name, such as Europe/Berlin, "
            "America/New_York or UTC."
        )
    return ZoneInfo(name)


def zone_of(profile: Profile, typed: str | None = None) -> ZoneInfo | None:
    """The zone that was given, else the profile's."""
    name = typed or profile.time_zone
    return zone_named(name) if name else None


def time_typed(typed: str, field: str, zone: tzinfo | None) -> float:
    """In Unix seconds. A time with no offset is in `zone`; with no zone either, it is refused."""
    text = " ".join(typed.upper().split())
    fault = f"`{field}` is not a date or time that can be read: {typed[:60]!r}. {_FORM}"
    if len(text) > 60 or _TWO_TIMES.search(text):
        raise Invalid(fault)
    try:
        # The parser would read "GMT+2" the POSIX way, as two hours behind.
        text = re.sub(r"\s?(?:GMT|UTC)(?=[+-])", " ", text)
        first, second = (parser.parse(text, default=one, tzinfos=_offset) for one in _DEFAULTS)
        if first != second:
            raise Invalid(fault)
        if _has_another_reading(text, first):
            raise Invalid(f"In `{field}`, {text} could be more than one date. {_FORM}")
        if first.tzinfo is None and zone is None:
            raise Invalid(
                f"`{field}` has no time zone. End it in Z or an offset such as +02:00.",
                hint="Or set timeZone with update_triage_profile.",
            )
        return first.replace(tzinfo=first.tzinfo or zone).astimezone(UTC).timestamp()
    except (ValueError, ArithmeticError):
        raise Invalid(fault) from None


def reminder_time(typed: str, field: str, zone: tzinfo | None, after: float) -> float:
    if not after < (at := time_typed(typed, field, zone or UTC)) < after + 10 * 365 * DAY:
        raise Invalid(f"`{field}` must be in the future, by at most ten years.")
    return at


def since_typed(typed: str | None, zone: tzinfo | None) -> float | None:
    return time_typed(typed, "since", zone or UTC) if typed else None


def moment(seconds: float) -> datetime:
    """A Unix time as results give it: in UTC, to the second."""
    return datetime.fromtimestamp(int(seconds), UTC)


def moment_or_none(seconds: float | None) -> datetime | None:
    return None if seconds is None else moment(seconds)


def written_time(seconds: float, zone: tzinfo | None) -> str:
    """For a person: "3 Mar 2026, 14:05 CET". Without a zone it is in UTC."""
    at = datetime.fromtimestamp(seconds, zone or UTC)
    return f"{at.day} {at:%b %Y, %H:%M} {zone_abbreviation(at)}"


def zone_abbreviation(at: datetime) -> str:
    """Many zones have none, and give only an offset. Theirs is written as "UTC+04"."""
    return re.sub(r"^(?=[+-])", "UTC", f"{at:%Z}")


def _has_another_reading(text: str, usual: datetime) -> bool:
    if _YEAR_FIRST.search(text):
        return False
    readings = [parser.parse(text, tzinfos=_offset, dayfirst=True)]
    if _SHORT_YEAR.search(text):
        readings.append(parser.parse(text, tzinfos=_offset, yearfirst=True))
    return any(reading != usual for reading in readings)


def _offset(name: str | None, seconds: int | None) -> int | None:
    if name and seconds is None:
        raise ValueError("An abbreviation such as CST stands for several zones.")
    return seconds
