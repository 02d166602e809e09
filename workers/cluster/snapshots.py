"""Snapshots of inbox files in shared storage, so that a successor need not refetch the mail."""

import os
import secrets
from contextlib import suppress
from pathlib import Path

from index import copies, pages
from index.clock import Clock
from index.state.inbox_files import InboxFiles, Whereabouts
from workers.mailbox import Mailbox
from workers.options import NodeOptions

GROWTH = 0.1
"""An inbox that has grown or shrunk by this share is saved at once, as during its first sync."""


class Snapshots:
    def __init__(
        self, options: NodeOptions, cluster_id: str, home: str, files: InboxFiles, clock: Clock
    ) -> None:
        import fsspec

        self._store, root = fsspec.url_to_fs(options.snapshot_url)
        self._root = f"{root.rstrip('/')}/{cluster_id}"
        self._scratch = options.home / "scratch"
        self._seconds = options.snapshot_seconds
        self._home = home
        self._files = files
        self._clock = clock
        self._looked_at: dict[str, tuple[object, bool]] = {}
        """What each inbox's files were like when last compared, and whether that was saved."""

    def save_if_due(self, mailbox: Mailbox, last: Whereabouts) -> None:
        marks, now = (_marks(mailbox.index.folder.path), mailbox.is_gmail), self._clock()
        earlier, was_saved = self._looked_at.get(mailbox.id, (None, False))
        is_old = not last.snapshot_has_import or now - (last.snapshot_at or 0) >= self._seconds
        if marks == earlier and last.snapshot_has_import and (was_saved or not is_old):
            return
        count = pages.size(mailbox.index)
        has_grown = abs(count - last.snapshot_messages) > GROWTH * last.snapshot_messages
        # After a disconnect, the synced mail must leave the snapshot too.
        was_disconnected = isinstance(earlier, tuple) and earlier[1] and not mailbox.is_gmail
        is_due = is_old or has_grown or was_disconnected
        if is_due:
            self._save(mailbox, count, now)
        self._looked_at[mailbox.id] = (marks, is_due)

    def restore(self, inbox_id: str, name: str, folder: Path) -> None:
        with self._store.open(f"{self._root}/{inbox_id}/{name}", "rb") as stream:
            copies.unpack(stream, folder, self._scratch)

    def inbox_ids(self) -> set[str]:
        with suppress(FileNotFoundError):
            return set(map(_name, self._store.ls(self._root, detail=False, refresh=True)))
        return set()

    def delete(self, inbox_id: str) -> None:
        self._looked_at.pop(inbox_id, None)
        with suppress(FileNotFoundError):
            self._store.rm(f"{self._root}/{inbox_id}", recursive=True)

    def _save(self, mailbox: Mailbox, count: int, now: float) -> None:
        folder, name = f"{self._root}/{mailbox.id}", f"{secrets.token_hex(8)}.tar"
        self._store.makedirs(folder, exist_ok=True)
        if "file" in self._store.protocol:
            with suppress(PermissionError):
                Path(self._root).chmod(0o700)
        older = self._store.ls(folder, detail=False, refresh=True)
        new = f"{folder}/{name}"
        try:
            with self._store.open(new, "wb") as stream:
                copies.pack_open(mailbox.index, stream, self._scratch)
                if "file" in self._store.protocol:
                    stream.flush()
                    os.fsync(stream.fileno())
        except Exception:
            self._remove([new])  # Each further try would leave another part.
            raise
        # Only a snapshot that the database names counts, and only the files' holder can name one.
        values = {"snapshot": name, "snapshot_at": now, "snapshot_messages": count}
        self._remove(older if self._files.note_if_at(self._home, mailbox.id, **values) else [new])

    def _remove(self, paths: list[str]) -> None:
        for path in paths:
            with suppress(FileNotFoundError):
                self._store.rm(path)


def _name(path: str) -> str:
    return path.rstrip("/").rpartition("/")[2]


def _marks(folder: Path) -> list[tuple[str, int]]:
    """Tells a change without opening an idle inbox. Every write goes to a log file first."""
    marks = []
    for path in sorted(folder.glob("*wal")):
        with suppress(FileNotFoundError):
            if (status := path.stat()).st_size:
                marks.append((path.name, status.st_mtime_ns))
    return marks
