"""One inbox's index, as the rest of Mailpane sees it."""

import sqlite3
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import duckdb

from index.engine import Engine
from index.errors import Unreadable
from index.query.backlog import BacklogQueries
from index.query.lists import Lists
from index.query.mirror import Mirror
from index.query.search import Search
from index.query.statistics import Statistics
from index.query.threads import Threads
from index.records import Card, NewMail, ParsedMail
from index.results import Fault
from index.store import consistency
from index.triage.profile import Profile, mailbox_of
from index.writer import SERIAL, SETTINGS, SYNC, IndexWriter

Result = TypeVar("Result")

_UNFINISHED = "unfinished import"


class MailIndex(IndexWriter):
    """The only way to an inbox's two files. Every read shows the changes that are pending.

    Queries are grouped by subject, as in `index.lists.top(...)`. Writes go through `changing`.
    """

    def __init__(
        self, engine: Engine, path: Path, addresses: Iterable[str], profile: Profile
    ) -> None:
        super().__init__(engine, path, addresses, profile)
        self.path = path
        self.lists = Lists(self.reader)
        self.search = Search(self.reader, self.lists, lambda: self.labels)
        self.threads = Threads(self.reader)
        self.statistics = Statistics(self.reader)
        self.mirror = Mirror(self.reader)
        self.backlog = BacklogQueries(self.reader, lambda: self._backlog)

    def cards(self, ids: Iterable[str]) -> dict[str, Card]:
        """The cards of those of these messages that are held, by id."""
        with self.reader.open() as files:
            return files.bodies.cards_by_id(ids)

    def cards_by_key(self, keys: Iterable[int]) -> dict[int, Card]:
        """A message that is being deleted at this moment has no card, and is left out."""
        with self.reader.open() as files:
            return files.bodies.cards(keys)

    def parsed(self, keys: Iterable[int]) -> dict[int, ParsedMail]:
        with self.reader.open() as files:
            return files.bodies.parsed(keys)

    def original(self, key: int) -> bytes | None:
        """The whole message. Only imported mail and drafts have it."""
        with self.reader.open() as files:
            return files.bodies.original(key)

    def as_added(self, keys: Iterable[int]) -> list[NewMail]:
        """Messages as they were when they were added, without their originals."""
        with self.reader.open() as files:
            return [stored.mail for stored in files.bodies.stored(keys)]

    def size(self) -> int:
        return int(self.reader.cached_rows("SELECT count(*) FROM messages")[0][0])

    def cached(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        """What `compute` derives from this index, kept until the next write."""
        return self.reader.cached(key, compute)

    def edition(self) -> Hashable:
        """Changes when mail comes or goes, or the sync moves. Once known, it opens no file."""
        return self.meta(SERIAL), self.meta(SYNC), self.meta(SETTINGS)

    def is_own_address(self, address: str) -> bool:
        return mailbox_of(address) in self._addresses

    @property
    def is_classified(self) -> bool:
        """False while mail is being loaded in bulk, or classified anew."""
        return bool(self.meta(SETTINGS))

    @property
    def is_import_unfinished(self) -> bool:
        return bool(self.meta(_UNFINISHED))

    def set_import_unfinished(self, is_unfinished: bool) -> None:
        with self.changing() as change:
            change.meta[_UNFINISHED] = "yes" if is_unfinished else ""

    def open(self) -> None:
        """Open the files now. Raises `Unreadable` or `NewerFormat` if they cannot be read."""
        with self.files.opened():
            pass

    def close_if_idle(self, seconds: float) -> None:
        self.files.close_if_idle(seconds)

    def close(self, *, delete: bool = False) -> None:
        """Close for good, once the work in hand is finished."""
        self.files.close(delete=delete)

    def bytes_on_disk(self) -> int:
        total = 0
        for file in self.path.glob("*"):
            with suppress(FileNotFoundError):  # A write-ahead log comes and goes.
                total += file.stat().st_size
        return total

    def check(self) -> Fault | None:
        """Reads both files whole. Raises what is no fault of their content, such as a full disk."""
        try:
            with self.files.opened() as files:
                if files.bodies.query("PRAGMA quick_check(1)") != [("ok",)]:
                    return Fault.MESSAGES
                # An empty change keeps writers out, who would be caught between the two files.
                with self.changing():
                    return Fault.ROWS if any(consistency.unmatched(files)) else None
        except (Unreadable, sqlite3.Error, duckdb.Error) as error:
            cause = error.__cause__ if isinstance(error, Unreadable) else error
            # SQLite's subclasses are for locks, permissions and the disk.
            if type(cause) is sqlite3.DatabaseError:
                return Fault.MESSAGES
            if isinstance(cause, duckdb.Error) and type(cause) is not duckdb.OutOfMemoryException:
                return Fault.TABLES
            raise

    def repair(self, fault: Fault) -> None:
        """For `Fault.MESSAGES` this deletes all of the inbox's mail, to be fetched again."""
        if fault is Fault.ROWS:
            self.match_rows()
            return
        self.close_if_idle(0)
        for name in ("index.duckdb", "mail.sqlite")[: 2 if fault is Fault.MESSAGES else 1]:
            for file in self.path.glob(f"{name}*"):
                file.unlink()
        self.files.reopen_soon()  # In case a reader kept the old files open.
        self.open()
