"""Printing figures beside their targets."""

from collections.abc import Sequence


class Report:
    def __init__(self) -> None:
        self.missed = 0

    def note(self, what: str, figure: str) -> None:
        print(f"{what:<44}{figure}", flush=True)

    def at_most(self, what: str, value: float, limit: float, unit: str, beside: str = "") -> None:
        self._judge(what, value, unit, f"at most {limit:g}", value <= limit, beside)

    def at_least(self, what: str, value: float, limit: float, unit: str, beside: str = "") -> None:
        self._judge(what, value, unit, f"at least {limit:g}", value >= limit, beside)

    def _judge(
        self, what: str, value: float, unit: str, target: str, is_met: bool, beside: str
    ) -> None:
        self.missed += not is_met
        verdict = f"{target}{'' if is_met else ': MISSED'}"
        self.note(what, f"{value:8.1f} {unit:<6}({verdict})  {beside}".rstrip())


def p99(samples: Sequence[float]) -> float:
    return sorted(samples)[int(0.99 * (len(samples) - 1))]


def ms(seconds: float) -> str:
    return f"{seconds * 1000:.2f} ms"
