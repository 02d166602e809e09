"""A real memory limit on a process, by a control group inside the one that we run in."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_ROOT = Path("/sys/fs/cgroup")


@contextmanager
def capped(size: int) -> Iterator[list[str]]:
    """Gives the words to put before a command. It needs the right to make a control group."""
    groups = dict(line.split(":", 2)[1:] for line in Path("/proc/self/cgroup").read_text().split())
    if "memory" in groups:
        parent, limit = _ROOT / "memory" / groups["memory"].lstrip("/"), "memory.limit_in_bytes"
    else:
        # In version 2 a group that holds processes cannot limit its children.
        parent, limit = (_ROOT / groups[""].lstrip("/")).parent, "memory.max"
    group = parent / f"mailpane-bench-{os.getpid()}"
    group.mkdir()
    try:
        (group / limit).write_text(str(size))
        yield ["sh", "-c", 'echo $$ > "$0" && exec "$@"', str(group / "cgroup.procs")]
    finally:
        group.rmdir()
