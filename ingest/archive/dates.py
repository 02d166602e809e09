"""Dates as mail and mbox separators spell them."""

import re
import time
from datetime import UTC, datetime
from email.utils import mktime_tz, parsedate_tz
from itertools import islice
from statistics import median_high

_YEAR_2100 = 4_102_444_800
_YEAR_1981_MS = 347_155_200_000
"""A clock that has lost its time starts again at 1970 or 1980."""
_DAY_MS = 86_400_000
_RECEIVED = re.compile(rb"^received:[^\n]*(?>\n[ \t][^\n]*)*+", re.I | re.M)
_ZONE = re.compile(
    r"(?<=\d:\d\d) *(?:(?:GMT|UTC?)? *([+-])(\d\d?)(?::?(\d\d))?|([A-Z]{3,4}))(?![\w:]| *[+-]\d)"
)
_PLAIN_ZONE = re.compile(r" (?:[+-]\d{4}|GMT|UTC?|[ECMP][SD]T)\b|\dZ|[+-]\d\d:\d\d")
# Beyond those of RFC 5322. Names that several zones share, such as IST, are left out.
_ZONE_HOURS = {
    name: hours
    for hours, names in {
        0: "WET",
        1: "BST CET MET MEZ WEST",
        2: "CEST EET MEST MESZ SAST",
        3: "EEST MSK",
        8: "AWST HKT SGT",
        9: "JST KST",
        10: "AEST",
        11: "AEDT",
        12: "NZST",
        13: "NZDT",
    }.items()
    for name in names.split()
}


def arrival_ms(head: bytes, date: str, written: int | None, separator: bytes) -> int:
    """The Date header's time, `written`, unless the servers that passed the mail on disagree."""
    lines = _RECEIVED.findall(head)[:20]
    stamps = filter(None, (date_ms(line.rpartition(b";")[2].decode("latin-1")) for line in lines))
    received = list(islice(stamps, 1))
    is_zoned = bool(_PLAIN_ZONE.search(date) or _PLAIN_ZONE.search(_with_plain_zone(date[:200])))
    if written and is_zoned and received and abs(written - received[0]) < _DAY_MS:
        return written
    if received := [*received, *stamps]:
        # The first server may share the sender's wrong clock, and the last be a later migration.
        usual = median_high(received)
        return written if written and is_zoned and abs(written - usual) < _DAY_MS else usual
    if written and _YEAR_1981_MS < written < time.time() * 1000 + _DAY_MS:
        return written
    return separator_ms(separator) or written or 0


def _with_plain_zone(text: str) -> str:
    def plain(zone: re.Match[str]) -> str:
        if zone[1]:
            return f" {zone[1]}{zone[2]:0>2}{zone[3] or '00'}"
        return f" +{_ZONE_HOURS[zone[4]]:02}00" if zone[4] in _ZONE_HOURS else zone[0]

    return _ZONE.sub(plain, text, 1)


def date_ms(text: str) -> int | None:
    """None if it is no date, or one that no mail can have. A missing zone means UTC."""
    text = text[:200].strip()
    try:
        if fields := parsedate_tz(_with_plain_zone(text)):
            seconds = mktime_tz((*fields[:9], fields[9] or 0))
        else:
            moment = datetime.fromisoformat(text)
            seconds = int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
    except (ValueError, OverflowError, IndexError):
        return None
    return seconds * 1000 if 0 < seconds < _YEAR_2100 else None


def separator_ms(separator: bytes) -> int | None:
    """From `sender Mon May 26 20:18:05 2025`, with any zone before or after the year."""
    words = separator.decode("latin-1").split()
    clock = next((n for n, word in enumerate(words) if n >= 3 and ":" in word), None)
    if clock is None:
        return None
    after = words[clock + 1 :]
    year = next((word for word in after if word.isdigit()), None)
    if year is None:
        return date_ms(" ".join(words[clock - 3 :]))
    after.remove(year)
    return date_ms(" ".join([words[clock - 1], words[clock - 2], year, words[clock], *after]))
