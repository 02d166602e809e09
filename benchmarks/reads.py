"""Every kind of read at 100,000 messages, beside /health."""

import sys
from collections import defaultdict
from collections.abc import Callable
from statistics import median
from typing import Any

from benchmarks import corpus
from benchmarks.report import Report, ms
from benchmarks.service import Synced, synced, until
from index.triage.filters import FILTERS
from ingest.gmail.quota import PRICES

MESSAGES = 100_000
ROUNDS = 9
REPEATS = 5
SEARCHES = {
    "common word": "the",
    "two words": "meeting tomorrow",
    "phrase": '"let me know"',
    "no match": "zzyzx",
    "sender": "from:me",
    "operators": "is:unread (report OR meeting) -draft newer_than:1y",
}

Timings = dict[str, tuple[float, float]]
"""By read: the median just after new mail, and when repeated."""


def receive(world: Synced) -> None:
    def size() -> int:
        return int(world.client.call("list_inboxes")["inboxes"][0]["messages"])

    before = size()
    world.box.deliver(f"From: a@example.org\nTo: {corpus.ME}\nSubject: {before}\n\nHi".encode())
    until(lambda: size() > before, 0.02)
    until(lambda: not world.service.process.cpu_percent(0.02), 0)


def measure(
    world: Synced, prepare: Callable[[Synced], None] = receive, rounds: int = ROUNDS
) -> tuple[float, Timings]:
    """The time of /health, and of each read. `prepare` runs before each first read."""
    client, box = world.client, world.box
    client.call("update_triage_profile", vips=["@enron.com"], timeZone="America/Chicago")
    rows = client.call("show_inbox", filter="all", group="thread", limit=50)["rows"]
    threads = [row["threadId"] for row in rows]
    reads: dict[str, tuple[str, dict[str, Any]]] = {
        **{f"filter {name}": ("show_inbox", {"filter": name}) for name in FILTERS},
        "filter needs, by score": ("show_inbox", {"sort": "score"}),
        "top ten": ("gmail_curate_inbox", {}),
        **{f"search, {name}": ("search_mailbox", {"query": q}) for name, q in SEARCHES.items()},
        "thread": ("gmail_get_thread", {}),
    }
    health: list[float] = []
    first, again = defaultdict[str, list[float]](list), defaultdict[str, list[float]](list)
    for round in range(rounds):
        reads["thread"][1]["thread_id"] = threads[round % len(threads)]
        for name, (tool, arguments) in reads.items():
            # Any write empties what the server remembers of earlier answers.
            prepare(world)
            health += [client.timed(None)[0] for _ in range(REPEATS + 1)][1:]
            units = box.units
            first[name].append(client.timed(tool, **arguments)[0])
            again[name] += [client.timed(tool, **arguments)[0] for _ in range(REPEATS)]
            # The polls that run beside reads cost less than any listing.
            if box.units - units >= PRICES["messages.list"]:
                raise RuntimeError(f"{name} spent Gmail quota.")
    return median(health), {name: (median(first[name]), median(again[name])) for name in reads}


def main() -> int:
    report = Report()
    with synced(MESSAGES) as world:
        share = 100 * world.units_to_connect / (MESSAGES * PRICES["messages.get.raw"])
        health, timings = measure(world)
        report.note(f"{MESSAGES:,} messages of {corpus.source()}", f"/health takes {ms(health)}")
        for name, (first, again) in timings.items():
            report.at_most(f"{name}, repeated", again / health, 8, "x", ms(again))
            report.at_most(f"{name}, after new mail", first / health, 8, "x", ms(first))
        report.at_most("server's peak memory", world.service.peak_megabytes(), 400, "MB")
        units = f"{world.units_to_connect:,} units"
        report.at_most("Takeout then connect, of a full fetch", share, 2, "%", units)
    return report.missed


if __name__ == "__main__":
    sys.exit(main())
