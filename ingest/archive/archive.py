"""Two passes over an archive: the first catalogues its messages, and the second reads them."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from itertools import chain, groupby
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from types import MappingProxyType
from typing import Any

from msgspec import Struct, json

from index.errors import Invalid, NotFound
from index.records import KnownMail, Label
from ingest.archive import mbox
from ingest.archive.catalogue import Catalogue
from ingest.archive.files import FileReader, NameSample, files_in
from ingest.archive.folders import IN_INBOX, IN_SENT
from ingest.archive.labels import Labeller
from ingest.archive.scan import RawMessage, ScannedMessage, scan
from ingest.archive.threads import Threads
from ingest.archive.truncated import TruncatedMessage
from ingest.mime import parse_addresses, read_body

Progress = Callable[[int, int], None]
BatchMap = Callable[
    [Callable[[list[RawMessage]], list[ScannedMessage]], Iterator[RawMessage]],
    Iterable[Iterable[ScannedMessage | None]],
]
"""Runs a function over batches of messages. None stands for a message that could not be read."""
_FORMS = "Give an mbox (also .gz, or Takeout's .zip or .tgz), a Maildir, or .eml or .emlx files."
_FROM_OUTLOOK = (
    "Export them as .eml or mbox: save them from Outlook on the web, or convert them with readpst "
    "or msgconvert."
)
_PROGRESS_STEP = 1 << 18


class ArchivedMail(Struct):
    """A message that is ready to be imported, with its ids and labels decided."""

    id: str
    thread_id: str
    received_ms: int
    labels: frozenset[str]
    raw: bytes
    replaces: bool = False
    """An earlier import of a truncated file stored only the start of this message."""


@contextmanager
def open_archive(
    paths: Sequence[Path],
    addresses: Sequence[str] = (),
    *,
    scratch: Path,
    roles: Mapping[str, str] = MappingProxyType({}),
    progress: Progress | None = None,
    spread: BatchMap = lambda work, copies: (work([copy]) for copy in copies),
) -> Iterator["Archive"]:
    """Makes the first pass, in a folder of its own under `scratch` that is removed on exit.

    `progress` is told the bytes done and the bytes in all.
    """
    owner = _given_owner(addresses)
    if not paths:
        raise Invalid(f"There is nothing to import. {_FORMS}")
    scratch.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix="import-", dir=scratch) as folder:
        catalogue = Catalogue(Path(folder, "catalogue.sqlite"))
        with closing(catalogue.db):
            notes = _FirstPass(catalogue, progress or (lambda done, total: None)).run(paths, spread)
            yield Archive(catalogue, owner, notes, roles)


class Archive:
    """A catalogued archive: whose mail it is, its labels, and its distinct messages."""

    owner: list[str]
    """Lower-case addresses, the main one first. Empty if nothing shows whose mail this is."""
    labels: list[Label]
    """Every label that its mail has, system labels included."""
    count: int
    unreadable: int
    """Messages that the first pass failed on. `count` leaves them out."""
    has_gmail_ids: bool
    notes: list[str]
    """Sentences for the user. `mail` adds one if a file changes while it is read."""

    def __init__(
        self, catalogue: Catalogue, owner: list[str], notes: list[str], roles: Mapping[str, str]
    ) -> None:
        self._catalogue = catalogue
        self._db = db = catalogue.db
        self.notes = notes
        self.unreadable = catalogue.unreadable
        self.count, gmail_ids = db.execute(
            "SELECT count(*), max(id != content_id) FROM mail"
        ).fetchone()
        self.has_gmail_ids = bool(gmail_ids)
        has_inbox, folders = db.execute(
            f"SELECT max(flags & {IN_INBOX}), count(DISTINCT folders) FROM mail"
        ).fetchone()
        if folders == 1:
            db.execute("UPDATE mail SET folders = ''")  # A label on all the mail would say nothing.
        listed = "SELECT gmail_labels, count(*) FROM mail WHERE gmail_labels > '' GROUP BY 1"
        self._labeller = Labeller(db.execute(listed), roles, bool(has_inbox))
        self.has_foreign_labels = self._labeller.is_foreign
        self.owner = owner or self._infer_owner()
        if not self.owner:
            notes.append(
                "Nothing shows whose mail this is, so none of it counts as yours. "
                "Name the owner with --address."
            )
        kinds = db.execute("SELECT DISTINCT gmail_labels, folders, flags, sender FROM mail")
        for listed, folders, flags, sender in kinds:
            self._labeller.label_ids(listed, folders, flags, sender in self.owner)
        self.labels = self._labeller.used()

    def mail(self, known: Iterable[KnownMail] = ()) -> Iterator[ArchivedMail]:
        """The messages that are not in `known`, which is read to its end before the first."""
        self._catalogue.forget_held()
        for held in known:
            self._catalogue.hold(held)
        threads = Threads(self._db, self.owner)
        for raw, row in self._reread():
            number, mail_id, thread, ms, sender, flags, folders, listed, is_held, start = row
            labels = self._labeller.label_ids(listed, folders, flags, sender in self.owner)
            truncated = start and json.decode(start, type=TruncatedMessage)
            if truncated and truncated.is_completed_by(read_body(raw)):
                yield ArchivedMail(truncated.id, truncated.thread_id, ms, labels, raw, True)
            elif not is_held:
                if not thread:
                    root = threads.root(number)
                    thread = mail_id if root == number else self._thread_id(root)
                yield ArchivedMail(mail_id, thread, ms, labels, raw)

    def _reread(self) -> Iterator[tuple[bytes, list[Any]]]:
        rows = self._db.execute("""
            SELECT path, name, position, mail.size, row, id, thread, received_ms, sender, flags,
                folders, gmail_labels, is_held, truncated
            FROM mail JOIN file ON file = number
            WHERE is_held IS NULL OR truncated IS NOT NULL ORDER BY file, position
        """)
        reader, changed = FileReader(), NameSample()
        for (path, name), wanted in groupby(rows, itemgetter(0, 1)):
            name = os.fsdecode(name)
            with closing(reader.read(path, name)) as found:
                entries = enumerate(found)
                for _, _, position, size, *row in wanted:
                    raw = next((entry.raw for n, (_, entry) in entries if n == position), None)
                    if raw is None or len(raw) != size:
                        changed.add(name)
                        break
                    yield raw, row
        if changed.count:
            self.notes.append(f"Changed during the import, so run it again: {changed}.")

    def _thread_id(self, root: int) -> str:
        query = "SELECT coalesce(thread, id) FROM mail WHERE row = ?"
        return str(self._db.execute(query, (root,)).fetchone()[0])

    def _infer_owner(self) -> list[str]:
        sent: Counter[str] = Counter()
        sent_by_gmail: Counter[str] = Counter()
        for listed, flags, sender, count in self._db.execute(
            "SELECT gmail_labels, flags, sender, count(*) FROM mail GROUP BY 1, 2, 3"
        ):
            if listed and "SENT" in self._labeller.label_ids(listed, "", 0, False):
                sent_by_gmail[sender] += count
            elif flags & IN_SENT:
                sent[sender] += count
        return self._catalogue.owner_detector.owner(sent, sent_by_gmail)


class _FirstPass:
    """Reads every file once, and puts what each message's headers say into the catalogue."""

    def __init__(self, catalogue: Catalogue, progress: Progress) -> None:
        self._catalogue = catalogue
        self._progress = progress
        self._reader = FileReader(self._advance)
        self._oversize = NameSample()
        self._without_mail: list[Invalid] = []
        self._done = self._told = self._total = 0

    def run(self, paths: Sequence[Path], spread: BatchMap) -> list[str]:
        for given, path in enumerate(paths):
            self._list(given, path)
        self._progress(0, self._total)
        copies = (copy for given, path in enumerate(paths) for copy in self._read(given, path))
        for seen in chain.from_iterable(spread(scan, copies)):
            if seen:
                self._catalogue.add(seen)
            else:
                self._catalogue.unreadable += 1
        if len(self._without_mail) == len(paths):
            raise self._without_mail[0]
        self._catalogue.finish()
        self._progress(self._total, self._total)
        reader = self._reader
        limit = f"{mbox.MAX_MESSAGE_BYTES / 1e6:g} MB"
        notes = (
            (reader.damaged, "Truncated or damaged, so only whole messages were imported"),
            (reader.unreadable, "Skipped, as they could not be read"),
            (reader.outlook, f"Skipped, as they are Outlook files. {_FROM_OUTLOOK} The files are"),
            (reader.strays, "Skipped, as they are not mail"),
            (self._oversize, f"Messages over {limit} were cut to that size"),
        )
        empty = [one.text.removesuffix(f" {_FORMS}") for one in self._without_mail]
        return empty + [f"{sentence}: {names}." for names, sentence in notes if names.count]

    def _list(self, given: int, path: Path) -> None:
        try:
            if not path.exists():
                raise NotFound(f"{path} does not exist. Check the path.")
            is_folder = path.is_dir()
            if not is_folder and not path.is_file():
                raise Invalid(f"{path} is not a file or a folder. Save the mail to a file first.")
            alone = [(str(path), path.name, path.stat().st_size)]
            for file, name, size in files_in(path, self._reader.unreadable) if is_folder else alone:
                self._total += size
                self._catalogue.db.execute(
                    "INSERT INTO file VALUES (NULL, ?, ?, ?, ?)",
                    (given, os.fsencode(file), os.fsencode(name), size),
                )
        except OSError as error:
            raise Invalid(f"{error.filename} cannot be read: {error.strerror}.") from error

    def _read(self, given: int, top: Path) -> Iterator[RawMessage]:
        reader = self._reader
        before = reader.unreadable.count, reader.damaged.count, reader.outlook.count
        start, has_mail = self._done, False
        for number, path, name, size in self._catalogue.db.execute(
            "SELECT number, path, name, size FROM file WHERE given = ?", (given,)
        ):
            found = reader.read(path, os.fsdecode(name))
            for position, (place, entry) in enumerate(found):
                has_mail = True
                is_open = entry.ending is mbox.Ending.OPEN
                yield RawMessage(
                    number, position, place.flags, place.label, is_open, entry.separator, entry.raw
                )
                if entry.ending is mbox.Ending.OVERSIZE:
                    self._oversize.add(f"message {position + 1} of {place.name}")
            self._done += size
            self._advance(0)
        if has_mail:
            return
        if reader.unreadable.count > before[0]:
            raise Invalid(f"{top} cannot be read. Check its permissions.")
        if reader.damaged.count > before[1]:
            raise Invalid(
                f"{top} is truncated, damaged or locked with a password, and holds no whole "
                "message that can be read. Download or unpack it again."
            )
        problem = "is empty" if self._done == start else "holds no mail"
        advice = _FORMS
        if reader.outlook.count > before[2]:
            problem, advice = "holds Outlook files, which Mailpane cannot read", _FROM_OUTLOOK
        # Takeout splits a large export into parts, and only some of them hold mail.
        self._without_mail.append(Invalid(f"{top} {problem}. {advice}"))

    def _advance(self, position: int) -> None:
        done = min(self._done + position, self._total)
        if done >= self._told + _PROGRESS_STEP:
            self._told = done
            self._progress(done, self._total)


def _given_owner(addresses: Sequence[str]) -> list[str]:
    owner: list[str] = []
    for text in addresses:
        found = [one.address for one in parse_addresses(text)]
        if not found or not all("@" in address for address in found):
            raise Invalid(f"{text!r} is not an email address. Give one like ana@example.com.")
        owner += found
    return list(dict.fromkeys(owner))
