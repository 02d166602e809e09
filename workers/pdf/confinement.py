"""What keeps a process that parses a stranger's PDF from the service's secrets and memory."""

import os
import sys
from contextlib import suppress

_PASSED_ON = ("PYTHONPATH", "PYTHONHOME", "HOME", "LD_LIBRARY_PATH", "SYSTEMROOT")


def child_environment() -> dict[str, str]:
    """The service's own holds its secrets."""
    return {name: os.environ[name] for name in _PASSED_ON if name in os.environ}


def limit_this_process(memory_bytes: int, cpu_seconds: int | None = None) -> None:
    if sys.platform == "win32":
        return
    import resource

    limits = {resource.RLIMIT_AS: memory_bytes, resource.RLIMIT_CORE: 0}
    if cpu_seconds:
        limits[resource.RLIMIT_CPU] = cpu_seconds
    for kind, limit in limits.items():
        with suppress(ValueError):  # Already lower, or not offered, as on macOS.
            resource.setrlimit(kind, (limit, limit))
