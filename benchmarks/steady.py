"""Steady reads from a process of their own, so that the simulator's work does not count as ours."""

import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from random import Random

from benchmarks.service import Client


def read_times(url: str, keys: list[str], seconds: float, pause: float = 0.01) -> list[float]:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_read, url, keys, seconds, pause).result()


def _read(url: str, keys: list[str], seconds: float, pause: float) -> list[float]:
    client, rng, times = Client.to(url, keys[0]), Random(0), []
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        tool = rng.choice(("show_inbox", "gmail_curate_inbox"))
        times.append(client._replace(key=rng.choice(keys)).timed(tool)[0])
        time.sleep(pause)
    return times
