"""The inbox files in this node's data folder: getting them, saving them and passing them on."""

import logging
import shutil
import tarfile
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from index.clock import HOUR, MINUTE
from index.errors import Unavailable
from index.state.inbox_files import FileLocation, InboxFiles
from index.state.inboxes import Inbox
from index.state.nodes import Member
from index.store import snapshot
from workers.accounts.mailbox import Mailbox, Services
from workers.accounts.mailboxes import Mailboxes
from workers.cluster.peers import Peers
from workers.cluster.snapshots import Snapshots
from workers.imports.importer import UNFINISHED
from workers.imports.replay import replay_local_changes
from workers.jobs.queue import type_and_place
from workers.mail.coverage import sync_state

log = logging.getLogger(__name__)

MARKER = "cluster.id"
"""Marks a folder as this cluster's. No other is ever deleted, whatever the database says."""
STALE_AFTER = HOUR
TRANSFER_SECONDS = 30 * MINUTE
IDS_PER_QUERY = 10_000
"""PostgreSQL takes at most 65,535 parameters."""


class LocalInboxFiles:
    def __init__(
        self,
        services: Services,
        mailboxes: Mailboxes,
        files: InboxFiles,
        peers: Peers,
        cluster_id: str,
        home: str,
    ) -> None:
        options = services.options
        self.files = files
        self.snapshots = (
            Snapshots(options, cluster_id, home, files, services.clock)
            if options.snapshot_url
            else None
        )
        self._services = services
        self._mailboxes = mailboxes
        self._peers = peers
        self._cluster_id = cluster_id
        self._home = home
        self._root = options.home / "inboxes"
        self._scratch = options.home / "scratch"
        self._held: set[str] = set()
        # A node that was killed while it copied an inbox has left that mail here.
        for leftover in self._scratch.glob("tmp*"):
            shutil.rmtree(leftover, ignore_errors=True)

    def open(self, inbox: Inbox, members: dict[str, Member]) -> Mailbox:
        """Load an inbox from the best files that can be had."""
        folder, where = self._root / inbox.id, self.files.of([inbox.id])[inbox.id]
        is_whole = is_here = (
            where.home in (self._home, None) and (folder / snapshot.BODIES).exists()
        )
        if not is_here and self._restore(inbox, where):
            is_whole = where.snapshot_has_import
        elif not is_here:
            is_whole = not inbox.holds_import
            if inbox.source == "gmail" and not (folder / snapshot.BODIES).exists():
                self.files.note(inbox.id, refetching=True)
                where = self.files.of([inbox.id])[inbox.id]
        awaits = None
        if not is_whole:
            holder = next((one.id for one in members.values() if one.home == where.home), None)
            awaits = f"node {holder}" if holder else "the node where it was imported"
        mailbox = self._mailboxes.load(inbox, awaits=awaits, refetching=where.refetching)
        # Until this is noted, a crash makes the next start fetch the files again.
        if is_whole and where.home != self._home:
            self.files.note(inbox.id, home=self._home)
        elif not is_whole and where.home is None:
            self.files.note(inbox.id, home="")
        self._mark(folder)
        self._held.add(inbox.id)
        return mailbox

    def note_import(self, mailbox: Mailbox) -> None:
        """Earlier snapshots lack this mail."""
        # The last snapshot may have been dated by a node whose clock is ahead.
        saved_at = self.files.of([mailbox.id])[mailbox.id].snapshot_at or 0
        imported_at = max(self._services.clock(), saved_at + 0.001)
        self.files.note(mailbox.id, home=self._home, imported_at=imported_at)
        self._mark(mailbox.index.folder.path)

    def stop_waiting(self, mailbox: Mailbox) -> None:
        """Make do with the files that are here. Lists say that mail is missing, until an import."""
        with mailbox.index.changing() as change:
            change.meta[UNFINISHED] = "yes"
        self.note_import(mailbox)
        mailbox.awaits = None
        replay_local_changes(mailbox)
        mailbox.wake()

    def send(self, inbox_id: str, to: Member) -> None:
        """An inbox that is not loaded here."""
        self._scratch.mkdir(exist_ok=True)
        with TemporaryFile(dir=self._scratch) as archive:
            snapshot.pack(self._root / inbox_id, archive)
            with self._peers.ask(to, "PUT", f"/inboxes/{inbox_id}", archive, TRANSFER_SECONDS):
                pass

    def receive(self, inbox_id: str, archive: IO[bytes]) -> None:
        snapshot.unpack(archive, self._root / inbox_id, self._scratch)
        self._mark(self._root / inbox_id)

    def discard(self, inbox_id: str) -> None:
        shutil.rmtree(self._root / inbox_id, ignore_errors=True)

    def has(self, inbox_id: str) -> bool:
        return (self._root / inbox_id / snapshot.BODIES).exists()

    def look_after_loaded(self, is_closing: Callable[[], bool] = lambda: False) -> None:
        """Note new inboxes as ours, and save the snapshots that are due."""
        mailboxes = [one for one in self._mailboxes.all() if not one.awaits]
        whereabouts = self.files.of([mailbox.id for mailbox in mailboxes])
        self._held.update(whereabouts)
        for mailbox in mailboxes:
            if is_closing():
                return
            if mailbox.is_removed:
                continue  # A round can take minutes, and it may be another node's by now.
            where = whereabouts[mailbox.id]
            try:
                if where.home is None:
                    self.files.note(mailbox.id, home=self._home)
                    self._mark(mailbox.index.folder.path)
                if where.refetching and sync_state(mailbox) == "ready":
                    self.files.note(mailbox.id, refetching=False)
                    mailbox.is_refetching = False
                if self.snapshots and not mailbox.imports_running:
                    self.snapshots.save_if_due(mailbox, where)
            except Exception as error:
                if not mailbox.is_removed:
                    log.warning("Inbox %s was not saved: %s", mailbox.id, type_and_place(error))
        held = {mailbox.id for mailbox in self._mailboxes.all()}
        self.delete_snapshots_of_deleted(self._held - held)
        self._held = held

    def delete_snapshots_of_deleted(self, inbox_ids: set[str]) -> None:
        if not self.snapshots:
            return
        ids = list(inbox_ids)
        for start in range(0, len(ids), IDS_PER_QUERY):
            some = ids[start : start + IDS_PER_QUERY]
            for inbox_id in some - self._services.inboxes.among(some).keys():
                self.snapshots.delete(inbox_id)

    def tidy(self) -> list[Inbox]:
        """Delete copies that no longer count. Returns the imports that only we have whole."""
        strays = {path.name: path for path in self._root.glob("*")}
        strays = {id: path for id, path in strays.items() if not self._mailboxes.get(id)}
        inboxes, whereabouts = self._services.inboxes.among(strays), self.files.of(strays)
        wanted_elsewhere = []
        for inbox_id, folder in strays.items():
            inbox, home, marker = inboxes.get(inbox_id), whereabouts[inbox_id].home, folder / MARKER
            is_ours = marker.exists() and marker.read_text() == self._cluster_id
            if inbox and inbox.holds_import:
                # Never deleted as stale: it may hold mail that no other copy has.
                if home == self._home or (not home and self.has(inbox_id)):
                    wanted_elsewhere.append(inbox)
            elif is_ours and (not inbox or (home != self._home and _is_old(marker))):
                self.discard(inbox_id)
        return wanted_elsewhere

    def _restore(self, inbox: Inbox, where: FileLocation) -> bool:
        if not self.snapshots or not where.snapshot:
            return False
        try:
            self.snapshots.restore(inbox.id, where.snapshot, self._root / inbox.id)
        except (FileNotFoundError, tarfile.TarError) as error:
            log.error("The snapshot of inbox %s is unusable: %s", inbox.id, type(error).__name__)
            return False
        except OSError as error:
            log.error("The snapshot of inbox %s was not read: %s", inbox.id, type_and_place(error))
            raise Unavailable("This user's mail cannot be restored yet. Try again.") from None
        return True

    def _mark(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (folder / MARKER).write_text(self._cluster_id)


def _is_old(marker: Path) -> bool:
    """A fresh copy may be one that another node is handing to us."""
    return time.time() - marker.stat().st_mtime > STALE_AFTER
