"""One inbox's index: one writer, any number of readers, and recovery after a crash."""

import shutil
import sqlite3
import threading
import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from index.labels import LabelList
from index.query.backlog import BacklogQueries
from index.query.conversations import Threads
from index.query.figures import Statistics
from index.query.inbox_rows import InboxRows
from index.query.message_rows import MessageRows
from index.query.mirror import Mirror
from index.query.pages import Lists
from index.records import NewMail, ParsedMail
from index.results import Fault, Found, TierCount
from index.search.query import Query
from index.store import messages
from index.store.backlog import Backlog, tallies
from index.store.bodies import Card
from index.store.files import Files, Folder
from index.store.messages import Flag, Rewritten
from index.store.overlay import Overlay
from index.store.reader import Reader
from index.store.tables import Cursor, append
from index.transaction import Transaction
from index.triage import reclassify
from index.triage.classify import MEANINGFUL_LABELS, Classifier
from index.triage.profile import Profile, TriageSettings, mailbox_of

Result = TypeVar("Result")

SYNC = "sync"
"""The name under which the sync cursor is kept."""
_SERIAL = "serial"
_VIEWPOINT = "viewpoint"
_UNFINISHED = "unfinished import"


class _Known:
    """What has been read since the last write.

    A write puts a new one in its place, so what a slow reader brings late is never seen.
    """

    def __init__(self) -> None:
        self.inbox_rows: InboxRows | None = None
        self.message_rows: MessageRows | None = None

    def after(self, rewritten: Rewritten) -> "_Known":
        known, inbox_rows, message_rows = _Known(), self.inbox_rows, self.message_rows
        known.inbox_rows = inbox_rows and inbox_rows.after(rewritten)
        known.message_rows = message_rows and message_rows.after(rewritten)
        return known


class MailIndex:
    def __init__(
        self, instance: Cursor, path: Path, addresses: Iterable[str], profile: Profile
    ) -> None:
        self.overlay = Overlay()
        self.folder = Folder(instance, path, self._recover, self._let_go)
        self.path = path
        self._reader = reader = Reader(self.folder, self._show_overlay)
        self.lists = Lists(reader)
        self.threads = Threads(reader)
        self.statistics = Statistics(reader)
        self.mirror = Mirror(reader)
        self.backlog = BacklogQueries(reader, lambda: self._backlog)
        self._is_changing = False
        self._addresses = frozenset(map(mailbox_of, addresses))
        self._profile = profile
        self._writer = threading.RLock()
        self._judge = Classifier(TriageSettings())
        self._labels: LabelList | None = None
        self._meta: dict[str, str] = {}
        self._backlog: list[TierCount] = []
        self._known = _Known()
        self._searched_at = 0.0
        self._showing_overlay = False
        self._needs_recovery = False

    # Reading

    @contextmanager
    def reading(self) -> Iterator[Files]:
        """The files, showing every change that has been accepted."""
        self._show_overlay()
        with self.folder.opened() as files:
            yield files

    def query(self, sql: str, parameters: Sequence[Any] | dict[str, Any] = ()) -> list[Any]:
        """Ask DuckDB about what pending changes do not affect."""
        with self.folder.opened() as files:
            return files.tables.query(sql, parameters)

    def remembered(self, question: Hashable, ask: Callable[[Files], Result]) -> Result:
        """An answer that holds until the next write. Agents and views repeat their questions."""

        def compute() -> Result:
            with self._reader.open() as files:
                return ask(files)

        return self._reader.cached(question, compute)

    def inbox_rows(self) -> InboxRows:
        self._show_overlay()
        if (rows := self._known.inbox_rows) is None:
            with self.folder.opened() as files:
                known = self._known
                rows = known.inbox_rows = InboxRows.read(files.tables)
        return rows

    def message_rows(self) -> MessageRows:
        self._show_overlay()
        self._searched_at = time.monotonic()
        if (rows := self._known.message_rows) is None:
            with self.folder.opened() as files:
                known = self._known
                rows = known.message_rows = MessageRows.read(files.tables)
        return rows

    def rest_if_idle(self, seconds: float) -> None:
        """Give back memory. New mail keeps the files open, but is no reason to keep all rows."""
        if time.monotonic() - self._searched_at >= seconds:
            self._known.message_rows = None
        self.folder.close_if_idle(seconds)

    def is_own_address(self, address: str) -> bool:
        return mailbox_of(address) in self._addresses

    def chats_among(self, ids: Iterable[str]) -> set[str]:
        return self.backlog.chats_among(ids)

    def cards(self, ids: Iterable[str]) -> dict[str, Card]:
        """The cards of those of these messages that are held, by id."""
        with self._reader.open() as files:
            return files.bodies.cards_by_id(ids)

    def cards_by_key(self, keys: Iterable[int]) -> dict[int, Card]:
        """A message that is being deleted at this moment has no card, and is left out."""
        with self._reader.open() as files:
            return files.bodies.cards(keys)

    def parsed(self, keys: Iterable[int]) -> dict[int, ParsedMail]:
        with self._reader.open() as files:
            return files.bodies.parsed(keys)

    def original(self, key: int) -> bytes | None:
        """The whole message. Only imported mail and drafts have it."""
        with self._reader.open() as files:
            return files.bodies.original(key)

    def as_added(self, keys: Iterable[int]) -> list[NewMail]:
        """Messages as they were when they were added, without their originals."""
        with self._reader.open() as files:
            return [stored.mail for stored in files.bodies.stored(keys)]

    def size(self) -> int:
        return int(self._reader.cached_rows("SELECT count(*) FROM messages")[0][0])

    def search(self, query: Query, count: int, *, now: float) -> Found:
        """The newest `count` messages that surely match."""
        from index.search.matches import search

        hits, total = search(self, query, count)
        return Found(self.lists.by_key([hit.key for hit in hits], now=now), total)

    def matching_threads(self, query: Query) -> set[int]:
        """The keys of all threads with a message that surely matches."""
        from index.search.matches import matching_threads

        return matching_threads(self, query)

    def cached(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        """What `compute` derives from this index, kept until the next write."""
        return self._reader.cached(key, compute)

    def edition(self) -> Hashable:
        """Changes when mail comes or goes, or the sync moves. Once known, it opens no file."""
        return self.meta(_SERIAL), self.meta(SYNC), self.meta(_VIEWPOINT)

    @property
    def is_import_unfinished(self) -> bool:
        return bool(self.meta(_UNFINISHED))

    def set_import_unfinished(self, is_unfinished: bool) -> None:
        with self.changing() as change:
            change.meta[_UNFINISHED] = "yes" if is_unfinished else ""

    def open(self) -> None:
        """Open the files now. Raises `Unreadable` or `NewerFormat` if they cannot be read."""
        with self.folder.opened():
            pass

    @property
    def is_open(self) -> bool:
        return self.folder.is_open

    def close_if_idle(self, seconds: float) -> None:
        self.rest_if_idle(seconds)

    def close(self, *, delete: bool = False) -> None:
        """Close for good, once the work in hand is finished."""
        self.folder.retire(delete=delete)

    def compact(self) -> None:
        """Rewrite the message store, so that nothing of deleted mail is left in it."""
        with self._writing() as files:
            files.bodies.compact()

    def bytes_on_disk(self) -> int:
        total = 0
        for file in self.path.glob("*"):
            with suppress(FileNotFoundError):  # A write-ahead log comes and goes.
                total += file.stat().st_size
        return total

    def copy_to(self, folder: Path) -> None:
        """Copy both files as of one moment. Writers wait only while the small one is copied."""
        with self.folder.opened(), closing(sqlite3.connect(self.path / "mail.sqlite")) as bodies:
            with self.changing():
                bodies.execute("BEGIN")
                bodies.execute("SELECT count(*) FROM meta").fetchall()
                for file in self.path.glob("index.duckdb*"):
                    shutil.copyfile(file, folder / file.name)
            with closing(sqlite3.connect(folder / "mail.sqlite")) as copy:
                bodies.backup(copy)

    def check(self) -> Fault | None:
        from index.store import consistency

        return consistency.check(self)

    def repair(self, fault: Fault) -> None:
        from index.store import consistency

        consistency.repair(self, fault)

    @property
    def labels(self) -> LabelList:
        if self._labels is None:
            with self.folder.opened():
                return self.labels
        return self._labels

    def meta(self, name: str) -> str:
        """A value that a change kept, or an empty string."""
        if not self._meta:
            with self.folder.opened():
                pass
        return self._meta.get(name, "")

    @property
    def is_classified(self) -> bool:
        """False while mail is being loaded in bulk, or judged anew."""
        return bool(self.meta(_VIEWPOINT))

    # Writing

    @contextmanager
    def changing(self) -> Iterator[Transaction]:
        with self._writing() as files, self._change(files) as change:
            yield change

    def load(self, mails: list[NewMail]) -> int:
        """Add imported mail in bulk and count what was new. `judge` brings it into the filters."""
        with self._writing() as files:
            self._keep(files, {_VIEWPOINT: ""})
            stored = files.bodies.write(mails, imported=True)
            with self._change(files) as change:
                messages.insert(change.db, map(messages.new_message, stored))
            self._known = _Known()
            self._reader.invalidate()
            return len(stored)

    def classify(self) -> None:
        with self._writing() as files:
            self._judge_again(files)

    def set_owner(self, addresses: Iterable[str], profile: Profile) -> None:
        """Apply the owner's addresses and profile to the mail that is indexed already."""
        self._addresses, self._profile = frozenset(map(mailbox_of, addresses)), profile
        self.classify()

    def save_labels(self, **lists: Any) -> None:
        """Replace the `gmail` labels, the `local` ones or both."""
        with self._writing() as files:
            labels = msgspec.structs.replace(self.labels, **lists)
            if labels != self._labels:
                files.bodies.save_labels(labels)
                self._labels = labels
                self._judge_again(files)

    recall, judge, look_from, is_judged = meta, classify, set_owner, is_classified

    def _show_overlay(self) -> None:
        # In this order: a writer raises the flag before it takes what was touched.
        if self.overlay.is_touched or self._showing_overlay:
            with self._writing() as files:
                # A read inside a transaction leaves them to that transaction's commit.
                if self.overlay.is_touched and not self._is_changing:
                    with self._change(files):
                        pass

    @contextmanager
    def _writing(self) -> Iterator[Files]:
        with self.folder.opened() as files, self._writer:
            try:
                if self._needs_recovery:
                    self._recover(files)
                yield files
            except BaseException:
                self._needs_recovery = True
                self.folder.reopen_soon()
                raise

    @contextmanager
    def _change(self, files: Files) -> Iterator[Transaction]:
        touched: set[str] = set()
        self._is_changing = True
        try:
            with files.tables.transaction() as db:
                change = Transaction(files.bodies, db, Backlog(db, not self._backlog))
                yield change
                if self.overlay.is_touched:
                    self._showing_overlay = True
                    touched = self.overlay.take_touched()
                    change.held(touched)
                rewritten = change.finish(self._judge, self.overlay)
                change.meta[_SERIAL] = str(files.bodies.serial())
                self._write_meta(db, change.meta)
                waiting = tallies(db) if change.backlog.is_changed else self._backlog
            self._backlog = waiting
            self._meta.update(change.meta)
            self._known = self._known.after(rewritten)
            self._reader.invalidate()
        except BaseException:
            self.overlay.touch(touched)
            raise
        finally:
            self._showing_overlay = self._is_changing = False

    def _keep(self, files: Files, meta: dict[str, str]) -> None:
        with files.tables.transaction() as db:
            self._write_meta(db, meta)
        self._meta.update(meta)

    def _write_meta(self, db: Cursor, meta: dict[str, str]) -> None:
        new = [(name, value) for name, value in meta.items() if self._meta.get(name) != value]
        if changed := [row for row in new if row[0] in self._meta]:
            # One statement for all: each costs a tenth of what a new message does.
            cases = " ".join("WHEN ? THEN ?" for _ in changed)
            sql = f"UPDATE meta SET value = CASE name {cases} END WHERE name IN ?"
            db.execute(sql, [*chain(*changed), [name for name, _ in changed]])
        append(db, "meta", [row for row in new if row[0] not in self._meta])

    def _judge_again(self, files: Files) -> None:
        names = {id: name.lower() for id, name in self.labels.names().items()}
        wanted = TriageSettings(
            self._addresses,
            frozenset(self._profile.vips),
            self._profile.sender_kinds,
            {id: name for id, name in names.items() if name in MEANINGFUL_LABELS},
        )
        self._judge = Classifier(wanted)
        kept = self._meta.get(_VIEWPOINT)
        stored = msgspec.json.decode(kept, type=TriageSettings) if kept else None
        if stored == wanted:
            return
        self._keep(files, {_VIEWPOINT: ""})
        if stored and (stored.addresses, stored.rules) == (wanted.addresses, wanted.rules):
            with files.tables.transaction() as db:
                threads = reclassify.threads_affected(db, stored, wanted)
                reclassify.rejudge_threads(db, self._judge, threads)
        else:
            reclassify.rejudge_all(files.tables, self._judge)
        self._keep(files, {_VIEWPOINT: msgspec.json.encode(wanted).decode()})
        self._known = _Known()
        self._reader.invalidate()

    def _let_go(self) -> None:
        """The answers stay, so that a poll that finds nothing opens no file."""
        self._known.inbox_rows = self._known.message_rows = None

    # Recovery

    def _recover(self, files: Files) -> None:
        if self._needs_recovery:
            self._known = _Known()
            self._reader.invalidate()
        self._meta = dict(files.tables.query("SELECT name, value FROM meta"))
        self._labels = files.bodies.labels()
        with files.tables.transaction() as db:
            self._backlog = tallies(db)
        if files.bodies.serial() != int(self._meta.get(_SERIAL, 0)):
            self._follow_bodies(files)
        self._judge_again(files)
        pending = files.tables.query("SELECT id FROM messages WHERE marks & ? > 0", [Flag.PENDING])
        self.overlay.touch(message_id for (message_id,) in pending)
        self._needs_recovery = False

    def _follow_bodies(self, files: Files) -> None:
        """Bring DuckDB level with SQLite, after a crash between their commits or a lost file."""
        serial = files.bodies.serial()
        meta = {_VIEWPOINT: ""}
        if serial < int(self._meta.get(_SERIAL, 0)):
            meta[SYNC] = ""  # Bodies were lost, and only a new listing will ask for them again.
        self._keep(files, meta)
        held = files.bodies.keys_and_ids()
        indexed = set(files.tables.stream("SELECT key, id FROM messages"))
        if gone := [key for key, _ in indexed - held]:
            files.tables.query("DELETE FROM messages WHERE key IN ?", [gone])
        missing = sorted(key for key, _ in held - indexed)
        for start in range(0, len(missing), 500):
            stored = files.bodies.stored(missing[start : start + 500])
            with files.tables.transaction() as db:
                messages.insert(db, map(messages.new_message, stored))
        self._keep(files, {_SERIAL: str(serial)})
