"""Dates as mail and mbox separators spell them."""

from datetime import UTC, datetime
from email.utils import mktime_tz, parsedate_tz

_YEAR_2100 = 4_102_444_800


def date_ms(text: str) -> int | None:
    """None if it is no date, or one that no mail can have. A missing zone means UTC."""
    text = text[:200].strip()
    try:
        if fields := parsedate_tz(text):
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
