"""Writing to an inbox's index, one transaction at a time, and recovering after a crash."""

import math
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

from index.engine import Engine
from index.labels import LabelList
from index.records import Flag, NewMail, ParsedMail, Todo
from index.results import TierCount
from index.store import consistency, messages
from index.store.backlog import Backlog, tier_counts
from index.store.files import Files, IndexFiles
from index.store.overlay import Overlay
from index.store.reader import Reader
from index.store.tables import Cursor, append
from index.transaction import Transaction
from index.triage import reclassify
from index.triage.classify import MEANINGFUL_LABELS, Classifier
from index.triage.profile import Correction, Profile, TriageSettings, mailbox_of

# Names in the `meta` table.
SYNC = "sync"
"""The provider's sync state."""
DRAFTS = "drafts"
"""The provider's list of drafts."""
SERIAL = "serial"
"""The last write to SQLite that DuckDB has followed."""
SETTINGS = "viewpoint"
"""The `TriageSettings` that the verdicts assume. Empty while they are out of date."""

# Names of the message store's notes.
UNFINISHED = "unfinished import"
NO_INBOX_LABEL = "no inbox label"
"""What to tell the user of an import whose labels are in an unknown language."""
LOST = "lost"
"""The imported messages that a damaged store lost, as JSON: a name for each id."""


class IndexWriter:
    """The writing half of `MailIndex`. It keeps in memory the little that every read asks for."""

    def __init__(
        self, engine: Engine, path: Path, addresses: Iterable[str], profile: Profile
    ) -> None:
        self.overlay = Overlay()
        self.files = IndexFiles(engine, path, self._recover)
        self.reader = Reader(self.files, self._apply_pending)
        self.on_todo: Callable[[], None] = lambda: None
        """Called when mail has been added whose files are still to be read."""
        self._addresses = frozenset(map(mailbox_of, addresses))
        self._profile = profile
        self.corrections: dict[int, Correction] = {}
        """Call `classify` after changing them, unless the files have not been opened yet."""
        self._lock = threading.RLock()
        self._classifier = Classifier(TriageSettings())
        self._labels: LabelList | None = None
        self._meta: dict[str, str] = {}
        self._notes: dict[str, str] = {}
        self._backlog: list[TierCount] = []
        self._todo: dict[Todo, int] | None = None
        self._is_changing = False
        self._is_applying_pending = False
        self._needs_recovery = False

    @property
    def labels(self) -> LabelList:
        if self._labels is None:
            with self.files.opened():
                return self.labels
        return self._labels

    def meta(self, name: str) -> str:
        """A value that a transaction saved, or an empty string."""
        if not self._meta:
            with self.files.opened():
                pass
        return self._meta.get(name, "")

    def note(self, name: str) -> str:
        self.meta(SERIAL)  # The notes are read when the files first open.
        return self._notes.get(name, "")

    def save_note(self, name: str, value: str) -> None:
        with self._writing() as files:
            files.bodies.save_note(name, value)
            self._notes[name] = value

    @contextmanager
    def changing(self) -> Iterator[Transaction]:
        with self._writing() as files, self._transaction(files) as change:
            yield change

    def load(self, mails: list[NewMail]) -> int:
        """Add imported mail in bulk, and count what was new. Call `classify` after the last."""
        with self._writing() as files:
            self._save_meta(files, {SETTINGS: ""})
            stored = files.bodies.write(mails, imported=True)
            with self._transaction(files) as change:
                messages.insert(change.db, map(messages.new_message, stored))
            self.reader.invalidate()
            self._todo = None
            return len(stored)

    @property
    def todo_counts(self) -> dict[Todo, int]:
        """Once known it opens no file. It may still count mail that has since been deleted."""
        if (counts := self._todo) is None:
            with self.files.opened() as files, self._lock:
                counts = self._todo = files.bodies.todo_counts()
        return counts

    def finish_todo(self, kind: Todo, keys: list[int], parsed: Mapping[str, ParsedMail]) -> None:
        """Store the result of the work on these keys. After a crash it is done again."""
        with self._writing() as files:
            if parsed:
                with self._transaction(files) as change:
                    change.rewrite(parsed)
            files.bodies.finish(kind, keys)
            self._todo = files.bodies.todo_counts()

    def classify(self) -> None:
        with self._writing() as files:
            self._classify(files)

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
                self._classify(files)

    def compact(self) -> None:
        """Rewrite the message store, so that nothing of deleted mail is left in it."""
        with self._writing() as files:
            files.bodies.compact()

    def _apply_pending(self) -> None:
        # In this order: a writer sets the flag before it takes what was touched.
        if self.overlay.is_touched or self._is_applying_pending:
            with self._writing() as files:
                # A read inside a transaction leaves them to that transaction's commit.
                if self.overlay.is_touched and not self._is_changing:
                    with self._transaction(files):
                        pass

    @contextmanager
    def _writing(self) -> Iterator[Files]:
        with self.files.opened() as files, self._lock:
            try:
                if self._needs_recovery:
                    self._recover(files)
                yield files
            except BaseException:
                self._needs_recovery = True
                self.files.reopen_soon()
                raise

    @contextmanager
    def _transaction(self, files: Files) -> Iterator[Transaction]:
        touched: set[str] = set()
        self._is_changing = True
        try:
            with files.tables.transaction() as db:
                change = Transaction(files.bodies, db, Backlog(db, not self._backlog))
                yield change
                if self.overlay.is_touched:
                    self._is_applying_pending = True
                    touched = self.overlay.take_touched()
                    change.held(touched)
                written = change.finish(self._classifier, self.overlay)
                change.meta[SERIAL] = str(files.bodies.serial())
                self._write_meta(db, change.meta)
                waiting = tier_counts(db) if change.backlog.is_changed else self._backlog
            self._backlog = waiting
            self._meta.update(change.meta)
            self.reader.invalidate(min(written, default=math.inf))
            if change.has_documents:
                self._todo = None
                self.on_todo()
        except BaseException:
            self.overlay.touch(touched)
            raise
        finally:
            self._is_applying_pending = self._is_changing = False

    def _save_meta(self, files: Files, meta: dict[str, str]) -> None:
        with files.tables.transaction() as db:
            self._write_meta(db, meta)
        self._meta.update(meta)

    def _write_meta(self, db: Cursor, meta: dict[str, str]) -> None:
        new = [(name, value) for name, value in meta.items() if self._meta.get(name) != value]
        if changed := [row for row in new if row[0] in self._meta]:
            # One statement for all, because each costs a tenth of what a new message does.
            cases = " ".join("WHEN ? THEN ?" for _ in changed)
            sql = f"UPDATE meta SET value = CASE name {cases} END WHERE name IN ?"
            db.execute(sql, [*chain(*changed), [name for name, _ in changed]])
        append(db, "meta", [row for row in new if row[0] not in self._meta])

    def _classify(self, files: Files) -> None:
        """Classify the threads whose verdicts assume other settings than today's."""
        names = {id: name.lower() for id, name in self.labels.names().items()}
        wanted = TriageSettings(
            self._addresses,
            frozenset(self._profile.vips),
            self._profile.sender_kinds,
            {id: name for id, name in names.items() if name in MEANINGFUL_LABELS},
            self.corrections,
        )
        self._classifier = Classifier(wanted)
        saved = self._meta.get(SETTINGS)
        assumed = msgspec.json.decode(saved, type=TriageSettings) if saved else None
        if assumed == wanted:
            return
        self._save_meta(files, {SETTINGS: ""})
        if assumed and (assumed.addresses, assumed.rules) == (wanted.addresses, wanted.rules):
            with files.tables.transaction() as db:
                threads = reclassify.threads_affected(db, assumed, wanted)
                reclassify.reclassify_threads(db, self._classifier, threads)
        else:
            reclassify.reclassify_all(files.tables, self._classifier)
        self._save_meta(files, {SETTINGS: msgspec.json.encode(wanted).decode()})
        self.reader.invalidate()

    def _recover(self, files: Files) -> None:
        """Runs as the files open, and after a write that failed."""
        if self._needs_recovery:
            self.reader.invalidate()
        self._meta = dict(files.tables.query("SELECT name, value FROM meta"))
        self._labels, self._notes = files.bodies.labels(), files.bodies.notes()
        if self._meta.get(UNFINISHED) and UNFINISHED not in self._notes:
            files.bodies.save_note(UNFINISHED, "yes")  # Format 1 kept it in DuckDB.
            self._notes[UNFINISHED] = "yes"
        with files.tables.transaction() as db:
            self._backlog = tier_counts(db)
        if files.bodies.serial() != int(self._meta.get(SERIAL, 0)):
            self._follow_bodies(files)
        self._classify(files)
        pending = files.tables.query(f"SELECT id FROM messages WHERE flags & {Flag.PENDING} > 0")
        self.overlay.touch(message_id for (message_id,) in pending)
        self._needs_recovery, self._todo = False, None

    def _follow_bodies(self, files: Files) -> None:
        """Bring DuckDB level with SQLite, after a crash between their commits or a lost file."""
        serial = files.bodies.serial()
        meta = {SETTINGS: ""}
        if serial < int(self._meta.get(SERIAL, 0)):
            meta[SYNC] = ""  # Bodies were lost, and only a full sync will ask for them again.
        self._save_meta(files, meta)
        consistency.match_rows(files)
        self._save_meta(files, {SERIAL: str(serial)})
