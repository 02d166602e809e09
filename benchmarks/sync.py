"""How soon pushed mail can be read, and what a backfill does to reads."""

import sys
import time
from functools import partial
from statistics import median

from benchmarks import corpus
from benchmarks.report import Report, ms, p99
from benchmarks.service import Synced, is_ready, synced, until
from benchmarks.steady import read_times

ROUND_TRIP = 0.05
SECONDS = 15
PUSHES = 200


def _push_to_read(world: Synced, number: int) -> float:
    subject, began = f"Arrival {number}", time.perf_counter()
    world.box.deliver(f"From: a@example.org\nTo: {corpus.ME}\nSubject: {subject}\n\nHi".encode())
    time.sleep(2 * ROUND_TRIP)
    until(lambda: subject.encode() in world.client.timed("show_inbox", limit=1)[1], 0.002)
    took = time.perf_counter() - began
    time.sleep(0.2)
    return took


def cpu_per_push(world: Synced) -> tuple[float, float]:
    """The server's processor time for one pushed message, and for one /health."""
    service, box = world.service, world.box
    mails = [mail.raw() for mail in corpus.mailbox(PUSHES, time.time())]
    began = service.cpu_seconds()
    for raw in mails:
        id = box.deliver(raw)
        until(partial(box.fetched.get, id), 0.005)
        time.sleep(0.03)  # So that no two share a sync.
    pushed = service.cpu_seconds()
    world.client.median(None, 20 * PUSHES)
    return (pushed - began) / PUSHES, (service.cpu_seconds() - pushed) / (20 * PUSHES)


def main() -> int:
    report = Report()
    with synced(100_000) as world:
        service, client = world.service, world.client
        push, health = cpu_per_push(world)
        beside = f"{ms(push)} against {ms(health)}"
        report.at_most("processor time of a push, to /health", push / health, 20, "x", beside)
        service.gmail.latency = ROUND_TRIP
        over = [_push_to_read(world, number) - 2 * ROUND_TRIP for number in range(40)]
        slowest = f"slowest of 40: {ms(max(over))}"
        report.at_most("push to read, past two round trips", median(over) * 1000, 50, "ms", slowest)

        idle = read_times(service.url, [client.key], SECONDS)
        # A second account of the same user, so that the reads cover the inbox being filled.
        box = service.gmail.add_mailbox("second@example.com")
        box.load(mail._replace(id=f"f{mail.id}") for mail in corpus.mailbox(30_000, time.time()))
        service.link(client, box)
        until(lambda: box.fetched)
        busy = read_times(service.url, [client.key], SECONDS)
        if is_ready(client):
            raise RuntimeError("The backfill ended before the reads did.")
        rate = len(box.fetched) // SECONDS
        beside = f"{ms(p99(busy))} against {ms(p99(idle))}; {rate} fetched a second"
        report.at_most("read p99 in a backfill, to idle", p99(busy) / p99(idle), 5, "x", beside)
    return report.missed


if __name__ == "__main__":
    sys.exit(main())
