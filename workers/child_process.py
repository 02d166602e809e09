"""Runs parsers in child processes, so that a stranger's file cannot stall or crash the service.

A child's program is a script that calls `serve`. It is run by its path, which spares it the
imports of its package. Each job and each answer crosses a pipe as bytes, behind their length.
"""

import faulthandler
import gc
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import IO, NamedTuple, TypeVar

from msgspec import msgpack

MAX_CHILDREN = 2
MAX_WAIT_SECONDS = 30
IDLE_SECONDS = 120

# The rest of the service's environment holds its secrets.
_PASSED_ON = ("PYTHONPATH", "PYTHONHOME", "HOME", "LD_LIBRARY_PATH", "SYSTEMROOT")

Answer = TypeVar("Answer")


class Limits(NamedTuple):
    seconds: float
    """For each job."""
    memory_bytes: int
    answer_bytes: int = 96 << 20


class Busy(Exception):
    """No child became free in time."""


class Crashed(Exception):
    """The child ended without an answer, as it does at its memory limit."""


class TimedOut(Exception):
    """The job took too long, and its child was ended."""


class Child:
    """One process. It has one job at a time and reads all of it first, so no pipe can jam."""

    def __init__(self, program: Path, limits: Limits | None = None, one_job: bool = False) -> None:
        self._limits = limits
        # The parent keeps the time. The child's own, later deadline is for when the parent dies.
        bounds = (limits.memory_bytes, int(limits.seconds) + 5, int(one_job)) if limits else ()
        self.process = subprocess.Popen(
            [sys.executable, "-P", program, *map(str, bounds)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={name: os.environ[name] for name in _PASSED_ON if name in os.environ},
            start_new_session=True,  # Ctrl-C is for the parent to handle.
        )

    def send(self, job: bytes) -> None:
        assert self.process.stdin
        with suppress(OSError):  # `receive` finds that the child has ended.
            _write(self.process.stdin, job)

    def receive(self) -> bytes:
        assert self.process.stdout
        answer = _read(self.process.stdout, self._limits.answer_bytes if self._limits else None)
        if answer is None:
            raise Crashed
        return answer

    def ask(self, job: bytes, seconds: float) -> bytes:
        deadline = time.monotonic() + seconds
        timer = threading.Timer(seconds, self.process.kill)
        timer.start()
        try:
            self.send(job)
            return self.receive()
        except Crashed:
            if time.monotonic() >= deadline:
                raise TimedOut from None
            raise
        finally:
            timer.cancel()

    def end(self) -> None:
        with suppress(OSError), self.process:
            self.process.kill()


class Children:
    """Runs one program's jobs within limits, a few at a time.

    Starting a child costs more than most jobs, so one is kept for its user's next job. It never
    serves another user: a file that took it over must not see anyone else's.
    """

    def __init__(self, program: Path, limits: Limits) -> None:
        self.limits = limits
        self._program = program
        self._turns = threading.BoundedSemaphore(MAX_CHILDREN)
        self._lock = threading.Lock()
        self._idle: list[tuple[float, str, Child]] = []
        """When each child was last used, and for whom. The oldest is first."""

    def run(self, job: object, shape: type[Answer], user_id: str | None = None) -> Answer:
        """Raises `Busy`, `Crashed` or `TimedOut`. A job without a user has a child to itself."""
        if not self._turns.acquire(timeout=MAX_WAIT_SECONDS):
            raise Busy
        child = None
        try:
            child = self._take(user_id)
            answer = msgpack.decode(child.ask(msgpack.encode(job), self.limits.seconds), type=shape)
            if user_id:
                self._keep(user_id, child)
                child = None
            return answer
        finally:
            if child:
                child.end()
            self._turns.release()

    def end_idle(self, seconds: float = IDLE_SECONDS) -> None:
        with self._lock:
            while self._idle and time.monotonic() - self._idle[0][0] >= seconds:
                self._idle.pop(0)[2].end()

    def _take(self, user_id: str | None) -> Child:
        with self._lock:
            for at, (_, served, child) in enumerate(self._idle):
                if served == user_id and child.process.poll() is None:
                    del self._idle[at]
                    return child
        return Child(self._program, self.limits, one_job=not user_id)

    def _keep(self, user_id: str, child: Child) -> None:
        with self._lock:
            self._idle.append((time.monotonic(), user_id, child))
            if len(self._idle) > MAX_CHILDREN:
                self._idle.pop(0)[2].end()


def serve(answer: Callable[[bytes], bytes]) -> None:
    """The child's side: answers jobs until a pipe fails, as both do when the parent dies."""
    memory_bytes, seconds, one_job = map(int, sys.argv[1:] or (0, 0, 0))
    if memory_bytes:
        _confine(memory_bytes, seconds if one_job else None)
    answers, sys.stdout = sys.stdout.buffer, sys.stderr
    while (job := _read(sys.stdin.buffer)) is not None:
        if seconds:
            faulthandler.dump_traceback_later(seconds, exit=True)
        _write(answers, answer(job))
        faulthandler.cancel_dump_traceback_later()
        del job
        if memory_bytes:
            gc.collect()  # One job's garbage must not count against the next.


def _confine(memory_bytes: int, cpu_seconds: int | None) -> None:
    if sys.platform == "win32":
        return
    import resource

    limits = {resource.RLIMIT_AS: memory_bytes, resource.RLIMIT_CORE: 0}
    if cpu_seconds:
        limits[resource.RLIMIT_CPU] = cpu_seconds
    for kind, limit in limits.items():
        with suppress(ValueError):  # Already lower, or not offered, as on macOS.
            resource.setrlimit(kind, (limit, limit))


def _write(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(len(message).to_bytes(4))
    pipe.write(message)
    pipe.flush()


def _read(pipe: IO[bytes], max_bytes: int | None = None) -> bytes | None:
    size = int.from_bytes(pipe.read(4))
    if not 0 < size <= (max_bytes or size) or len(message := pipe.read(size)) < size:
        return None
    return message
