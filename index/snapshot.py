"""An inbox's files as one archive: for snapshots, moves between nodes and backups."""

import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from index import checked_tar
from index.mail_index import MailIndex
from index.store.bodies import Bodies
from index.store.corruption import in_message_store

JUST_COPIED = "copied"
"""A file that marks an unpacked folder, until changes made since the copy are applied to it."""
_FORMAT_FILE = "mailpane-inbox"
_NAMES = ("mail.sqlite", "mail.sqlite-wal", "index.duckdb", "index.duckdb.wal")


def changed_at(folder: Path) -> float:
    """When an inbox was last written to, told without opening it."""
    times = [0.0]
    for name in _NAMES:
        with suppress(FileNotFoundError):
            if (status := (folder / name).stat()).st_size:
                times.append(status.st_mtime)
    return max(times)


def has_mail(folder: Path) -> bool:
    return (folder / "mail.sqlite").exists()


def is_just_copied(index: MailIndex) -> bool:
    """Whether the files were unpacked, and still lack the changes made since they were packed."""
    return (index.path / JUST_COPIED).exists()


def clear_just_copied(index: MailIndex) -> None:
    (index.path / JUST_COPIED).unlink(missing_ok=True)


@contextmanager
def left_as_found(index: MailIndex) -> Iterator[None]:
    """So that a round of all inboxes does not leave the idle ones open."""
    was_open = index.files.is_open
    try:
        yield
    finally:
        if not was_open:
            index.close_if_idle(0)


def pack_open(index: MailIndex, stream: IO[bytes], scratch: Path) -> None:
    """Raises `Damaged`, with nothing written, if the copy of the message store is not sound."""
    scratch.mkdir(parents=True, exist_ok=True)
    with left_as_found(index), TemporaryDirectory(dir=scratch) as folder:
        _copy(index, Path(folder))
        pack(Path(folder), stream)


def pack(folder: Path, stream: IO[bytes]) -> None:
    """Files that nothing has open."""
    with checked_tar.writing(stream, _FORMAT_FILE) as add:
        for name in _NAMES:
            if (folder / name).exists():
                add(folder / name, name)


def unpack(stream: IO[bytes], folder: Path, scratch: Path) -> None:
    """Replace an inbox's folder. A cut or damaged archive raises, and changes nothing."""
    scratch.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=scratch) as work:
        new = Path(work, "new")
        new.mkdir(mode=0o700)
        checked_tar.extract(
            stream, _FORMAT_FILE, lambda name: new / name if name in _NAMES else None
        )
        (new / JUST_COPIED).touch()
        folder.parent.mkdir(mode=0o700, exist_ok=True)
        if folder.exists():
            folder.rename(Path(work, "old"))
        new.rename(folder)


def _copy(index: MailIndex, folder: Path) -> None:
    """Copy both files as of one moment. Writers wait only while the small one is copied."""
    with (
        index.files.opened(),
        in_message_store(),
        closing(sqlite3.connect(index.path / "mail.sqlite")) as bodies,
    ):
        with index.changing():
            bodies.execute("BEGIN")
            bodies.execute("SELECT count(*) FROM meta").fetchall()
            for file in index.path.glob("index.duckdb*"):
                shutil.copyfile(file, folder / file.name)
        with closing(sqlite3.connect(folder / "mail.sqlite")) as copy:
            bodies.backup(copy)
        with closing(Bodies(folder / "mail.sqlite")) as copied:
            copied.verify()
