"""Sync threads wait for Gmail side by side, but take turns to write.

Python runs one thread at a time. Each further writer adds no speed, and every read waits behind it.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

PATIENCE_SECONDS = 0.5
"""After this a thread goes out of turn, so that one long write holds up no other inbox."""

_writing = threading.Lock()


@contextmanager
def turn_to_write() -> Iterator[None]:
    is_mine = _writing.acquire(timeout=PATIENCE_SECONDS)
    try:
        yield
    finally:
        if is_mine:
            _writing.release()
