"""Accepting label changes: committed to the outbox, then shown in every read."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Literal, NamedTuple

from sqlalchemy import Connection

from index.labels import DISCARDED, DRAFT, PLACES, Delta, Labels, after, unpack
from index.state.outbox import Action, Detail, Kind, State, Writer, new_action_id
from index.store.backlog import Tier
from index.store.messages import Mark
from ingest.gmail.sync.progress import progress_of
from workers.accounts.mailbox import Mailbox
from workers.outbox.requester import OldRequester

LINGER_SECONDS = 0.15
"""A change waits this long for others like it: one call costs the same for 1 message or 1,000."""

WAKE = "wake"
"""The verb of the action that ends a snooze."""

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
    index = mailbox.index
    cards = index.cards(ids)
    # Read before the mirror: an action leaves the overlay only after the mirror shows it.
    pending = {id: index.overlay.pending(id, before) for id in cards}
    keys = [card.key for card in cards.values()]
    rows = index.query("SELECT id, mirror, marks FROM messages WHERE key IN ?", [keys])
    return {
        id: Current(after(pending[id], unpack(mirror)), bool(marks & Mark.VIP))
        for id, mirror, marks in rows
    }


def unfetched(mailbox: Mailbox, ids: Iterable[str]) -> dict[str, int]:
    """Those that Gmail may have though the index does not, as after its loss, with their tiers."""
    index = mailbox.index
    lacking = set(ids)
    lacking -= index.cards(lacking).keys()
    if not lacking or not mailbox.is_gmail:
        return {}
    was_listing = progress_of(index).is_listing
    listed = dict(index.query("SELECT id, tier FROM backlog WHERE id IN ?", [list(lacking)]))
    if not (was_listing or progress_of(index).is_listing):
        # One that was fetched a moment ago has left the backlog, and is not gone.
        lacking = listed.keys() | index.cards(lacking).keys()
    return {id: listed.get(id, Tier.INBOX) for id in lacking}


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
    """One request's changes, in any number of inboxes, under one undo id."""

    def __init__(self, requester: OldRequester, verb: str) -> None:
        self.undo_id: str | None = None
        self.changed = 0
        self.skipped: list[Skipped] = []
        self._requester = requester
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
        """`until` makes it a snooze: at that time, what is removed now is put back."""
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
        changed = sum(delta.applied_to(held[id].labels) != held[id].labels for id in chosen)
        self.changed += changed
        action = self._action(mailbox, self._verb, Detail([delta], before=_by_labels(held, chosen)))
        action.undoable, action.changed = True, changed + len(unfetched)
        if until is not None:
            kept = tuple(id for id in chosen if held[id].labels.isdisjoint(DISCARDED))
            wake = self._action(mailbox, WAKE, Detail([Delta(kept, remove)], guarded=True))
            wake.state, wake.due_at = State.SCHEDULED, until
            action.changed = len(chosen)

    def commit(self, result_json: str, also: Callable[[Connection], None] | None = None) -> None:
        with self._requester.node.outbox.writing() as writer:
            for mailbox, action in self._actions:
                enqueue(writer, mailbox, action)
            if also:
                also(writer.connection)
            if claim := self._requester.claim:
                claim.record(writer.connection, result_json)

    def _action(self, mailbox: Mailbox, verb: str, detail: Detail) -> Action:
        self.undo_id = self.undo_id or new_action_id()
        action = Action(
            id=self.undo_id,
            user_id=self._requester.user_id,
            inbox_id=mailbox.id,
            kind=Kind.LABELS,
            verb=verb,
            client=self._requester.client,
            actor=self._requester.actor,
            created_at=self._requester.node.clock(),
            detail=detail,
        )
        self._actions.append((mailbox, action))
        return action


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
