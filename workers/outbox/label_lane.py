"""Carrying label changes to the provider, in order and in batches."""

from contextlib import suppress
from functools import partial
from itertools import groupby

import msgspec

from index.labels import (
    DISCARDED,
    DONE,
    INBOX,
    PLACES,
    UNREAD,
    Delta,
    Labels,
    grouped,
)
from index.records import Tier
from index.state.outbox import UNDER_WAY, Action, Kind, State
from ingest.provider import DownloadsSpent, Gone, Rejected, RetryLater, Unparsable
from workers.inboxes.mailbox import Mailbox
from workers.outbox import reminders
from workers.outbox.label_changes import conflicts, current

ACTIONS_AT_ONCE = 500
FETCHED_FIRST = 25
"""A change that names more messages which the index lacks is made without seeing them."""
FULL_SYNC_WAIT_SECONDS = 0.5


def carry(mailbox: Mailbox) -> float | None:
    """Returns the seconds until there is more to do, if there will be."""
    next_wake = reminders.fire_due(mailbox)
    actions = mailbox.outbox.in_state(mailbox.id, UNDER_WAY, Kind.LABELS)
    if not actions:
        return next_wake
    if not _settle(mailbox, actions):
        return FULL_SYNC_WAIT_SECONDS
    waiting = [action for action in actions if action.state != State.DONE]
    for _, alike in groupby(waiting[:ACTIONS_AT_ONCE], _likeness):
        _write(mailbox, _begin(mailbox, list(alike)))
    if not _settle(mailbox, actions):
        return FULL_SYNC_WAIT_SECONDS
    return 0 if len(waiting) > ACTIONS_AT_ONCE else next_wake


def _settle(mailbox: Mailbox, actions: list[Action]) -> bool:
    """Bring the mirror up to now. Every earlier write is then in it, and leaves the overlay."""
    if not mailbox.catch_up():
        return False
    if written := [action for action in actions if action.state == State.WRITTEN]:
        _end(mailbox, written, State.DONE)
    return True


def _likeness(action: Action) -> object:
    deltas = action.detail.deltas
    # What a guarded action does depends on those before it, so it goes alone.
    return action.seq if action.detail.guarded else [(delta.add, delta.remove) for delta in deltas]


def _begin(mailbox: Mailbox, actions: list[Action]) -> list[Action]:
    """Note what each action will really change. After a crash, a retry would see no difference."""
    queued = [action for action in actions if action.state == State.QUEUED]
    try:
        done_label = _prepare(mailbox, queued)
    except Rejected as error:
        _end(mailbox, queued, State.FAILED, str(error))
        queued = []
    if queued:
        unseen = {} if queued[0].detail.guarded else mailbox.provider.unfetched(_ids(queued))
        # Every earlier action has begun or ended, so no undo can change what this reads.
        held = current(mailbox, _ids(queued), queued[0].seq)
        labels = {id: message.labels for id, message in held.items()}
        with mailbox.outbox.writing() as writer:
            for action in queued:
                deltas = [_resolved(delta, done_label) for delta in action.detail.deltas]
                if action.detail.guarded:
                    deltas = [_without_conflicts(delta, labels) for delta in deltas]
                for seen in action.detail.before:
                    for id in unseen.keys() & seen.ids:
                        labels.setdefault(id, _resolved(seen, done_label).add)
                for delta in deltas:
                    for id in unseen.keys() & delta.ids:
                        labels.setdefault(id, _assumed(delta, unseen[id]))
                deltas = [_with_displaced(mailbox, one, labels, done_label) for one in deltas]
                changes = [
                    (id, labels[id], delta.applied_to(labels[id]))
                    for delta in deltas
                    for id in delta.ids
                    if id in labels
                ]
                effect = grouped(changes)
                detail = msgspec.structs.replace(
                    action.detail, deltas=deltas, effect=effect, before=[]
                )
                is_counted = action.verb == "snooze" or action.detail.unsnoozed
                changed = action.changed if is_counted else len(_ids_of(effect))
                now = mailbox.clock()
                if writer.move(
                    action, State.STARTED, detail=detail, changed=changed, started_at=now
                ):
                    labels.update((id, new) for id, _, new in changes)
                    overlay = mailbox.index.overlay
                    writer.after_commit.append(partial(overlay.put, action.seq, deltas))
    return [action for action in actions if action.state == State.STARTED]


def _prepare(mailbox: Mailbox, actions: list[Action]) -> str | None:
    """Fetch the messages that we know only by id, and make the done label if it is needed.

    Fetching many would take minutes of quota, so only a guarded action, which must see, does.
    """
    if not actions:
        return None
    lacking = mailbox.provider.unfetched(_ids(actions))
    if len(lacking) <= FETCHED_FIRST or actions[0].detail.guarded:
        # Neither is a reason to hold up a change, unless it must see the labels first.
        with suppress(Unparsable, *([] if actions[0].detail.guarded else [DownloadsSpent])):
            mailbox.provider.fetch(lacking)
    deltas = [delta for action in actions for delta in action.detail.deltas]
    return mailbox.provider.label_id(DONE, create=any(DONE in one.add for one in deltas)) or ""


def _assumed(delta: Delta, tier: int) -> Labels:
    """The labels of a message that was never seen: those that make the change a real one."""
    labels = delta.remove - DISCARDED if delta.add & PLACES else delta.remove
    return labels if tier <= Tier.INBOX else labels - {INBOX, UNREAD}


def _resolved(delta: Delta, done_label: str | None) -> Delta:
    """With the provider's id for the done label, or without that label if it has none."""
    if done_label is None:
        return delta
    add, remove = (
        frozenset(filter(None, (done_label if label == DONE else label for label in labels)))
        for labels in (delta.add, delta.remove)
    )
    return Delta(delta.ids, add, remove)


def _with_displaced(
    mailbox: Mailbox, delta: Delta, labels: dict[str, Labels], done_label: str | None
) -> Delta:
    """Also take off what the provider will, so that an undo puts it back."""
    displaced = mailbox.provider.displaced
    lost = {id: displaced(delta.add, labels.get(id, frozenset())) for id in delta.ids}
    if delta.add == {done_label}:  # Marking a thread done takes none of it out of the trash.
        return Delta(tuple(id for id in lost if not lost[id]), delta.add, delta.remove)
    return Delta(delta.ids, delta.add, delta.remove.union(*set(lost.values())))


def _without_conflicts(delta: Delta, labels: dict[str, frozenset[str]]) -> Delta:
    ids = tuple(id for id in delta.ids if id in labels and not conflicts(delta, labels[id]))
    return Delta(ids, delta.add, delta.remove)


def _write(mailbox: Mailbox, actions: list[Action]) -> None:
    if not actions:
        return
    existing = _existing(mailbox, actions)
    if not existing and _ids(actions):
        _end(
            mailbox, actions, State.FAILED, f"{mailbox.provider.name} no longer has these messages."
        )
        return
    try:
        for delta in _merged(actions):
            ids = tuple(id for id in delta.ids if id in existing)
            mailbox.provider.change_labels(Delta(ids, delta.add, delta.remove))
    except (Rejected, Gone) as error:
        mailbox.catch_up()
        if len(_existing(mailbox, actions)) < len(existing):
            _write(mailbox, actions)  # A message was deleted meanwhile, which fails the whole call.
        elif mailbox.provider.unfetched(existing) and mailbox.provider.progress().is_listing:
            raise RetryLater(
                "It is not known yet which of these messages the server has."
            ) from None
        elif len(actions) > 1:
            for action in actions:
                _write(mailbox, [action])
        else:
            _end(mailbox, actions, State.FAILED, str(error))
            mailbox.upkeep.wake()
        return
    with mailbox.outbox.writing() as writer:
        for action in actions:
            writer.move(action, State.WRITTEN)


def _merged(actions: list[Action]) -> list[Delta]:
    ids: dict[tuple[frozenset[str], frozenset[str]], dict[str, None]] = {}
    for delta in (delta for action in actions for delta in action.detail.deltas):
        ids.setdefault((delta.add, delta.remove), {}).update(dict.fromkeys(delta.ids))
    return [Delta(tuple(its), *labels) for labels, its in ids.items() if any(labels)]


def _existing(mailbox: Mailbox, actions: list[Action]) -> set[str]:
    """Those of their messages that are held, or that the provider may have."""
    ids = _ids(actions)
    return {*mailbox.provider.unfetched(ids), *mailbox.index.cards(ids)}


def _end(mailbox: Mailbox, actions: list[Action], state: State, error: str | None = None) -> None:
    with mailbox.outbox.writing() as writer:
        for action in actions:
            writer.move(action, state, error=error)
            writer.after_commit.append(partial(mailbox.index.overlay.drop, action.seq))


def _ids(actions: list[Action]) -> set[str]:
    return _ids_of([delta for action in actions for delta in action.detail.deltas])


def _ids_of(deltas: list[Delta]) -> set[str]:
    return {id for delta in deltas for id in delta.ids}
