"""Backups: one tar file with the state database and every inbox's files."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory
from typing import IO, NamedTuple
from urllib.parse import unquote

from index import checked_tar, snapshot
from index.clock import MINUTE
from index.errors import Damaged, Invalid, NewerFormat, Refusal, Unavailable, Unreadable
from index.state.database import open_database, sqlite_url
from index.state.dump import copy_state
from index.state.inboxes import Inbox, Inboxes
from index.state.stores import Stores
from workers.cluster.cluster import Cluster
from workers.cluster.inbox_files import TRANSFER_SECONDS
from workers.inboxes.mailboxes import Mailboxes
from workers.jobs.repair import repair_now
from workers.options import NodeOptions

FORMAT_FILE = "mailpane-backup"
STATE_FILE = "state.db"
FLAW_HEADER = "x-mailpane-flaw"
_DRAFT_PREFIX = ".mailpane-backup-"
_ABANDONED_AFTER = 10 * MINUTE


class Written(NamedTuple):
    path: Path
    inboxes: int
    warnings: list[str]
    """One for each inbox that is not saved whole."""


class Backups:
    """Writes a backup of a running service. In a cluster, each inbox comes from its own node."""

    def __init__(
        self, stores: Stores, mailboxes: Mailboxes, cluster: Cluster | None, options: NodeOptions
    ) -> None:
        self._stores = stores
        self._mailboxes = mailboxes
        self._cluster = cluster
        self._options = options
        self._scratch = options.home / "scratch"

    def write(self, path: Path, home_files: Sequence[str] = ()) -> Written:
        """The file appears only when it is written. If it lacks mail, it replaces no other."""
        try:
            _remove_abandoned_drafts(path.parent)
            with NamedTemporaryFile(dir=path.parent, prefix=_DRAFT_PREFIX, delete=False) as file:
                try:
                    inboxes, warnings = self._write_to(file, home_files)
                    file.flush()
                    os.fsync(file.fileno())
                    if warnings and path.exists():
                        path = path.with_name(f"{path.name}.incomplete")
                    Path(file.name).replace(path)
                finally:
                    Path(file.name).unlink(missing_ok=True)
        except OSError as error:
            raise Invalid(f"The backup cannot be written to {path}: {error.strerror}.") from None
        return Written(path, inboxes, warnings)

    def pack_inbox(self, inbox_id: str, file: IO[bytes]) -> str:
        """Pack an inbox that is loaded here. Returns what is wrong with the copy, if anything."""
        mailbox = self._mailboxes.get(inbox_id)
        if mailbox is None:
            raise Unavailable(
                f"Inbox {inbox_id} was moved or deleted during the backup. Try again."
            )
        try:
            if mailbox.awaits:
                # So that lists say after a restore that mail is missing.
                mailbox.index.mark_import_unfinished()
            try:
                snapshot.pack_open(mailbox.index, file, self._scratch)
            except Damaged:
                repair_now(mailbox)
                snapshot.pack_open(mailbox.index, file, self._scratch)
        except (Unreadable, NewerFormat) as error:
            snapshot.pack(mailbox.index.path, file)
            return f"Its files are copied as they are: {error}"
        if mailbox.index.lost_mail:
            return "Damage on the disk cost it imported mail, which an earlier backup may have."
        return f"Its imported mail waits for {mailbox.awaits}." if mailbox.awaits else ""

    def _write_to(self, stream: IO[bytes], home_files: Sequence[str]) -> tuple[int, list[str]]:
        home = self._options.home
        self._scratch.mkdir(exist_ok=True)
        with (
            TemporaryDirectory(dir=self._scratch) as work,
            checked_tar.writing(stream, FORMAT_FILE) as add_file,
        ):
            for name in home_files:
                if (home / name).is_file():
                    add_file((home / name).resolve(), name)
            saved: set[str] = set()
            warnings: list[str] = []

            def add(inboxes: list[Inbox]) -> None:
                for inbox in (inbox for inbox in inboxes if inbox.id not in saved):
                    if self._pack_patiently(inbox, Path(work, "inbox"), warnings):
                        add_file(Path(work, "inbox"), f"inboxes/{inbox.id}")
                    saved.add(inbox.id)

            # Files first: sync and the outbox can bring them forward, but never back.
            add(self._stores.inboxes.all())
            state = open_database(sqlite_url(Path(work, STATE_FILE)))
            with state.begin() as connection:
                copy_state(self._stores.engine, connection)
            inboxes = Inboxes(state).all()
            state.dispose()
            add(inboxes)
            add_file(Path(work, STATE_FILE), STATE_FILE)
        return len(inboxes), warnings

    def _pack_patiently(self, inbox: Inbox, path: Path, warnings: list[str]) -> bool:
        """Waits out a move or a failover. False if the inbox has been deleted."""
        deadline = time.monotonic() + 2 * self._options.lease_seconds
        while True:
            try:
                with path.open("wb") as file:
                    flaw = self._pack(inbox, file)
                if flaw:
                    warnings.append(
                        f"Inbox {inbox.id} of {inbox.user_id} is not saved whole. {flaw}"
                    )
                return True
            except Refusal as refusal:
                if not self._stores.inboxes.among([inbox.id]):
                    return False
                if time.monotonic() > deadline:
                    raise Unavailable(
                        f"Inbox {inbox.id} could not be backed up. {refusal}"
                    ) from None
                time.sleep(0.5)

    def _pack(self, inbox: Inbox, file: IO[bytes]) -> str:
        if self._cluster and (owner := self._cluster.owner(inbox.user_id)):
            path = f"/inboxes/{inbox.id}"
            with self._cluster.peers.ask(owner, "GET", path, seconds=TRANSFER_SECONDS) as response:
                file.writelines(response.iter_content(1 << 20))
                return unquote(response.headers.get(FLAW_HEADER, ""))
        return self.pack_inbox(inbox.id, file)


def _remove_abandoned_drafts(folder: Path) -> None:
    """A server that was killed during a backup has left mail and the secret key in one."""
    for draft in folder.glob(f"{_DRAFT_PREFIX}*"):
        with suppress(OSError):
            if time.time() - draft.stat().st_mtime > _ABANDONED_AFTER:
                draft.unlink()
