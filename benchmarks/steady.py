"""Steady reads from a process of their own, so that the simulator's work does not count as ours."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing import get_context
from multiprocessing.connection import Connection
from random import Random

from benchmarks.service import Client


def read_times(url: str, keys: list[str], seconds: float, pause: float = 0.01) -> list[float]:
    with reading(url, keys, pause) as times:
        time.sleep(seconds)
    return times


@contextmanager
def reading(url: str, keys: list[str], pause: float = 0.01) -> Iterator[list[float]]:
    """Reads during the block. The list has their times after it."""
    context, times = get_context("spawn"), list[float]()
    pipe, other_end = context.Pipe()
    reader = context.Process(target=_read, args=(url, keys, pause, other_end), daemon=True)
    reader.start()
    other_end.close()
    pipe.recv()
    yield times
    pipe.send("stop")
    times += pipe.recv()
    reader.join()


def _read(url: str, keys: list[str], pause: float, pipe: Connection) -> None:
    client, rng, times = Client.to(url, keys[0]), Random(0), []
    pipe.send("ready")
    while not pipe.poll(pause):
        tool = rng.choice(("show_inbox", "gmail_curate_inbox"))
        times.append(client._replace(key=rng.choice(keys)).timed(tool)[0])
    pipe.send(times)
