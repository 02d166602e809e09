"""Runs PDF jobs in child processes, so that a hostile file cannot stall or crash the service."""

import logging
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import TypeVar

import msgspec

from index.errors import Conflict, Invalid, TooLarge, Unavailable
from workers.pdf.confinement import child_environment
from workers.pdf.shapes import Fault, Job, receive, send

log = logging.getLogger(__name__)

MAX_SECONDS = 30
MAX_MEMORY_BYTES = 1 << 30
MAX_CHILDREN = 2
MAX_WAIT_SECONDS = 30
IDLE_SECONDS = 120

_REFUSALS = {refusal.status: refusal for refusal in (Conflict, Invalid, TooLarge, Unavailable)}

Result = TypeVar("Result")


class _Child:
    def __init__(self, user_id: str) -> None:
        self.user_id = user_id
        self.used_at = 0.0
        limits = (str(MAX_MEMORY_BYTES), str(MAX_SECONDS))
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "workers.pdf.child", *limits],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=child_environment(),
        )

    def ask(self, job: Job) -> bytes:
        assert self.process.stdin and self.process.stdout
        deadline = time.monotonic() + MAX_SECONDS
        timer = threading.Timer(MAX_SECONDS, self.process.kill)
        timer.start()
        try:
            send(self.process.stdin, msgspec.msgpack.encode(job))
            return receive(self.process.stdout)
        except (EOFError, OSError):
            if time.monotonic() >= deadline:
                raise Invalid(f"This PDF took longer than {MAX_SECONDS} seconds.") from None
            raise Invalid(
                f"This PDF needs more than {MAX_MEMORY_BYTES >> 20:,} MiB of memory, or is damaged."
            ) from None
        finally:
            timer.cancel()

    def end(self) -> None:
        with suppress(OSError), self.process:
            self.process.kill()


class Children:
    """Starting a child costs more than most jobs, so one is kept for its user's next job.

    It never serves another user: a file that took it over must not see anyone else's.
    """

    def __init__(self) -> None:
        self._turns = threading.BoundedSemaphore(MAX_CHILDREN)
        self._lock = threading.Lock()
        self._idle: list[_Child] = []

    def run(self, user_id: str, job: Job, shape: type[Result]) -> Result:
        if not self._turns.acquire(timeout=MAX_WAIT_SECONDS):
            raise Unavailable("Too many PDFs are being worked on. Try again in a minute.")
        try:
            child = self._take(user_id)
            try:
                answer = child.ask(job)
                fault, result = msgspec.msgpack.decode(
                    answer, type=tuple[Fault | None, msgspec.Raw]
                )
            except BaseException:
                child.end()
                raise
            self._keep(child)
        finally:
            self._turns.release()
        if fault:
            if fault.cause:
                log.info("A PDF was refused: %s", fault.cause)
            raise _REFUSALS[fault.status](fault.message)
        return msgspec.msgpack.decode(result, type=shape)

    def end_idle(self, seconds: float = IDLE_SECONDS) -> None:
        with self._lock:
            while self._idle and time.monotonic() - self._idle[0].used_at >= seconds:
                self._idle.pop(0).end()

    def _take(self, user_id: str) -> _Child:
        with self._lock:
            for child in self._idle:
                if child.user_id == user_id and child.process.poll() is None:
                    self._idle.remove(child)
                    return child
        return _Child(user_id)

    def _keep(self, child: _Child) -> None:
        with self._lock:
            child.used_at = time.monotonic()
            self._idle.append(child)
            if len(self._idle) > MAX_CHILDREN:
                self._idle.pop(0).end()
