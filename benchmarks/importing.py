"""`mailpane import` as a whole process, beside `notmuch new` and beside a tenth of the mail."""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import corpus
from benchmarks.report import Report
from benchmarks.service import MAILPANE

MESSAGES = 20_000


def _run(command: list[str], **env: Path) -> tuple[float, float]:
    """Seconds, and peak memory in megabytes."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("MAILPANE_")}
    environment = inherited | {name: str(path) for name, path in env.items()}
    began, quiet = time.perf_counter(), subprocess.DEVNULL
    with subprocess.Popen(command, env=environment, stdout=quiet, stderr=quiet) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{command[0]} failed.")
    return time.perf_counter() - began, usage.ru_maxrss / 1024


def _import(path: Path) -> tuple[float, float]:
    with TemporaryDirectory() as home:
        return _run(
            [MAILPANE, "import", str(path), "--address", corpus.ME], MAILPANE_HOME=Path(home)
        )


def main() -> int:
    report, now = Report(), time.time()
    with TemporaryDirectory(prefix="mailpane-bench-") as name:
        folder = Path(name)
        maildir = corpus.write_maildir(folder / "mail", corpus.mailbox(MESSAGES, now))
        ours, _ = _import(maildir)
        if notmuch := shutil.which("notmuch"):
            (folder / "config").write_text(f"[database]\npath={maildir}\n")
            theirs, _ = _run([notmuch, "new"], NOTMUCH_CONFIG=folder / "config")
            rates = f"{MESSAGES / ours:,.0f} against {MESSAGES / theirs:,.0f} messages a second"
            report.at_least("a Maildir, times faster than notmuch", theirs / ours, 5, "x", rates)
        else:
            report.note("notmuch is not installed", f"{MESSAGES / ours:,.0f} messages a second")
        small, large = (
            _import(corpus.write_takeout(folder / "takeout.mbox", corpus.mailbox(count, now)))
            for count in (MESSAGES, 10 * MESSAGES)
        )
        times = f"{large[0]:.0f} s for {10 * MESSAGES:,} against {small[0]:.1f} s"
        report.at_most("ten times the mail: time", large[0] / small[0], 12, "x", times)
        peaks = f"{large[1]:.0f} MB against {small[1]:.0f} MB"
        report.at_most("ten times the mail: memory", large[1] / small[1], 1.5, "x", peaks)
    return report.missed


if __name__ == "__main__":
    sys.exit(main())
