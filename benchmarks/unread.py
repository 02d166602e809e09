"""The same reads when nothing is ever archived or read, and when the inbox's files are closed."""

import signal
import sys

from benchmarks.reads import MESSAGES, measure, receive
from benchmarks.report import Report, ms
from benchmarks.service import Synced, synced, until

_CLOSES_ON_SIGNAL = """
import signal
from mailpane.cli import main
from workers.jobs import scheduler

def close_idle_files_within(seconds):
    scheduler.CLOSE_FILES_AFTER, scheduler.TICKS_TO_CLOSE = seconds, 1

signal.signal(signal.SIGUSR1, lambda *_: close_idle_files_within(0.05))
main()
"""
"""The server, which after the signal closes idle files at once instead of in five minutes."""


def _receive_and_close(world: Synced) -> None:
    receive(world)
    process = world.service.process
    until(lambda: not any(one.path.endswith("index.duckdb") for one in process.open_files()), 0.02)


def main() -> int:
    report = Report()
    program = (sys.executable, "-c", _CLOSES_ON_SIGNAL)
    with synced(MESSAGES, all_unread=True, program=program) as world:
        health, timings = measure(world)
        report.note(f"{MESSAGES:,} messages, all unread", f"/health takes {ms(health)}")
        for name, (first, _) in timings.items():
            report.at_most(f"{name}, after new mail", first / health, 12, "x", ms(first))
        world.service.process.send_signal(signal.SIGUSR1)
        health, timings = measure(world, _receive_and_close, rounds=5)
        for name, (first, _) in timings.items():
            report.at_most(f"{name}, files closed", first / health, 50, "x", ms(first))
    return report.missed


if __name__ == "__main__":
    sys.exit(main())
