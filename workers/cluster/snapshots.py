"""Snapshots of inbox files in shared storage, so that a successor need not refetch the mail."""

import os
import secrets
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from index import snapshot
from index.clock import MINUTE, Clock
from index.state.inbox_files import FileLocation, InboxFiles
from workers.inboxes.mailbox import Mailbox
from workers.options import NodeOptions

GROWTH = 0.1
"""An inbox that has grown or shrunk by this share is saved early, as during its first sync."""
MESSAGES_A_SECOND = 1
"""About what Gmail's quota lets an inbox fetch."""


class _LastCheck(NamedTuple):
    """An inbox as it was when last compared with its snapshot."""

    at: float
    changed_at: float
    is_synced: bool
    is_saved: bool


class Snapshots:
    """Keeps one snapshot of each inbox under SNAPSHOT_URL, and decides when to renew it."""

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
        self._checks: dict[str, _LastCheck] = {}

    def save_if_due(self, mailbox: Mailbox, last: FileLocation) -> None:
        if last.snapshot and mailbox.inbox.holds_import and mailbox.index.lost_mail:
            return  # The last snapshot still has that mail.
        changed_at, now = snapshot.changed_at(mailbox.index.path), self._clock()
        saved_at = last.snapshot_at or 0
        is_synced = mailbox.provider.capabilities.syncs
        check = _LastCheck(now, changed_at, is_synced, is_saved=changed_at < saved_at)
        earlier = self._checks.setdefault(mailbox.id, check)
        has_changed = changed_at != earlier.changed_at
        is_due = (
            not last.snapshot_has_import
            or (now - saved_at >= self._seconds and (has_changed or not earlier.is_saved))
            # After a disconnect, the synced mail must leave the snapshot too.
            or (earlier.is_synced and not is_synced)
        )
        # Counting opens the files, and a large inbox takes a while to grow by its share.
        pause = min(GROWTH * last.snapshot_messages / MESSAGES_A_SECOND, 10 * MINUTE)
        if not is_due and not (has_changed and now - earlier.at >= pause):
            return
        with snapshot.left_as_found(mailbox.index):
            count = mailbox.index.size()
            is_due |= abs(count - last.snapshot_messages) > GROWTH * last.snapshot_messages
            if is_due:
                self._save(mailbox, count, now)
        self._checks[mailbox.id] = check._replace(is_saved=is_due)

    def restore(self, inbox_id: str, name: str, folder: Path) -> None:
        with self._store.open(f"{self._root}/{inbox_id}/{name}", "rb") as stream:
            snapshot.unpack(stream, folder, self._scratch)

    def inbox_ids(self) -> set[str]:
        with suppress(FileNotFoundError):
            return set(map(_name, self._store.ls(self._root, detail=False, refresh=True)))
        return set()

    def delete(self, inbox_id: str) -> None:
        self._checks.pop(inbox_id, None)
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
                snapshot.pack_open(mailbox.index, stream, self._scratch)
                if "file" in self._store.protocol:
                    stream.flush()
                    os.fsync(stream.fileno())
        except Exception:
            self._remove([new])  # Otherwise each attempt would leave a partial file.
            raise
        # The database names the valid snapshot. A node that has lost the files cannot change it.
        values = {"snapshot": name, "snapshot_at": now, "snapshot_messages": count}
        self._remove(older if self._files.update_if_at(self._home, mailbox.id, **values) else [new])

    def _remove(self, paths: list[str]) -> None:
        for path in paths:
            with suppress(FileNotFoundError):
                self._store.rm(path)


def _name(path: str) -> str:
    return path.rstrip("/").rpartition("/")[2]
