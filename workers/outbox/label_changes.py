"""Accepting label changes: committed to the outbox, then shown in every read."""

import math
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Literal, NamedTuple

from msgspec.structs import replace

from index.labels import DISCARDED, DRAFT, INBOX, PLACES, Delta, Labels, after
from index.records import Flag
from index.sort_key import thread_key
from index.state import curations
from index.state.outbox import (
    FOLLOW_UP,
    WAKE,
    Action,
    Detail,
    Kind,
    Outbox,
    State,
    Writer,
    new_action_id,
)
from workers.inboxes.mailbox import Mailbox
from workers.outbox.requester import Requester

LINGER_SECONDS = 0.15
"""A change waits this long for others like it: one call costs the same for 1 message or 1,000."""

Reason = Literal["vip", "draft", "not_found", "changed_since"]


class Skipped(NamedTuple):
    inbox_id: str
    message_id: str
    reason: Reason


class Current(NamedTuple):
    labels: Labels
    is_vip: bool


def current(mailbox: Mailbox, ids: Iterable[str], before: float = math.inf) -> dict[str, Current]:
    """Held messages as they will be once the actions numbered below `before` have landed."""
    index, ids = mailbox.index, list(ids)
    # Read before the mirror: an action leaves the overlay only after the mirror shows it.
    pending = {id: index.overlay.pending(id, before) for id in ids}
    return {
        id: Current(after(pending[id], one.labels), bool(one.flags & Flag.VIP))
        for id, one in index.mirror.by_id(ids).items()
    }


def conflicts(delta: Delta, labels: Labels) -> bool:
    """Whether a message was changed since, so that a guarded delta would overwrite that."""
    as_left = delta.remove <= labels and delta.add.isdisjoint(labels)
    return not as_left or len(delta.applied_to(labels) & PLACES) > 1


def enqueue(writer: Writer, mailbox: Mailbox, action: Action) -> None:
    writer.add(action)
    show(writer, mailbox, action)


def show(writer: Writer, mailbox: Mailbox, action: Action) -> None:
    if action.state != State.SCHEDULED:
        overlay = mailbox.index.overlay
        writer.after_commit.append(partial(overlay.put, action.seq, action.detail.deltas))
    writer.after_commit.append(partial(mailbox.label_changes.wake, LINGER_SECONDS))


class LabelChange:
    """One request's changes, in any number of inboxes, under one undo id. `commit` makes them."""

    def __init__(self, outbox: Outbox, requester: Requester, verb: str) -> None:
        self.undo_id: str | None = None
        self.changed = 0
        self.skipped: list[Skipped] = []
        self.chosen: dict[Mailbox, set[str]] = {}
        self._outbox = outbox
        self._requester = requester
        self._dismissed: list[tuple[Mailbox, str]] = []
        self._reminded: set[Mailbox] = set()
        self._verb = verb
        self._actions: list[tuple[Mailbox, Action]] = []

    def add(
        self,
        mailbox: Mailbox,
        ids: Sequence[str],
        add: Labels = frozenset(),
        remove: Labels = frozenset(),
        *,
        spare_vips: bool = False,
        unfetched: Sequence[str] = (),
        until: float | None = None,
    ) -> None:
        """`until` makes it a snooze: at that time, the messages come back to the inbox."""
        if add & PLACES:
            remove |= PLACES - add
        held = current(mailbox, ids)
        chosen = []
        for message_id in dict.fromkeys(ids):
            if reason := _reason_to_skip(held.get(message_id), spare_vips):
                self.skipped.append(Skipped(mailbox.id, message_id, reason))
            else:
                chosen.append(message_id)
        # A message that seems to need no change is sent along, as the mirror may be behind.
        delta = Delta(tuple(dict.fromkeys((*chosen, *unfetched))), add, remove)
        if not delta.ids:
            return
        self.chosen.setdefault(mailbox, set()).update(chosen)
        # Moving snoozed mail cancels its snooze, which is a change even if no label differs.
        snoozed = mailbox.schedule.snoozed if (add | remove) & PLACES else {}
        changed = sum(
            id in snoozed or delta.applied_to(held[id].labels) != held[id].labels for id in chosen
        )
        self.changed += changed
        action = self._action(mailbox, self._verb, Detail([delta], before=_by_labels(held, chosen)))
        action.undoable, action.changed = True, changed + len(unfetched)
        if until is not None:
            kept = tuple(id for id in chosen if held[id].labels.isdisjoint(DISCARDED))
            threads = last_keys(mailbox, kept)
            detail = Detail([Delta(kept, frozenset({INBOX}))], guarded=True, threads=threads)
            wake = self._action(mailbox, WAKE, detail)
            wake.state, wake.due_at = State.SCHEDULED, until
            action.changed = len(chosen)

    def follow_up(self, mailbox: Mailbox, ids: Sequence[str], at: float) -> None:
        """Bring each of their threads back at this time, unless someone else writes in it."""
        cards = mailbox.index.cards(ids)
        self.skipped += [Skipped(mailbox.id, id, "not_found") for id in ids if id not in cards]
        self.chosen.setdefault(mailbox, set()).update(cards)
        shown = {card.thread_id: card.id for card in sorted(cards.values())}
        for thread_id, key in last_keys(mailbox, cards).items():
            detail = Detail([Delta((shown[thread_id],))], threads={thread_id: key})
            action = self._action(mailbox, FOLLOW_UP, detail)
            action.state, action.due_at = State.SCHEDULED, at
            action.undoable, action.changed = True, 1
            self.changed += 1

    def dismiss(self, mailbox: Mailbox, thread_id: str) -> None:
        """Also mark the thread as dealt with in the curation ledger."""
        self._dismissed.append((mailbox, thread_id))

    def commit(self, result_json: str) -> None:
        """`result_json` is what a retry under the same idempotency key is answered with."""
        with self._outbox.writing() as writer:
            self.write(writer)
            if claim := self._requester.claim:
                claim.record(writer.connection, result_json)

    def write(self, writer: Writer) -> None:
        """As `commit`, within the caller's transaction."""
        reminders = {mailbox: writer.reminders(mailbox.id) for mailbox in self._reminded}
        for mailbox, action in self._actions:
            _supersede(writer, action, reminders.get(mailbox, []))
            enqueue(writer, mailbox, action)
        for mailbox, thread_id in self._dismissed:
            dismissed = {"state": "dismissed", "updated_at": mailbox.clock()}
            curations.advance(writer.connection, mailbox.id, thread_id, **dismissed)

    def _action(self, mailbox: Mailbox, verb: str, detail: Detail) -> Action:
        self.undo_id = self.undo_id or new_action_id()
        action = self._requester.action(mailbox, Kind.LABELS, verb, id=self.undo_id, detail=detail)
        self._actions.append((mailbox, action))
        if mailbox.schedule.waiting:
            self._reminded.add(mailbox)
        return action


def last_keys(mailbox: Mailbox, ids: Iterable[str]) -> dict[str, int]:
    """The key of the last message in each of their threads, by thread id."""
    threads = {
        thread_key(one.thread_id): one.thread_id for one in mailbox.index.cards(ids).values()
    }
    return {threads[key]: one.key for key, one in mailbox.index.threads.latest(threads).items()}


def set_sleepers(writer: Writer, wake: Action, ids: Iterable[str]) -> None:
    """Change which messages a snooze brings back. An empty one stays, for an undo to refill."""
    deltas = [Delta(tuple(ids), frozenset({INBOX}))]
    writer.move(wake, State.SCHEDULED, detail=replace(wake.detail, deltas=deltas))


def _supersede(writer: Writer, action: Action, reminders: list[Action]) -> None:
    """A move or `done` cancels a snooze, and a follow-up an earlier one of its thread."""
    if action.verb == FOLLOW_UP:
        for one in reminders:
            if one.verb == FOLLOW_UP and one.detail.threads.keys() == action.detail.threads.keys():
                writer.move(one, State.CANCELLED)
                action.detail.follow_up_at = one.due_at
    elif action.verb != WAKE:
        deltas = action.detail.deltas
        moved = {
            id
            for one in deltas
            if action.verb == "done" or (one.add | one.remove) & PLACES
            for id in one.ids
        }
        for wake in reminders:
            if wake.verb == WAKE and (ended := moved.intersection(wake.message_ids)):
                action.detail.unsnoozed[wake.id] = sorted(ended)
                set_sleepers(writer, wake, (id for id in wake.message_ids if id not in ended))


def _by_labels(held: dict[str, Current], ids: list[str]) -> list[Delta]:
    """Kept with the action, so that its undo is exact even if the index is lost meanwhile."""
    groups: dict[Labels, list[str]] = {}
    for id in ids:
        groups.setdefault(held[id].labels, []).append(id)
    return [Delta(tuple(its), labels) for labels, its in groups.items()]


def _reason_to_skip(message: Current | None, spare_vips: bool) -> Reason | None:
    if message is None:
        return "not_found"
    if DRAFT in message.labels:
        return "draft"
    return "vip" if spare_vips and message.is_vip else None
