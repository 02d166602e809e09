"""The two files of an inbox: opened when needed, closed when idle."""

import shutil
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from index.engine import Engine
from index.errors import Damaged, NotFound
from index.results import Fault
from index.store.bodies import Bodies
from index.store.corruption import Corrupt
from index.store.tables import Tables

BODIES = "mail.sqlite"
TABLES = "index.duckdb"

_FILE_AT_FAULT = {Fault.MESSAGES: BODIES, Fault.TABLES: TABLES, Fault.ROWS: TABLES}
_GONE = "This inbox is no longer here."
_REBUILT_AT_ONCE_BYTES = 10 << 20
"""The lost tables of a larger store are rebuilt by the repair job, so that no request waits."""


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
        self.damage: Fault | None = None
        """Set by the read or write that met it. From then on only `repairing` opens the files."""
        self.on_damage: Callable[[], None] = lambda: None
        self._engine = engine
        self._on_open = on_open
        self._gate = threading.Condition()
        self._files: Files | None = None
        self._users = 0
        self._last_used = 0.0
        self._reopen = False
        self._is_closed = False
        self._repairer: int | None = None

    @contextmanager
    def opened(self) -> Iterator[Files]:
        try:
            files = self._enter()
            try:
                yield files
            finally:
                self._leave()
        except Corrupt as corrupt:
            raise self.report(corrupt.fault) from corrupt.__cause__

    def report(self, fault: Fault) -> Damaged:
        """Record damage. That of the message store comes first, as its repair covers both."""
        if self.damage is not Fault.MESSAGES:
            self.damage = fault
        self.on_damage()
        return Damaged(self.path / _FILE_AT_FAULT[fault])

    @contextmanager
    def repairing(self) -> Iterator[None]:
        """Close the files, and keep every other thread out until the block ends without error."""
        with self._gate:
            self._gate.wait_for(lambda: not self._users)
            if self._is_closed:
                raise NotFound(_GONE)
            self._close()
            self._repairer = threading.get_ident()
        try:
            yield
            self.damage = None
        finally:
            with self._gate:
                self._repairer = None
                self._gate.notify_all()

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
            self._is_closed = True
            self._gate.wait_for(lambda: not self._users and not self._repairer)
            self._close()
            if delete and self.path.exists():
                shutil.rmtree(self.path)

    def _enter(self) -> Files:
        self._refuse_if_damaged()  # Before the gate, which a repair holds for long.
        with self._gate:
            self._refuse_if_damaged()
            if self._is_closed and not self._users:
                raise NotFound(_GONE)
            files = self._files = self._files or self._open()
            self._users += 1
            return files

    def _leave(self) -> None:
        with self._gate:
            self._users -= 1
            self._last_used = time.monotonic()
            if not self._users:
                self._gate.notify_all()
                if self._reopen:
                    self._close()

    def _refuse_if_damaged(self) -> None:
        if (fault := self.damage) and self._repairer != threading.get_ident():
            raise Damaged(self.path / _FILE_AT_FAULT[fault])

    def _open(self) -> Files:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        with ExitStack() as cleanup:
            bodies = cleanup.enter_context(closing(Bodies(self.path / BODIES)))
            bodies.check_format()
            is_lost = not (self.path / TABLES).exists() and not self._repairer
            if is_lost and (self.path / BODIES).stat().st_size > _REBUILT_AT_ONCE_BYTES:
                raise Corrupt(Fault.TABLES)
            tables = cleanup.enter_context(closing(Tables(self._engine, self.path / TABLES)))
            # Both are checked first, so that a newer Mailpane finds its inbox as it left it.
            tables.check_format()
            bodies.migrate()
            tables.migrate()
            self._on_open(Files(bodies, tables))
            cleanup.pop_all()
        return Files(bodies, tables)

    def _close(self) -> None:
        files, self._files, self._reopen = self._files, None, False
        if files:
            files.close()
