"""The end of a snooze: a scheduled label change that puts mail back in the inbox."""

import math
from collections.abc import Collection

from index.errors import NewerFormat, Unreadable
from index.labels import PLACES, Delta
from index.state.outbox import WAKE, Action, Detail, Kind, State
from workers.inboxes.mailbox import Mailbox
from workers.outbox.label_changes import conflicts, current, show

_ON_ITS_WAY = (State.QUEUED, State.STARTED)
_NOT_ON_ITS_WAY = (State.SCHEDULED, State.HELD, State.FAILED)


def end_due(mailbox: Mailbox) -> float | None:
    """Returns the seconds until the next snooze ends, if one will."""
    outbox, now = mailbox.outbox, mailbox.clock()
    wakes = outbox.in_state(mailbox.id, [State.SCHEDULED], Kind.LABELS)
    for place, wake in enumerate(wakes):
        if (wake.due_at or 0) <= now:
            _end(mailbox, wake, wakes[:place], wakes[place + 1 :])
    return min((one.due_at - now for one in wakes if one.due_at and one.due_at > now), default=None)


def snoozed(mailbox: Mailbox) -> set[str]:
    """The messages that are archived until Mailpane puts them back."""
    ids: set[str] = set()
    for wake in _wakes(mailbox, (*_ON_ITS_WAY, *_NOT_ON_ITS_WAY)):
        # Reads show the mail of a wake that is on its way as back already.
        before = wake.seq if wake.state in _ON_ITS_WAY else math.inf
        ids |= _archived(mailbox, wake.detail.deltas[0].ids, before)
    return ids


def archived_at_provider(mailbox: Mailbox, ids: Collection[str]) -> set[str]:
    """By what the provider has confirmed, whatever changes wait."""
    return _archived(mailbox, ids, before=0)


def end_now(mailbox: Mailbox, ids: set[str]) -> None:
    """End the snoozes of these messages early, held and failed ones too."""
    outbox, now = mailbox.outbox, mailbox.clock()
    for wake in _wakes(mailbox, _NOT_ON_ITS_WAY):
        if ids.isdisjoint(wake.detail.deltas[0].ids):
            continue
        if outbox.move(wake, State.SCHEDULED, due_at=now, error=None, error_status=None):
            _end(mailbox, wake, [], [])


def _wakes(mailbox: Mailbox, states: tuple[State, ...]) -> list[Action]:
    actions = mailbox.outbox.in_state(mailbox.id, states, Kind.LABELS)
    return [one for one in actions if one.verb == WAKE and one.undone_at is None]


def _archived(mailbox: Mailbox, ids: Collection[str], before: float) -> set[str]:
    """A message whose labels cannot be seen counts as archived."""
    try:
        held, unseen = current(mailbox, ids, before), mailbox.provider.unfetched(ids)
    except (Unreadable, NewerFormat):
        return set(ids)
    return {id for id, message in held.items() if message.labels.isdisjoint(PLACES)} | set(unseen)


def _end(mailbox: Mailbox, wake: Action, earlier: list[Action], later: list[Action]) -> None:
    """Of several snoozes of a message the latest counts, whether it ends first or last."""
    [delta] = wake.detail.deltas
    ids = set(delta.ids)
    held = current(mailbox, ids)
    moved = {id for id, message in held.items() if conflicts(delta, message.labels)}
    snoozed_again = {id for one in later for id in one.detail.deltas[0].ids}
    with mailbox.outbox.writing() as writer:
        if not writer.requeue(wake, detail=_without(wake, moved | snoozed_again)):
            return
        show(writer, mailbox, wake)
        for one in earlier:
            if one.state == State.SCHEDULED and not ids.isdisjoint(one.detail.deltas[0].ids):
                writer.move(one, State.SCHEDULED, detail=_without(one, ids))


def _without(wake: Action, ids: set[str]) -> Detail:
    [delta] = wake.detail.deltas
    return Detail([Delta(tuple(id for id in delta.ids if id not in ids), delta.add)], guarded=True)
