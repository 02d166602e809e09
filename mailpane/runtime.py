"""Settings of the interpreter and of the C library, for a process that holds a node."""

import ctypes
import gc
import sys

_M_MMAP_THRESHOLD, _M_ARENA_MAX = -3, -8


def tune() -> None:
    gc.set_threshold(20_000)  # Starting up and parsing mail make many objects and few cycles.
    # A read gives up the GIL many times, and by default waits 5 ms for it behind each busy thread.
    sys.setswitchinterval(0.0002)
    # Left to itself, glibc keeps what large mail once took, and in each thread apart.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, 1 << 20)
        mallopt(_M_ARENA_MAX, 2)
