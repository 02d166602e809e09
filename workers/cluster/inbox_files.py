"""The inbox files in this node's data folder: getting them, saving them and passing them on."""

import logging
import shutil
import tarfile
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from index import snapshot
from index.clock import HOUR, MINUTE, Clock
from index.errors import Unavailable
from index.state.inbox_files import FileLocation
from index.state.inboxes import Inbox
from index.state.nodes import Member
from index.state.stores import Stores
from workers.cluster.peers import Peers
from workers.cluster.snapshots import Snapshots
from workers.inboxes.mailbox import Mailbox
from workers.inboxes.mailboxes import Mailboxes
from workers.inboxes.replay import replay_local_changes
from workers.mail.coverage import sync_state
from workers.options import NodeOptions
from workers.tracebacks import type_and_place

log = logging.getLogger(__name__)

MARKER = "cluster.id"
"""Only an inbox folder with this cluster's id in this file is ever deleted as a stray."""
STALE_AFTER = HOUR
TRANSFER_SECONDS = 30 * MINUTE
IDS_PER_QUERY = 10_000
"""PostgreSQL takes at most 65,535 parameters."""


class LocalInboxFiles:
    """Fetches an inbox's files when its user comes to this node, and snapshots them while here."""

    def __init__(
        self,
        stores: Stores,
        mailboxes: Mailboxes,
        peers: Peers,
        home: str,
        options: NodeOptions,
        clock: Clock,
    ) -> None:
        self.locations = stores.inbox_files
        self._cluster_id = stores.nodes.cluster_id()
        self._snapshots = (
            Snapshots(options, self._cluster_id, home, self.locations, clock)
            if options.snapshot_url
            else None
        )
        self._inboxes = stores.inboxes
        self._clock = clock
        self._mailboxes = mailboxes
        self._peers = peers
        self._home = home
        self._root = options.home / "inboxes"
        self._scratch = options.home / "scratch"
        self._loaded: set[str] = set()

    def open(self, inbox: Inbox, members: dict[str, Member]) -> Mailbox:
        """Load an inbox from the best files that can be had."""
        folder, location = self._root / inbox.id, self.locations.of([inbox.id])[inbox.id]
        is_whole = is_here = location.home in (self._home, None) and snapshot.has_mail(folder)
        if not is_here and self._restore(inbox, location):
            is_whole = location.snapshot_has_import
        elif not is_here:
            is_whole = not inbox.holds_import
            if not inbox.is_import and not snapshot.has_mail(folder):
                self.locations.update(inbox.id, refetching=True)
                location = self.locations.of([inbox.id])[inbox.id]
        awaits = None
        if not is_whole:
            holder = next((one.id for one in members.values() if one.home == location.home), None)
            awaits = f"node {holder}" if holder else "the node where it was imported"
        mailbox = self._mailboxes.load(inbox, awaits=awaits, refetching=location.refetching)
        # Until this is noted, a crash makes the next start fetch the files again.
        if is_whole and location.home != self._home:
            self.locations.update(inbox.id, home=self._home)
        elif not is_whole and location.home is None:
            self.locations.update(inbox.id, home="")
        self._mark(folder)
        self._loaded.add(inbox.id)
        return mailbox

    def note_import(self, mailbox: Mailbox) -> None:
        """Record an import, so that no earlier snapshot is taken for a whole copy."""
        # The last snapshot may have been dated by a node whose clock is ahead.
        saved_at = self.locations.of([mailbox.id])[mailbox.id].snapshot_at or 0
        imported_at = max(self._clock(), saved_at + 0.001)
        self.locations.update(mailbox.id, home=self._home, imported_at=imported_at)
        self._mark(mailbox.index.path)

    def stop_waiting(self, mailbox: Mailbox) -> None:
        """Make do with the files that are here. Lists say that mail is missing, until an import."""
        mailbox.index.mark_import_unfinished()
        self.note_import(mailbox)
        mailbox.awaits = None
        replay_local_changes(mailbox)
        mailbox.wake()

    def send(self, inbox_id: str, to: Member) -> None:
        """Send the files of an inbox that is not loaded here."""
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
        return snapshot.has_mail(self._root / inbox_id)

    def maintain(self, is_closing: Callable[[], bool] = lambda: False) -> None:
        """Record new inboxes as held here, and save the snapshots that are due."""
        mailboxes = [one for one in self._mailboxes.all() if not one.awaits]
        locations = self.locations.of([mailbox.id for mailbox in mailboxes])
        self._loaded.update(locations)
        for mailbox in mailboxes:
            if is_closing():
                return
            if mailbox.is_removed:
                continue  # A round can take minutes, and it may be another node's by now.
            location = locations[mailbox.id]
            try:
                if location.home is None:
                    self.locations.update(mailbox.id, home=self._home)
                    self._mark(mailbox.index.path)
                if location.refetching and sync_state(mailbox) == "ready":
                    self.locations.update(mailbox.id, refetching=False)
                    mailbox.is_refetching = False
                if self._snapshots and not mailbox.imports_running:
                    self._snapshots.save_if_due(mailbox, location)
            except Exception as error:
                if not mailbox.is_removed:
                    log.warning("Inbox %s was not saved: %s", mailbox.id, type_and_place(error))
        loaded = {mailbox.id for mailbox in self._mailboxes.all()}
        self.purge_snapshots(self._loaded - loaded)
        self._loaded = loaded

    def purge_snapshots(self, among: set[str] | None = None) -> None:
        """Delete the snapshots of deleted inboxes: among these ids, or in all the storage."""
        if not self._snapshots:
            return
        ids = list(self._snapshots.inbox_ids() if among is None else among)
        for start in range(0, len(ids), IDS_PER_QUERY):
            some = ids[start : start + IDS_PER_QUERY]
            for inbox_id in some - self._inboxes.among(some).keys():
                self._snapshots.delete(inbox_id)

    def delete_strays(self) -> list[Inbox]:
        """Delete outdated copies of inboxes that are not loaded here.

        Returns those whose imported mail is only here, and must be sent to their new owner.
        """
        strays = {path.name: path for path in self._root.glob("*")}
        strays = {id: path for id, path in strays.items() if not self._mailboxes.get(id)}
        inboxes, locations = self._inboxes.among(strays), self.locations.of(strays)
        wanted_elsewhere = []
        for inbox_id, folder in strays.items():
            inbox, home, marker = inboxes.get(inbox_id), locations[inbox_id].home, folder / MARKER
            is_ours = marker.exists() and marker.read_text() == self._cluster_id
            if inbox and inbox.holds_import:
                # Never deleted as stale: it may hold mail that no other copy has.
                if home == self._home or (not home and self.has(inbox_id)):
                    wanted_elsewhere.append(inbox)
            elif is_ours and (not inbox or (home != self._home and _is_old(marker))):
                self.discard(inbox_id)
        return wanted_elsewhere

    def _restore(self, inbox: Inbox, location: FileLocation) -> bool:
        if not self._snapshots or not location.snapshot:
            return False
        try:
            self._snapshots.restore(inbox.id, location.snapshot, self._root / inbox.id)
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
