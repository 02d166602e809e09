"""The end of a snooze: a scheduled label change that puts mail back in the inbox."""

import math
from collections.abc import Collection

from msgspec.structs import replace

from index.errors import NewerFormat, Unreadable
from index.labels import INBOX, PLACES, UNREAD, Delta
from index.sort_key import key_at
from index.state.outbox import WAKE, Action, Detail, Kind, State, Writer, new_action_id
from workers.inboxes.mailbox import Mailbox
from workers.outbox.follow_ups import answered
from workers.outbox.label_changes import current, enqueue, set_sleepers, show

_ON_ITS_WAY = (State.QUEUED, State.STARTED)
_NOT_ON_ITS_WAY = (State.SCHEDULED, State.HELD, State.FAILED)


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
            review(mailbox, [wake])


def snooze_again(writer: Writer, mailbox: Mailbox, move: Action) -> None:
    """Undo what a move did to snoozes. If one has ended meanwhile, its mail comes back now."""
    wakes = {one.id: one for one in writer.reminders(mailbox.id) if one.verb == WAKE}
    for id, ids in move.detail.unsnoozed.items():
        if wake := wakes.get(id):
            set_sleepers(writer, wake, dict.fromkeys([*wake.message_ids, *ids]))
        else:
            detail = Detail([Delta(tuple(ids), frozenset({INBOX}))], guarded=True)
            late = replace(move, id=new_action_id(), verb=WAKE, detail=detail, undoable=False)
            due = {"state": State.SCHEDULED, "due_at": mailbox.clock(), "started_at": None}
            enqueue(writer, mailbox, replace(late, **due))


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


def review(mailbox: Mailbox, wakes: list[Action]) -> None:
    """End those that are due or that a person has answered, and drop mail that has been moved."""
    now, again = mailbox.clock(), set[str]()
    for wake in reversed(wakes):
        ids = wake.message_ids
        held = current(mailbox, ids)
        moved = {id for id, message in held.items() if not message.labels.isdisjoint(PLACES)}
        is_due = (wake.due_at or 0) <= now
        _end(mailbox, wake, set(ids) if is_due else _answered(mailbox, wake), moved | again)
        again.update(ids)


def _answered(mailbox: Mailbox, wake: Action) -> set[str]:
    cards = mailbox.index.cards(wake.message_ids).values()
    since = key_at(wake.created_at)
    threads = answered(
        mailbox, {one.thread_id: wake.detail.threads.get(one.thread_id, since) for one in cards}
    )
    return {card.id for card in cards if card.thread_id in threads}


def _end(mailbox: Mailbox, wake: Action, ending: set[str], dropped: set[str]) -> None:
    """Bring back the `ending` messages, with the last of each thread unread."""
    is_due = (wake.due_at or 0) <= mailbox.clock()
    if not (is_due or ending or dropped.intersection(wake.message_ids)):
        return
    ending = ending - dropped
    cards = sorted(mailbox.index.cards(ending).values())
    lasts = {card.thread_id: card.id for card in cards}.values()
    with mailbox.outbox.writing() as writer:
        # Read again, since a move or an undo may have changed it meanwhile.
        if not (stored := [one for one in writer.reminders(mailbox.id) if one.seq == wake.seq]):
            return
        wake, asleep = stored[0], stored[0].message_ids
        back = tuple(id for id in asleep if id in ending)
        rest = [id for id in asleep if id not in ending and id not in dropped]
        unread = tuple(id for id in lasts if id in asleep)
        deltas = [Delta(back, frozenset({INBOX})), Delta(unread, frozenset({UNREAD}))]
        fired = {"detail": Detail(deltas, guarded=True), "due_at": mailbox.clock()}
        if back and not rest:
            writer.requeue(wake, **fired)
            show(writer, mailbox, wake)
        elif is_due and not rest:
            writer.move(wake, State.CANCELLED)
        else:
            if back:
                enqueue(writer, mailbox, replace(wake, state=State.QUEUED, **fired))
            set_sleepers(writer, wake, rest)
