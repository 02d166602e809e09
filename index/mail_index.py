"""One inbox's index, as the rest of Mailpane sees it."""

from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from index.engine import Engine
from index.errors import Damaged
from index.query.backlog import BacklogQueries
from index.query.lists import Lists
from index.query.mirror import Mirror
from index.query.people import People
from index.query.relevance import Relevance
from index.query.search import Search
from index.query.statistics import Statistics
from index.query.threads import Threads
from index.records import Card, NewMail, ParsedMail, Todo
from index.repair import SET_ASIDE, replace_message_store
from index.results import Fault
from index.store import consistency
from index.store.files import TABLES
from index.store.locations import LocationQueries
from index.triage.profile import Profile, mailbox_of
from index.writer import LOST, SERIAL, SETTINGS, SYNC, UNFINISHED, IndexWriter

Result = TypeVar("Result")


class MailIndex(IndexWriter):
    """The only way to an inbox's two files. Every read shows the changes that are pending.

    Queries are grouped by subject, as in `index.lists.top(...)`. Writes go through `changing`.
    """

    def __init__(
        self, engine: Engine, path: Path, addresses: Iterable[str], profile: Profile
    ) -> None:
        super().__init__(engine, path, addresses, profile)
        self.path = path
        self._engine = engine
        self.lists = Lists(self.reader)
        self.search = Search(self.reader, self.lists, lambda: self.labels)
        self.relevance = Relevance(self.reader, self.search, self.lists)
        self.people = People(self.reader)
        self.threads = Threads(self.reader)
        self.statistics = Statistics(self.reader)
        self.mirror = Mirror(self.reader)
        self.locations = LocationQueries(self.reader.rows)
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
        """The whole message. See `NewMail.original` for which have it."""
        with self.reader.open() as files:
            return files.bodies.original(key)

    def as_added(self, keys: Iterable[int]) -> list[NewMail]:
        """Messages as they were when they were added, without their originals."""
        with self.reader.open() as files:
            return [stored.mail for stored in files.bodies.stored(keys)]

    def todo(self, kind: Todo, count: int) -> list[int]:
        """The keys of the newest messages that wait for this work."""
        with self.reader.open() as files:
            return files.bodies.todo(kind, count)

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
        return bool(self.note(UNFINISHED))

    def mark_import_unfinished(self) -> None:
        self.save_note(UNFINISHED, "yes")

    def mark_import_finished(self) -> None:
        """The user has imported what they have, so what is still missing is not warned of."""
        self.save_note(UNFINISHED, "")
        if self.lost_mail:
            self.save_note(LOST, "")
            (self.path / SET_ASIDE).unlink(missing_ok=True)

    @property
    def lost_mail(self) -> dict[str, str]:
        """A name, by id, for each imported message that damage has cost, or cost its files."""
        return msgspec.json.decode(self.note(LOST) or "{}", type=dict[str, str])

    def text_bytes(self, keys: Iterable[int]) -> int:
        with self.reader.open() as files:
            return files.bodies.text_bytes(keys)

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
        # An empty change keeps writers out, who would be caught between the two files.
        with suppress(Damaged), self.files.opened() as files, self.changing():
            files.bodies.verify()
            files.tables.verify()
            if any(consistency.unmatched(files)):
                self.files.report(Fault.ROWS)
        return self.files.damage

    def repair(self, parse: Callable[[bytes], ParsedMail], *, has_imports: bool) -> None:
        """Mend the damage that was found. The provider must then be compared with the index.

        Raises `Damaged` if it meets more, which the next repair mends.
        """
        with self.files.repairing():
            if self.files.damage is Fault.MESSAGES:
                replace_message_store(self.path, self._engine, parse, has_imports=has_imports)
            for file in self.path.glob(f"{TABLES}*"):
                file.unlink()
            self.open()
            self.reader.invalidate()
