"""The same reads at 1,000,000 messages, beside 100,000. It needs about 15 GB of disk."""

import sys

from benchmarks.reads import MESSAGES, measure
from benchmarks.report import Report, ms
from benchmarks.service import synced


def main() -> int:
    report = Report()
    with synced(MESSAGES) as world:
        _, small = measure(world)
    with synced(10 * MESSAGES) as world:
        _, large = measure(world)
        for name, (first, again) in large.items():
            beside = f"{ms(first)} after new mail; repeated {again / small[name][1]:.1f} x"
            report.at_most(name, first / small[name][0], 3, "x", beside)
        report.at_most("server's peak memory", world.service.peak_megabytes(), 1024, "MB")
    return report.missed


if __name__ == "__main__":
    sys.exit(main())
