"""Parsing is most of a first sync's work, so a child process takes half of each large batch."""

import threading
import time
from contextlib import suppress

from index.errors import Unavailable
from index.packing import PackedMail
from ingest.imap.parsing import RawMail, prepare
from workers.imports.parsers import Parser
from workers.imports.parsing import attempt

WORTH_SHARING = 200
"""Messages in a batch."""
IDLE_SECONDS = 15


class SharedParser:
    """One child for the whole node, which serves one user until it ends. Others parse alone."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._parser: Parser | None = None
        self._user_id = ""
        self._used_at = 0.0

    def parse(self, user_id: str, mails: list[RawMail]) -> list[PackedMail | str]:
        if len(mails) >= WORTH_SHARING and self._lock.acquire(blocking=False):
            try:
                # Where memory is too short for a child, the sync goes on without one.
                with suppress(Unavailable, OSError):
                    if not self._parser or self._user_id == user_id:
                        self._user_id = user_id
                        return self._with_child(mails)
            finally:
                self._lock.release()
        return attempt(prepare, mails)

    def end_idle(self, seconds: float = IDLE_SECONDS) -> None:
        if self._parser and self._lock.acquire(blocking=False):
            try:
                if self._parser and time.monotonic() - self._used_at >= seconds:
                    self._parser.child.end()
                    self._parser = None
            finally:
                self._lock.release()

    def _with_child(self, mails: list[RawMail]) -> list[PackedMail | str]:
        parser, self._parser, half = self._parser or Parser(), None, len(mails) // 2
        try:
            parser.give(prepare, mails[half:])
            results = attempt(prepare, mails[:half]) + parser.take()
        except BaseException:
            parser.child.end()  # Its next answer might be this batch's.
            raise
        self._parser, self._used_at = parser, time.monotonic()
        return results
