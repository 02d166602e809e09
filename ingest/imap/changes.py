"""Label changes as flags, moves and copies.

A server answers OK for a UID that it no longer has, and a crash can fall between a COPY and the
removal that follows. So each round compares where the mail is with where it should be, does the
next step, and looks again. A copy is removed only once another has been seen on the server.
"""

from collections import defaultdict
from itertools import chain
from typing import NamedTuple

from index.labels import CATEGORIES, DISCARDED, DRAFT, IMPORTANT, STARRED, UNREAD, Delta, Labels
from index.mail_index import MailIndex
from index.results import Location
from ingest.imap.client import Imap
from ingest.imap.folders import ARCHIVE
from ingest.imap.identity import OPENING
from ingest.imap.responses import FLAGGED, SEEN
from ingest.imap.state import SyncState, live
from ingest.imap.sync import Busy, ImapSync
from ingest.provider import Gone, Rejected, RetryLater

MESSAGES_AT_ONCE = 500
"""This keeps a command under the 8,000 bytes that servers take (RFC 7162, section 4)."""
ROUNDS = 8

_NOT_FOLDERS = frozenset({UNREAD, STARRED})
_FLAGS = ((UNREAD, SEEN, False), (STARRED, FLAGGED, True))
"""Each label, its flag, and whether the flag is set when the label is."""
_STORE, _COPY, _MOVE, _REMOVE = range(4)
"""In the order in which they are sent, so that a copy takes the new flags with it."""
_Copy = tuple[str, int]
"""A folder and a UID."""


class _Step(NamedTuple):
    verb: int
    folder: str
    target: str = ""
    """A label, for a copy or a move."""
    flag: int = 0
    on: bool = False


def displaced(add: Labels, labels: Labels) -> Labels:
    """Mail in the trash or in spam is in no other folder, so either move takes the rest away."""
    if add & DISCARDED:
        return labels - _NOT_FOLDERS - add - {DRAFT}
    return labels & DISCARDED if add - _NOT_FOLDERS else frozenset()


class LabelChanger:
    def __init__(self, index: MailIndex, imap: Imap, sync: ImapSync) -> None:
        self._index, self._imap, self._sync = index, imap, sync

    def change(self, delta: Delta) -> None:
        if unknown := delta.add & {IMPORTANT, *CATEGORIES}:
            raise Rejected(f"Only Gmail has the label {min(unknown)}.", 400, "")
        if not self._sync.catch_up():
            raise Busy
        for start in range(0, len(delta.ids), MESSAGES_AT_ONCE):
            self._change(delta, delta.ids[start : start + MESSAGES_AT_ONCE])
        located = self._index.locations.of(delta.ids)
        if lost := [id for id in delta.ids if not live(located.get(id, ()))]:
            if any(not one.folder for id in lost for one in located.get(id, ())):
                raise Busy  # It may be on its way from one folder to another.
            raise Gone("The server no longer has some of these messages.")

    def _change(self, delta: Delta, ids: tuple[str, ...]) -> None:
        tried: set[tuple[_Step, int]] = set()
        for left in reversed(range(ROUNDS)):
            state = self._sync.state
            copied = {(step.folder, uid) for step, uid in tried if step.verb == _COPY}
            steps = self._steps(state, delta, ids, copied)
            if not steps:
                return
            due = {(step, uid) for step, uids in steps.items() for uid in uids}
            if any(step.verb == _COPY for step, _ in due & tried):
                # Trying on would fill the folder with copies.
                raise RetryLater("The server said that it copied a message, but shows no copy.")
            if not left and due <= tried:
                raise Rejected("The server accepts this change, but does not make it.", 400, "")
            tried |= due
            for step in sorted(steps):
                self._send(state, step, steps[step])
            if not self._sync.catch_up():
                raise Busy
        raise RetryLater("Another mail program keeps changing these messages.")

    def _steps(
        self, state: SyncState, delta: Delta, ids: tuple[str, ...], copied: set[_Copy]
    ) -> dict[_Step, list[int]]:
        """The UIDs for each step of the next round."""
        messages = [
            copies for its in self._index.locations.of(ids).values() if (copies := live(its))
        ]
        # Two messages can agree in every header, so texts are compared before one is removed.
        to_compare = (
            copies
            for copies in messages
            for step, one in self._plan(state, delta, copies, copied, {})
            if step.verb == _REMOVE and (one.folder, one.uid) not in copied
        )
        openings = self._openings(state, set(chain.from_iterable(to_compare)))
        steps = defaultdict[_Step, list[int]](list)
        for copies in messages:
            for step, copy in self._plan(state, delta, copies, copied, openings):
                steps[step].append(copy.uid)
        return steps

    def _openings(self, state: SyncState, copies: set[Location]) -> dict[_Copy, bytes | None]:
        return {
            (folder, uid): item.content
            for folder in {one.folder for one in copies}
            for uid, item in self._imap.fetch(
                state.place(folder), [one.uid for one in copies if one.folder == folder], OPENING
            ).items()
        }

    def _plan(
        self,
        state: SyncState,
        delta: Delta,
        copies: list[Location],
        copied: set[_Copy],
        openings: dict[_Copy, bytes | None],
    ) -> list[tuple[_Step, Location]]:
        """The next steps for one message, each with the copy that it acts on."""
        add, labels = delta.add - _NOT_FOLDERS, state.labels(copies)
        if add & DISCARDED:
            add &= DISCARDED
        leaving = delta.remove | displaced(add, frozenset(map(state.label_of, copies)))
        leaving |= {ARCHIVE} if add else set()
        surplus = [one for one in copies if state.label_of(one) in leaving]
        kept = [one for one in copies if one not in surplus]
        # A copy in the trash is no place for mail that is only being archived.
        homes = [one for one in kept if add or state.label_of(one) not in DISCARDED]
        steps: list[tuple[_Step, Location]] = []
        for label, flag, is_set in _FLAGS:
            # The flags of a copy that is about to go must pass to those that stay.
            if surplus or label in delta.add | delta.remove:
                on = (label in delta.applied_to(labels)) == is_set
                wrong = (one for one in copies if bool(one.flags & flag) != on)
                steps += [(_Step(_STORE, one.folder, flag=flag, on=on), one) for one in wrong]
        if lacking := sorted(add - set(map(state.label_of, kept))):
            source = (surplus or kept)[0]
            is_move = bool(surplus) and len(lacking) == 1 and self._imap.offers("MOVE")
            verb = _MOVE if is_move else _COPY
            return steps + [(_Step(verb, source.folder, label), source) for label in lacking]
        refuge = next(iter(add & DISCARDED), ARCHIVE)
        for one in surplus:
            # A true copy has the same date of arrival and text. Any other is a second message.
            if (homes and (one.folder, one.uid) in copied) or any(
                other.received_ms == one.received_ms
                and openings.get((other.folder, other.uid)) == openings.get((one.folder, one.uid))
                for other in homes
            ):
                steps.append((_Step(_REMOVE, one.folder), one))
            elif state.label_of(one) != refuge:
                verb = _MOVE if self._imap.offers("MOVE") else _COPY
                return [*steps, (_Step(verb, one.folder, refuge), one)]
        return steps

    def _send(self, state: SyncState, step: _Step, uids: list[int]) -> None:
        place, imap = state.place(step.folder), self._imap
        target = step.target and self._sync.folder_for(step.target)
        self._sync.scanner.touch(step.folder, uids)
        if step.verb == _STORE:
            imap.store(place, uids, step.flag, on=step.on)
        elif step.verb == _COPY:
            imap.copy(place, uids, target)
        elif step.verb == _MOVE:
            imap.move(place, uids, target)
        else:
            imap.remove(place, uids)
