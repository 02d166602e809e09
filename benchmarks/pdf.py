"""Opening, filling and exporting Form 1040, against bare pypdf on the same values.

Run `python -m benchmarks.pdf`.
"""

import inspect
import json
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from importlib import import_module
from pathlib import Path
from typing import Any

import psutil

from benchmarks.corpus import DATA
from mailpane.simulator import Simulator
from workers.pdf.documents import Documents

FORM = DATA / "pdf" / "irs-1040-2024.pdf"
ROUNDS = 7
MAX_RATIO = 3
MAX_MEGABYTES = 300


def bare(path: str, values: dict[str, str]) -> None:
    from io import BytesIO

    from pypdf import PdfWriter

    writer = PdfWriter(clone_from=path)
    writer.update_page_form_field_values(None, values)
    writer.write(BytesIO())


def bare_in_new_process(values: dict[str, str]) -> None:
    program = f"{inspect.getsource(bare)}\nbare({str(FORM)!r}, {json.dumps(values)})"
    subprocess.run([sys.executable, "-c", program], check=True, stderr=subprocess.DEVNULL)


class Job:
    """The three calls over REST, on a node that is linked to the simulator."""

    def __init__(self, pane: Any, box: Any, mail: bytes) -> None:
        self._pane, self._box, self._mail = pane, box, mail
        self.values: dict[str, str] = {}

    def prepare(self) -> None:
        self._source = {"message_id": self._box.deliver(self._mail), "attachment_id": "1"}
        self._pane.settle()
        draft = self._pane.call("gmail_compose", to="ana@example.org", subject="1040", body="")
        self._destination = {"draft_id": draft["draft_id"]}

    def run(self) -> None:
        opened = self._pane.call("pdf_open", source=self._source)
        self.values = {
            field["name"]: (field["options"] or ["12345678"[: field.get("max_length")]])[0]
            for field in opened["fields"]
            if not field["read_only"]
        }
        ops = [{"op": "set_field", "name": k, "value": v} for k, v in self.values.items()]
        self._pane.call("pdf_edit", doc_id=opened["doc_id"], ops=ops)
        self._pane.call("pdf_export", doc_id=opened["doc_id"], destination=self._destination)


def seconds(work: Callable[[], None]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def peak_megabytes(work: Callable[[], None]) -> float:
    """Of this process and its children together."""
    me, done, sizes = psutil.Process(), threading.Event(), []

    def watch() -> None:
        while not done.wait(0.005):
            with suppress(psutil.NoSuchProcess):
                sizes.append(sum(one.memory_info().rss for one in (me, *me.children())))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        work()
    finally:
        done.set()
        watcher.join()
    return float(max(sizes)) / 1e6


def main() -> int:
    if not FORM.is_file():
        print("The public test data is absent. Set MAILPANE_TEST_DATA to its folder.")
        return 2
    harness, clock = import_module("tests.pane"), import_module("tests.clock").SimulatedClock()
    with (
        tempfile.TemporaryDirectory() as home,
        Simulator(clock) as google,
        closing(harness.Pane(google, Path(home))) as pane,
    ):
        box = google.add_mailbox(harness.ME, "Me")
        pane.link(box)
        job = Job(
            pane, box, harness.mail(files=[(FORM.name, "application/pdf", FORM.read_bytes())])
        )
        job.prepare()
        megabytes = peak_megabytes(job.run)
        bare(str(FORM), job.values)
        rounds = []
        for _ in range(ROUNDS):
            pane.node.services[Documents].children.end_idle(0)
            job.prepare()
            cold = seconds(job.run), seconds(lambda: bare_in_new_process(job.values))
            job.prepare()
            rounds.append((*cold, seconds(job.run), seconds(lambda: bare(str(FORM), job.values))))
    medians = [statistics.median(column) for column in zip(*rounds, strict=True)]
    missed = megabytes > MAX_MEGABYTES
    print(f"{len(job.values)} fields, medians of {ROUNDS} rounds")
    for name, (ours, theirs) in (("New process", medians[:2]), ("Running process", medians[2:])):
        ratio = ours / theirs
        print(
            f"{name}: {ours:.2f} s, pypdf {theirs:.2f} s, {ratio:.1f} times (at most {MAX_RATIO})"
        )
        missed |= ratio > MAX_RATIO
    print(f"Peak memory, service and child: {megabytes:.0f} MB (at most {MAX_MEGABYTES})")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
