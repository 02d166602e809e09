"""The end of a snooze: a scheduled label change that puts mail back in the inbox."""

from index.labels import Delta
from index.state.outbox import Action, Detail, Kind, State
from workers.mailbox import Mailbox
from workers.outbox.relabelling import conflicts, current, show


def end_due(mailbox: Mailbox) -> float | None:
    """Returns the seconds until the next snooze ends, if one will."""
    outbox, now = mailbox.services.outbox, mailbox.services.clock()
    wakes = outbox.in_state(mailbox.id, [State.SCHEDULED], Kind.LABELS)
    for place, wake in enumerate(wakes):
        if (wake.due_at or 0) <= now:
            _end(mailbox, wake, wakes[:place], wakes[place + 1 :])
    return min((one.due_at - now for one in wakes if one.due_at and one.due_at > now), default=None)


def _end(mailbox: Mailbox, wake: Action, earlier: list[Action], later: list[Action]) -> None:
    """Of several snoozes of a message the latest counts, whether it ends first or last."""
    [delta] = wake.detail.deltas
    ids = set(delta.ids)
    held = current(mailbox, ids)
    moved = {id for id, message in held.items() if conflicts(delta, message.labels)}
    snoozed_again = {id for one in later for id in one.detail.deltas[0].ids}
    with mailbox.services.outbox.writing() as writer:
        if not writer.requeue(wake, detail=_without(wake, moved | snoozed_again)):
            return
        show(writer, mailbox, wake)
        for one in earlier:
            if one.state == State.SCHEDULED and not ids.isdisjoint(one.detail.deltas[0].ids):
                writer.move(one, State.SCHEDULED, detail=_without(one, ids))


def _without(wake: Action, ids: set[str]) -> Detail:
    [delta] = wake.detail.deltas
    return Detail([Delta(tuple(id for id in delta.ids if id not in ids), delta.add)], guarded=True)
