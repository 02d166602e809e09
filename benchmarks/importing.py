"""`mailpane import` as a whole process, beside `notmuch new` and beside a tenth of the mail.

An argument sets the smaller count of messages.
"""

import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import psutil

from benchmarks import corpus
from benchmarks.report import Report
from benchmarks.service import MAILPANE

MESSAGES = 15_000


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    """The peak of the process and its children together, sampled five times a second."""


def _megabytes(pid: int) -> float:
    resident = 0
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(pid)
        resident = parent.memory_info().rss
        # Until a new child has started its own program, it shows its parent's memory.
        children = [one for one in parent.children() if one.cmdline() != parent.cmdline()]
        # Libraries that a child shares with its parent are counted already.
        resident += sum(one.memory_full_info().uss for one in children)
    return resident / 2**20


def _cpu_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def _run(command: list[str], **env: Path) -> Run:
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("MAILPANE_")}
    environment = inherited | {name: str(path) for name, path in env.items()}
    began, cpu, peak, quiet = time.perf_counter(), _cpu_seconds(), 0.0, subprocess.DEVNULL
    with subprocess.Popen(command, env=environment, stdout=quiet, stderr=quiet) as process:
        while process.returncode is None:
            peak = max(peak, _megabytes(process.pid))
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.2)
    if process.returncode:
        raise RuntimeError(f"{command[0]} failed.")
    return Run(time.perf_counter() - began, _cpu_seconds() - cpu, peak)


def _import(path: Path) -> Run:
    with TemporaryDirectory() as home:
        return _run(
            [MAILPANE, "import", str(path), "--address", corpus.ME], MAILPANE_HOME=Path(home)
        )


def main(messages: int = MESSAGES) -> int:
    report, now = Report(), time.time()
    with TemporaryDirectory(prefix="mailpane-bench-") as name:
        folder = Path(name)
        maildir = corpus.write_maildir(folder / "mail", corpus.mailbox(messages, now))
        ours = _import(maildir)
        rate = f"{messages / ours.seconds:,.0f}"
        if notmuch := shutil.which("notmuch"):
            (folder / "config").write_text(f"[database]\npath={maildir}\n")
            theirs = _run([notmuch, "new"], NOTMUCH_CONFIG=folder / "config")
            rates = f"{rate} against {messages / theirs.seconds:,.0f} messages a second"
            ratio = theirs.seconds / ours.seconds
            report.at_least("a Maildir, times faster than notmuch", ratio, 6, "x", rates)
            report.note(
                "  CPU time", f"{ours.cpu_seconds:.1f} s against {theirs.cpu_seconds:.1f} s"
            )
        else:
            report.note("notmuch is not installed", f"{rate} messages a second")
        small, large = (
            _import(corpus.write_takeout(folder / "takeout.mbox", corpus.mailbox(count, now)))
            for count in (messages, 10 * messages)
        )
        times = f"{large.seconds:.0f} s for {10 * messages:,} against {small.seconds:.1f} s"
        report.at_most("ten times the mail: time", large.seconds / small.seconds, 12, "x", times)
        peaks = f"{large.megabytes:.0f} MB against {small.megabytes:.0f} MB"
        growth = large.megabytes / small.megabytes
        report.at_most("ten times the mail: memory", growth, 1.5, "x", peaks)
    return report.missed


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:2])))
