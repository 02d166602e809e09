"""Time is handed in, so that quota and ranking can run on a simulated clock."""

from collections.abc import Callable

Clock = Callable[[], float]
"""Returns Unix time in seconds, like `time.time`."""

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR
