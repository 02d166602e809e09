"""Keeping the locations equal to the server's folders: their UIDs and flags, but no content."""

from bisect import bisect_left
from collections.abc import Collection, Iterator

from index.clock import MINUTE, Clock
from index.labels import DRAFT, INBOX
from index.mail_index import MailIndex
from index.records import Tier
from index.results import Location
from ingest.imap.client import FolderChanged, Imap, Place
from ingest.imap.folders import Folders
from ingest.imap.responses import SEEN, Status, uid_set
from ingest.imap.state import FolderState, state_of, updating
from ingest.provider import Rejected, RetryLater

UIDS_AT_ONCE = 20_000
NEWEST_COMPARED = 1_000
COMPARE_ALL_EVERY = 5 * MINUTE
"""Without CONDSTORE, a star that is set on older mail changes nothing in a folder's status."""

Changes = dict[int, int | None]
"""Flags by UID. None for a copy that is gone."""


class Scanner:
    """Finds what has changed in each folder, as cheaply as the server allows."""

    def __init__(self, index: MailIndex, imap: Imap, clock: Clock) -> None:
        self.folders = Folders((), "")
        self.changes = 0
        """Grows whenever a scan finds anything."""
        self._index, self._imap, self._clock = index, imap, clock
        self._compared_at: dict[str, float] = {}
        self._touched: dict[str, set[int]] = {}
        self._failed: set[str] = set()
        """Folders whose changes could not be had in one answer. They are compared in pieces."""

    def touch(self, folder: str, uids: Collection[int]) -> None:
        """We are about to change these, so the next scan reads their flags in any case."""
        self._touched.setdefault(folder, set()).update(uids)

    def round(self, only: Collection[str] | None = None) -> Iterator[str]:
        """Scan every folder, or those with these labels. Yields each label, the inbox first."""
        listed, statuses = self._imap.folders(with_status=only is None)
        folders = self.folders = Folders(listed, self._imap.own_prefix)
        known = state_of(self._index).folders
        if gone := [name for name in known if folders.labels.get(name) != known[name].label]:
            self._forget(gone)
        new = [name for name in folders.labels if name not in known or name in gone]
        chosen = {n: its for n, its in folders.labels.items() if only is None or its in only}
        # A new folder is recorded at once, or the state would seem to cover the whole account.
        for name in new:
            if status := statuses.get(name) or self._imap.status(name):
                statuses[name] = status
        self._begin({name: statuses[name] for name in new if name in statuses})
        if (labels := folders.as_labels()) != self._index.labels.gmail:
            self._index.save_labels(gmail=labels)
        room, known = UIDS_AT_ONCE, state_of(self._index).folders
        for name, label in chosen.items():
            status = statuses.get(name) or self._imap.status(name)
            if status is None and label == INBOX:
                raise RetryLater("The server does not open the inbox.")
            if status is None or name not in known:
                self._pass_over(name, known.get(name))
                continue
            if status.validity != known[name].validity:
                self._forget([name])
                self._begin({name: status})
                known = state_of(self._index).folders
            if room > 0 or known[name].status:
                try:
                    room -= self._scan(name, known[name], status)
                except (FolderChanged, Rejected) as error:
                    if label == INBOX and isinstance(error, Rejected):
                        raise
                    self.changes += isinstance(error, FolderChanged)
                    self._pass_over(name, known[name])
            yield label

    def _pass_over(self, name: str, folder: FolderState | None) -> None:
        """A folder that cannot be opened keeps its mail as last seen, and holds up no other."""
        if folder and not folder.status:
            with updating(self._index, self._clock) as update:
                update.state.folders[name].status = Status(folder.validity, 0, 0, 0, 0)

    def _forget(self, names: list[str]) -> None:
        self.changes += 1
        with updating(self._index, self._clock) as update:
            for name in names:
                update.locations.empty(name)
                del update.state.folders[name]

    def _begin(self, statuses: dict[str, Status]) -> None:
        if not statuses:
            return
        self.changes += 1
        is_first = state_of(self._index).cursor is None
        with updating(self._index, self._clock) as update:
            if is_first:
                update.locations.start_over()
                update.change.backlog.clear()
            for name, status in statuses.items():
                folder = FolderState(
                    self.folders.labels[name], status.validity, status.next_uid - 1
                )
                if not status.messages:
                    folder.top, folder.status = max(0, folder.first_top), status
                update.state.folders[name] = folder
                if status.messages and (not is_first or self._index.size()):
                    update.state.rematching = True

    def _scan(self, name: str, folder: FolderState, status: Status) -> int:
        """Returns how many copies it has listed."""
        now, place = self._clock(), Place(name, folder.validity)
        touched = self._touched.get(name, set())
        is_due = not 0 <= now - self._compared_at.get(name, -COMPARE_ALL_EVERY) < COMPARE_ALL_EVERY
        has_modseq = bool(folder.status and 0 < folder.status.modseq <= status.modseq)
        if name in self._failed:
            has_modseq, is_due = False, True
        is_blind = not has_modseq and (is_due or folder.label == INBOX)
        if status == folder.status and not touched and not (is_blind and status.messages):
            return 0
        copies, unseen = self._index.locations.totals(name, SEEN)
        top = max(folder.top, status.next_uid - 1)
        if status.messages - copies > UIDS_AT_ONCE:
            top = max(folder.top, self._imap.uid_at(place, copies + UIDS_AT_ONCE) or top)
        is_whole = top >= status.next_uid - 1
        changes: Changes = {}
        if folder.top and is_whole:
            self._failed.add(name)
            changes = self._changed(place, folder, has_modseq, touched)
            self._failed.remove(name)
        if top > folder.top:
            fresh = self._imap.flags(place, f"{folder.top + 1}:{top}")
            changes |= {uid: flags for uid, flags in fresh.items() if folder.top < uid <= top}
        before = {one.uid: one for one in self._index.locations.at(name, changes)}
        for uid, flags in changes.items():
            if old := before.get(uid):
                copies, unseen = copies - 1, unseen - (not old.flags & SEEN)
            if flags is not None:
                copies, unseen = copies + 1, unseen + (not flags & SEEN)
        # The totals show what the cheap ways have missed, such as a removal without QRESYNC.
        adds_up = copies == status.messages and (has_modseq or unseen == status.unseen)
        if is_whole and folder.top and (not adds_up or (is_due and not has_modseq)):
            changes |= self._compared(place, sorted(self._index.locations.flags(name)), folder.top)
            before = {one.uid: one for one in self._index.locations.at(name, changes)}
        if is_whole and (is_due or not folder.top):
            self._compared_at[name] = now
        changes = {
            uid: flags
            for uid, flags in changes.items()
            if flags != (before[uid].flags if uid in before else None)
        }
        if changes or status != folder.status:
            self._save(name, changes, before, top, status if is_whole else None)
        self._touched.pop(name, None)
        return len(changes)

    def _changed(
        self, place: Place, folder: FolderState, has_modseq: bool, touched: set[int]
    ) -> Changes:
        changes: Changes = {}
        if has_modseq and folder.status:
            flags, vanished = self._imap.changes(place, folder.top, folder.status.modseq)
            changes |= {uid: its for uid, its in flags.items() if uid <= folder.top}
            for gone in vanished if len(vanished) < 10 else [range(folder.top + 1)]:
                known = sorted(self._index.locations.flags(place.name, gone.start, gone.stop - 1))
                for one in vanished:
                    ends = bisect_left(known, one.start), bisect_left(known, one.stop)
                    changes |= dict.fromkeys(known[slice(*ends)])
            return changes
        lowest = max(1, folder.top - NEWEST_COMPARED)
        changes = self._differences(place, lowest, folder.top)
        if older := [uid for uid in touched if uid < lowest]:
            flags = self._imap.flags(place, uid_set(older))
            changes |= {uid: flags.get(uid) for uid in older}
        return changes

    def _compared(self, place: Place, known: list[int], top: int) -> Changes:
        """The whole folder, a piece at a time."""
        changes: Changes = {}
        starts = [1, *known[UIDS_AT_ONCE::UIDS_AT_ONCE]]
        for lowest, beyond in zip(starts, [*starts[1:], top + 1], strict=True):
            changes |= self._differences(place, lowest, beyond - 1)
        return changes

    def _differences(self, place: Place, lowest: int, highest: int) -> Changes:
        ours = self._index.locations.flags(place.name, lowest, highest)
        theirs = self._imap.flags(place, f"{lowest}:{highest}")
        uids = ours.keys() | {uid for uid in theirs if lowest <= uid <= highest}
        return {uid: theirs.get(uid) for uid in uids if theirs.get(uid) != ours.get(uid)}

    def _save(
        self,
        name: str,
        changes: Changes,
        before: dict[int, Location],
        top: int,
        status: Status | None,
    ) -> None:
        self.changes += 1
        with updating(self._index, self._clock) as update:
            folder = update.state.folders[name]
            folder.top, folder.status = top, status
            old = [before[uid] for uid in changes if uid in before]
            update.locations.remove(name, [one.uid for one in old])
            update.locations.add(
                [
                    before[uid]._replace(flags=flags)
                    if uid in before
                    else Location(name, uid, flags, int(_tier(folder, uid, flags)))
                    for uid, flags in changes.items()
                    if flags is not None
                ]
            )
            # A draft's id holds its UID, so it cannot turn up anywhere else.
            update.relabel((one.id for one in old), unless_found=folder.label == DRAFT)


def _tier(folder: FolderState, uid: int, flags: int) -> Tier:
    if uid > folder.first_top or folder.label == DRAFT:
        return Tier.NEW
    if folder.label == INBOX:
        return Tier.INBOX if flags & SEEN else Tier.UNREAD
    return Tier.CONTEXT
