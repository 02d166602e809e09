"""An hour of seeded mixed use, in which mail is deleted as fast as it comes.

An argument sets the minutes.
"""

import sys
import time
from collections import deque
from random import Random
from statistics import median
from typing import NamedTuple

from benchmarks import corpus
from benchmarks.reads import SEARCHES
from benchmarks.report import Report
from benchmarks.service import Service, Synced, synced
from index.triage.filters import FILTERS

PAUSE = 0.2
SAMPLES = 120
KEPT = 50


class Usage(NamedTuple):
    memory: float
    open_files: float
    disk: float


class User:
    def __init__(self, world: Synced) -> None:
        self.call, self.box, self.random = world.client.call, world.box, Random(0)
        self.mails = list(corpus.mailbox(2000, time.time()))
        self.received = deque[str]()
        self.steps = [self.receive] * 3 + [self.read] * 4 + [self.search, self.change, self.write]

    def receive(self) -> None:
        self.received.append(self.box.deliver(self.random.choice(self.mails).raw()))
        if len(self.received) > KEPT:
            self.box.delete(self.received.popleft())

    def read(self) -> None:
        rows = self.call("show_inbox", filter=self.random.choice(FILTERS))["rows"]
        if rows := [row for row in rows if row["messageId"] not in list(self.received)[:5]]:
            self.call("gmail_get_thread", thread_id=self.random.choice(rows)["threadId"])

    def search(self) -> None:
        self.call("search_mailbox", query=self.random.choice(list(SEARCHES.values())))

    def change(self) -> None:
        rows = self.call("show_inbox", filter="all", limit=10)["rows"]
        action = self.random.choice(("archive", "star", "trash"))
        if undo_id := self.call("triage_messages", action=action, items=rows[:3]).get("undoId"):
            self.call("undo_view_action", undoId=undo_id)

    def write(self) -> None:
        draft = self.call("gmail_compose", to="a@example.org", subject="Note", body="Hello")
        self.call("gmail_discard_draft", draft_id=draft["draft_id"])


def _usage(service: Service) -> Usage:
    inboxes = (service.folder / "home").rglob("*")
    disk = sum(path.stat().st_size for path in inboxes if path.is_file())
    return Usage(service.process.memory_info().rss / 2**20, service.process.num_fds(), disk / 2**20)


def main(minutes: float = 60) -> int:
    report, samples, steps = Report(), [], 0
    with synced(20_000) as world:
        user = User(world)
        for _ in range(SAMPLES):
            end = time.monotonic() + 60 * minutes / SAMPLES
            while time.monotonic() < end:
                user.random.choice(user.steps)()
                steps += 1
                time.sleep(PAUSE)
            samples.append(_usage(world.service))
    report.note(f"{steps:,} steps in {minutes:g} minutes", "the last quarter, to the second")
    # Caches fill during the first quarter.
    early, late = samples[SAMPLES // 4 : SAMPLES // 2], samples[-SAMPLES // 4 :]
    for place, name in enumerate(("memory, MB", "open files", "disk, MB")):
        before, after = (median(one[place] for one in part) for part in (early, late))
        report.at_most(name, 100 * after / before, 110, "%", f"{after:.0f} against {before:.0f}")
    return report.missed


if __name__ == "__main__":
    sys.exit(main(*map(float, sys.argv[1:2])))
