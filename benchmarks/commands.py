"""How soon the command line answers, beside starting Python and importing FastAPI."""

import subprocess
import sys
import time
from statistics import median

from benchmarks.report import Report, ms
from benchmarks.service import MAILPANE, synced

ROUNDS = 15
COMMANDS = {
    "import fastapi": [sys.executable, "-c", "import fastapi"],
    "mailpane --help": [MAILPANE, "--help"],
    "mailpane inbox": [MAILPANE, "inbox"],
}


def main() -> int:
    report = Report()
    times: dict[str, list[float]] = {name: [] for name in COMMANDS}
    with synced(2000) as world:
        for _ in range(ROUNDS):
            for name, command in COMMANDS.items():
                began = time.perf_counter()
                subprocess.run(command, env=world.service.env, check=True, capture_output=True)
                times[name].append(time.perf_counter() - began)
    beside = median(times.pop("import fastapi"))
    for name, samples in times.items():
        took = median(samples)
        report.at_most(name, took / beside, 1, "x", f"{ms(took)} against {ms(beside)}")
    return report.missed


if __name__ == "__main__":
    sys.exit(main())
