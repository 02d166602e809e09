"""How far an inbox's sync has come. It commits with the rows that it describes."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import msgspec
from msgspec import Struct

from index.clock import Clock
from index.labels import DISCARDED, DRAFT, INBOX, SPAM, STARRED, TRASH, UNREAD, Labels, pack
from index.mail_index import MailIndex
from index.records import Tier
from index.results import Location
from index.transaction import Transaction
from index.writer import SYNC
from ingest.imap.client import Place
from ingest.imap.folders import ARCHIVE
from ingest.imap.responses import DELETED, FLAGGED, SEEN, Status


class FolderState(Struct):
    label: str
    validity: int
    first_top: int
    """The highest UID when the folder was first seen. Mail above it has arrived since."""
    top: int = 0
    """Every copy up to this UID has a location."""
    status: Status | None = None
    """What the server said before the last scan. None until the folder is listed to its end."""


class SyncState(Struct):
    """Field names are part of the stored format."""

    cursor: int | None = None
    """The time of the last change in milliseconds, so that it still grows after a rebuild."""
    synced_at: float | None = None
    folders: dict[str, FolderState] = {}
    unidentified: dict[int, int] = {}
    """How many locations wait for their headers, by tier."""
    missing: int = 0
    """How many messages have no known copy."""
    rematching: bool = False
    """Mail that is held may be among the unidentified, so labels cannot be relied on yet."""
    position: int = 0
    """How many ids have entered the backlog."""

    @property
    def is_listed(self) -> bool:
        return bool(self.folders) and all(one.status for one in self.folders.values())

    def place(self, folder: str) -> Place:
        return Place(folder, self.folders[folder].validity)

    def with_label(self, label: str) -> list[str]:
        return [name for name, folder in self.folders.items() if folder.label == label]

    def label_of(self, copy: Location) -> str:
        return self.folders[copy.folder].label

    def labels(self, copies: list[Location]) -> Labels:
        """Of a message with these live copies."""
        kept = [one for one in copies if self.label_of(one) not in DISCARDED] or copies
        labels = {self.label_of(one) for one in kept} - {ARCHIVE}
        if TRASH in labels:
            labels.discard(SPAM)
        # Each copy has its own flags. The one in the inbox is the one that people act on.
        shown = [one for one in kept if self.label_of(one) == INBOX] or kept
        if DRAFT not in labels and any(not one.flags & SEEN for one in shown):
            labels.add(UNREAD)
        if any(one.flags & FLAGGED for one in shown):
            labels.add(STARRED)
        return frozenset(labels)


def live(copies: Iterable[Location]) -> list[Location]:
    return [one for one in copies if one.folder and not one.flags & DELETED]


def state_of(index: MailIndex) -> SyncState:
    """A copy of its own, which the caller may change."""
    return _decode(index.meta(SYNC) or "{}")


class Update:
    """One transaction on the locations, which brings labels and the backlog along."""

    def __init__(self, change: Transaction, state: SyncState, now: float) -> None:
        self.change, self.locations, self.state = change, change.locations, state
        self.version = state.cursor = max((state.cursor or 0) + 1, int(now * 1000))

    def relabel(self, ids: Iterable[str], *, unless_found: bool = False) -> None:
        """Show these messages as their locations now are.

        One with no copy left may be on its way to another folder, so it is only marked as missing.
        `unless_found` says that it has been looked for, and is deleted.
        """
        if not (ids := list(dict.fromkeys(filter(None, ids)))):
            return
        change, located = self.change, self.locations.of(ids)
        copies = {id: its for id in ids if (its := live(located.get(id, ())))}
        marked = {id for id, its in located.items() if not its[0].folder}
        gone = [id for id in ids if id not in copies]
        held = change.held(ids if unless_found else copies)
        self.locations.unmark_missing(marked if unless_found else marked & copies.keys())
        if unless_found:
            change.remove([held[id] for id in gone if id in held])
            change.backlog.remove(gone)
        else:
            self.locations.add([Location("", 0, 0, 0, id) for id in gone if id not in marked])
        wanted: dict[Tier, list[tuple[str, str]]] = {}
        for id, its in copies.items():
            labels = self.state.labels(its)
            if id not in held:
                wanted.setdefault(self._tier(its, labels), []).append((id, its[0].thread_id))
            elif held[id].mirror != (packed := pack(labels)):
                held[id].mirror, held[id].history_id = packed, self.version
        for tier, refs in wanted.items():
            change.backlog.add(refs, tier, self.state.position)
            self.state.position += len(refs)

    def _tier(self, copies: list[Location], labels: Labels) -> Tier:
        if any(one.uid > self.state.folders[one.folder].first_top for one in copies):
            return Tier.NEW
        if INBOX in labels:
            return Tier.UNREAD if UNREAD in labels else Tier.INBOX
        return Tier.CONTEXT if DRAFT in labels else Tier.WINDOW


@contextmanager
def updating(index: MailIndex, clock: Clock) -> Iterator[Update]:
    with index.changing() as change:
        update = Update(change, state_of(index), clock())
        yield update
        state = update.state
        state.unidentified, state.missing = change.locations.waiting()
        state.rematching &= bool(state.unidentified) or not state.is_listed
        change.meta[SYNC] = msgspec.json.encode(state).decode()


_decode = msgspec.json.Decoder(SyncState).decode
