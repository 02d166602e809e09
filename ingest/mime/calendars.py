"""A calendar file as a summary: what, when, where and who.

Only its lines are parsed. Building icalendar's components would expand a stranger's time zone
rules, which can take for ever, and remember those zones for every user of the process.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from icalendar.parser import Contentline
from icalendar.prop import vDuration
from icalendar.timezone.windows_to_olson import WINDOWS_TO_OLSON

from ingest.mime.time_zones import Observance, offset_at

_ENTRIES = {"VEVENT": "Event", "VTODO": "Task", "VJOURNAL": "Note"}
_METHODS = {
    "REQUEST": "Invitation",
    "REPLY": "Reply to an invitation",
    "CANCEL": "Cancellation",
    "COUNTER": "Proposal of a new time",
}
_OBSERVANCES = ("STANDARD", "DAYLIGHT")
_ANSWERS = {"NEEDS-ACTION": "not answered"}
_MOMENT = re.compile(r"\d{8}(?:T\d{6}Z?)?")


class _Line(NamedTuple):
    value: str
    parameters: Any
    zones: dict[str, list[Observance]] | None = None
    """The time zones that its file defines."""


_Entry = dict[str, list[_Line]]


def calendar_text(text: str, *, with_description: bool = True) -> str:
    """Empty if it has no event, task or note."""
    method = zone = ""
    zones: dict[str, list[Observance]] = {}
    nesting: list[str] = []
    entries: list[tuple[str, _Entry]] = []
    for name, line in _lines(text):
        if name == "BEGIN":
            nesting.append(line.value.upper())
            if nesting[-1] in _ENTRIES:
                entries.append((_ENTRIES[nesting[-1]], {}))
            elif nesting[-1] in _OBSERVANCES:
                zones.setdefault(zone, []).append({})
        elif name == "TZID":
            zone = line.value
        elif name == "END":
            del nesting[-1:]
        elif name == "METHOD":
            method = _METHODS.get(line.value.upper(), "")
        elif nesting and nesting[-1] in _ENTRIES:
            if with_description or name != "DESCRIPTION":
                entries[-1][1].setdefault(name, []).append(line._replace(zones=zones))
        elif nesting and nesting[-1] in _OBSERVANCES and zones.get(zone):
            zones[zone][-1][name] = line.value
    if not entries:
        return ""
    return "\n\n".join(filter(None, [method, *(_summary(*entry) for entry in entries)]))


def is_invitation(summary: str) -> bool:
    """Of what `calendar_text` gave."""
    return summary.startswith(_METHODS["REQUEST"])


def _lines(text: str) -> Iterator[tuple[str, _Line]]:
    unfolded = re.sub(r"\r?\n[ \t]", "", text)
    for line in re.findall(r"[^\r\n]+", unfolded):
        with suppress(ValueError):
            name, parameters, value = Contentline(line).parts()
            yield name.upper(), _Line(value.strip(), parameters)


def _summary(kind: str, entry: _Entry) -> str:
    def value(name: str) -> str:
        return entry[name][0].value if name in entry else ""

    def each(name: str) -> list[_Line]:
        return entry.get(name, [])

    facts = {
        kind: value("SUMMARY") or "(no title)",
        "Status": value("STATUS").lower(),
        "When": _when(entry),
        "Due": "; ".join(map(_moment, each("DUE"))),
        "Repeats": value("RRULE"),
        "Except": "; ".join(map(_moment, each("EXDATE"))),
        "Changes the occurrence of": "; ".join(map(_moment, each("RECURRENCE-ID"))),
        "Where": value("LOCATION"),
        "Link": value("URL") or value("CONFERENCE") or value("X-GOOGLE-CONFERENCE"),
        "Organizer": "; ".join(map(_person, each("ORGANIZER"))),
        "Attendees": "; ".join(map(_person, each("ATTENDEE"))),
        "Comment": value("COMMENT"),
        "Description": value("DESCRIPTION"),
    }
    return "\n".join(f"{label}: {fact}" for label, fact in facts.items() if fact)


def _when(entry: _Entry) -> str:
    if "DTSTART" not in entry:
        return ""
    start = entry["DTSTART"][0]
    end = entry["DTEND"][0] if "DTEND" in entry else None
    if len(start.value) == 8:
        days = [_moment(start)]
        with suppress(ValueError, OverflowError):
            # The end of an all-day event is the day after its last.
            last = date.fromisoformat(end.value if end else "") - timedelta(days=1)
            if last > date.fromisoformat(start.value):
                days.append(f"{last:%A} {last}")
        return f"{' to '.join(days)}, all day"
    if end:
        return f"{_moment(start)} to {_moment(end)}"
    with suppress(KeyError, ValueError, OverflowError):
        return f"{_moment(start)} for {vDuration.from_ical(entry['DURATION'][0].value)}"
    return _moment(start)


def _moment(line: _Line) -> str:
    if not _MOMENT.fullmatch(line.value):
        return line.value
    try:
        moment = datetime.fromisoformat(line.value)
    except ValueError:
        return line.value
    day = f"{moment:%A} {moment.date()}"
    if "T" not in line.value:
        return day
    zone = "UTC" if moment.tzinfo else str(line.parameters.get("TZID", "local time"))
    if zone != "UTC":
        offset = offset_at(moment, (line.zones or {}).get(zone, []))
        with suppress(KeyError, ValueError, OSError):
            known = ZoneInfo(WINDOWS_TO_OLSON.get(zone, zone)[:100])
            offset = moment.replace(tzinfo=known).isoformat()[19:]
        zone += f", UTC{offset}" if offset else ""
    return f"{day} {moment:%H:%M} ({zone})"


def _person(line: _Line) -> str:
    address = re.sub(r"(?i)^mailto:", "", line.value)
    name = line.parameters.get("CN", address)
    person = address if name == address else f"{name} <{address}>"
    answer = str(line.parameters.get("PARTSTAT", "")).upper()
    return f"{person} ({_ANSWERS.get(answer, answer.lower())})" if answer else person
