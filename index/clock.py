"""Time is handed in, so that quota and ranking can run on a simulated clock."""

import math
from collections.abc import Callable
from datetime import UTC, datetime

Clock = Callable[[], float]
"""Returns Unix time in seconds, like `time.time`."""

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR
CLOCK_SLACK = 5
"""A clock that shows less than before by more seconds than this was set back."""


def in_words(seconds: float) -> str:
    """A length of time, such as "30 seconds" or "about 4 hours"."""
    for unit, name in ((DAY, "days"), (HOUR, "hours"), (MINUTE, "minutes")):
        if seconds >= 2 * unit:
            return f"about {seconds / unit:,.0f} {name}"
    return "1 second" if seconds <= 1 else f"{math.ceil(seconds)} seconds"


def when(now: float, wait: float) -> str:
    """The end of a wait. A long one names the time too, as the words may be read much later."""
    if wait < 2 * MINUTE:
        return f"in {in_words(wait)}"
    end = datetime.fromtimestamp(math.ceil((now + wait) / MINUTE) * MINUTE, UTC)
    return f"in {in_words(wait)}, at {end:%Y-%m-%d %H:%M} UTC"
