"""What a node counts while it runs."""

import threading
from bisect import bisect_left

from msgspec import Struct, field

BOUNDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0)
"""The upper ends of the latency buckets, in seconds. One more bucket takes the rest."""


class ToolCalls(Struct):
    buckets: list[int] = field(default_factory=lambda: [0] * (len(BOUNDS) + 1))
    seconds: float = 0
    refused: int = 0
    """Calls answered with a 4xx status. `failed` counts those with a 5xx."""
    failed: int = 0


class Counters:
    """The pushes and tool calls since this node started, for /metrics and /ops."""

    def __init__(self, started_at: float) -> None:
        self.started_at = started_at
        self.pushes = 0
        self.pushed_at: float | None = None
        self._tools: dict[str, ToolCalls] = {}
        self._lock = threading.Lock()

    def note_push(self, now: float) -> None:
        with self._lock:
            self.pushes += 1
            self.pushed_at = now

    def note_call(self, tool: str, seconds: float, status: int) -> None:
        with self._lock:
            calls = self._tools.get(tool) or self._tools.setdefault(tool, ToolCalls())
            calls.buckets[bisect_left(BOUNDS, seconds)] += 1
            calls.seconds += seconds
            calls.refused += 400 <= status < 500
            calls.failed += status >= 500

    def tools(self) -> dict[str, ToolCalls]:
        with self._lock:
            return {
                tool: ToolCalls(list(calls.buckets), calls.seconds, calls.refused, calls.failed)
                for tool, calls in self._tools.items()
            }
