"""The two files of an inbox: opened when needed, closed when idle."""

import shutil
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from index.engine import Engine
from index.errors import NotFound, Unreadable
from index.store.bodies import Bodies
from index.store.tables import Tables


class Files(NamedTuple):
    bodies: Bodies
    tables: Tables

    def close(self) -> None:
        with closing(self.bodies):
            self.tables.close()


class IndexFiles:
    """Opens the two files for whoever needs them, and counts their users so as to close them."""

    def __init__(self, engine: Engine, path: Path, on_open: Callable[[Files], None]) -> None:
        self.path = path
        self._engine = engine
        self._on_open = on_open
        self._gate = threading.Condition()
        self._files: Files | None = None
        self._users = 0
        self._last_used = 0.0
        self._reopen = False
        self._retired = False

    @contextmanager
    def opened(self) -> Iterator[Files]:
        with self._gate:
            if self._retired and not self._users:
                raise NotFound("This inbox is no longer here.")
            files = self._files = self._files or self._open()
            self._users += 1
        try:
            yield files
        finally:
            with self._gate:
                self._users -= 1
                self._last_used = time.monotonic()
                if not self._users:
                    self._gate.notify_all()
                    if self._reopen:
                        self._close()

    @property
    def is_open(self) -> bool:
        return self._files is not None

    def reopen_soon(self) -> None:
        """After a failed write: DuckDB refuses a file after an I/O error, until reopened."""
        self._reopen = True

    def close_if_idle(self, seconds: float) -> None:
        if self._files and self._gate.acquire(blocking=False):
            try:
                if not self._users and time.monotonic() - self._last_used >= seconds:
                    self._close()
            finally:
                self._gate.release()

    def close(self, *, delete: bool = False) -> None:
        """Close for good, once the work in hand is finished."""
        with self._gate:
            self._retired = True
            self._gate.wait_for(lambda: not self._users)
            self._close()
            if delete and self.path.exists():
                shutil.rmtree(self.path)

    def _open(self) -> Files:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        bodies = Bodies(self.path / "mail.sqlite")
        try:
            bodies.check_format()
            files = Files(bodies, Tables(self._engine, self.path / "index.duckdb"))
        except BaseException:
            bodies.close()
            raise
        try:
            # Both are checked first, so that a newer Mailpane finds its inbox as it left it.
            files.tables.check_format()
            files.bodies.migrate()
            files.tables.migrate()
            self._on_open(files)
        except sqlite3.DatabaseError as error:
            files.close()
            raise Unreadable(self.path / "mail.sqlite", error, "restore a backup") from error
        except BaseException:
            files.close()
            raise
        return files

    def _close(self) -> None:
        files, self._files, self._reopen = self._files, None, False
        if files:
            files.close()
