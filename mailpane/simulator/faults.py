"""Ways to make the simulator misbehave as Gmail can."""

import threading
from collections.abc import Callable, Collection
from dataclasses import dataclass
from random import Random

from mailpane.simulator.errors import GmailError, limited_until
from mailpane.simulator.wire import HangUp

Hook = Callable[[str], object]

# These are not Gmail calls, so "*" leaves them out. They can be named.
_NOT_CALLS = ("batch", "token", "revoke")


@dataclass
class _Rule:
    method: str
    error: Callable[[], Exception]
    times: int | None
    after_effect: bool
    message_id: str | None = None


def _covers(pattern: str, method: str) -> bool:
    return pattern == method or (pattern == "*" and method not in _NOT_CALLS)


class Faults:
    """Methods are named as in "messages.get"; "*" is every Gmail call."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self.clear()

    def clear(self) -> None:
        with self._lock:
            self.down = False
            """Every Gmail request is a 503."""
            self.empty_history_pages = False
            """An empty page comes before each page of history."""
            self.bare_history = False
            """Messages in history records have no labels."""
            self.bodies_as_attachments = False
            """In the full format, text too comes as an attachment id."""
            self.downloads_per_day: float | None = None
            """Bytes for each account, past which it is locked out. Gmail's are 2,500 MB."""
            self._rules: list[_Rule] = []
            self._before: list[tuple[str, Hook]] = []
            self._after: list[tuple[str, Hook]] = []
        self.flaky(0)
        self.pushes()

    def fail(
        self,
        method: str,
        status: int,
        reason: str = "",
        times: int | None = 1,
        message: str = "",
        message_id: str | None = None,
        after_effect: bool = False,
    ) -> None:
        """Answer with an error, `times` times or (None) for ever, also inside batches."""
        rule = _Rule(
            method, lambda: GmailError(status, message, reason), times, after_effect, message_id
        )
        self._rules.append(rule)

    def limit(self, method: str, until: float) -> None:
        """Answer once with a 429 that names this Unix time."""
        self._rules.append(_Rule(method, lambda: limited_until(until), 1, after_effect=False))

    def hang_up(self, method: str, after_effect: bool = False, times: int | None = 1) -> None:
        """Close the socket with no answer, before or after doing the work."""
        self._rules.append(_Rule(method, HangUp, times, after_effect))

    def flaky(self, rate: float, seed: int = 0) -> None:
        """Fail this share of calls, batches and parts of batches with a 429 or 5xx."""
        self._flaky = rate, Random(seed)

    def pushes(self, drop: float = 0, double: float = 0, reorder: float = 0, seed: int = 0) -> None:
        """Lose, repeat or hold back these shares of notifications."""
        self._pushes = drop, double, reorder, Random(seed)

    def before(self, method: str, callback: Hook) -> None:
        self._before.append((method, callback))

    def after(self, method: str, callback: Hook) -> None:
        """Call back when the work is done and the answer is not yet sent."""
        self._after.append((method, callback))

    def strike_before(self, method: str, ids: Collection[str] = ()) -> None:
        self._strike(self._before, method, ids, after_effect=False)
        rate, random = self._flaky
        if method not in ("token", "revoke") and random.random() < rate:
            raise GmailError(random.choice((429, 429, 500, 502, 503, 504)))

    def strike_after(self, method: str, ids: Collection[str] = ()) -> None:
        self._strike(self._after, method, ids, after_effect=True)

    def _strike(
        self, hooks: list[tuple[str, Hook]], method: str, ids: Collection[str], after_effect: bool
    ) -> None:
        for pattern, hook in list(hooks):
            if _covers(pattern, method):
                hook(method)
        with self._lock:
            for rule in self._rules:
                if (
                    rule.times != 0
                    and rule.after_effect == after_effect
                    and _covers(rule.method, method)
                    and (rule.message_id is None or rule.message_id in ids)
                ):
                    if rule.times is not None:
                        rule.times -= 1
                    raise rule.error()

    def fate_of_push(self) -> tuple[int, bool]:
        """How many copies of the next notification go out, and whether they are held back."""
        drop, double, reorder, random = self._pushes
        if random.random() < drop:
            return 0, False
        return 2 if random.random() < double else 1, random.random() < reorder
