"""A follow-up: a thread comes back to the inbox at a set time, unless it has been answered."""

from msgspec.structs import replace

from index.labels import DISCARDED, INBOX, UNREAD, UNSENT, Delta
from index.records import Flag
from index.sort_key import thread_key
from index.state.outbox import Action, State, Writer, new_action_id
from workers.inboxes.mailbox import Mailbox
from workers.outbox.label_changes import enqueue, show

_NOT_A_PERSON = Flag.MINE | Flag.NEWSLETTER | Flag.AUTOMATED


def answered(mailbox: Mailbox, since: dict[str, int]) -> set[str]:
    """Those of these threads in which another person has written after the key given for it."""
    members = mailbox.index.threads.members(map(thread_key, since)) if since else {}
    return {
        id
        for id, key in since.items()
        if any(one.key > key and not one.flags & _NOT_A_PERSON for one in members[thread_key(id)])
    }


def review(mailbox: Mailbox, follow_ups: list[Action]) -> None:
    """Cancel those that have been answered, and bring back the threads of those that are due."""
    since = {id: key for one in follow_ups for id, key in one.detail.threads.items()}
    settled = answered(mailbox, since)
    for follow_up in follow_ups:
        [thread_id] = follow_up.detail.threads
        if thread_id in settled:
            mailbox.outbox.move(follow_up, State.CANCELLED)
        elif (follow_up.due_at or 0) <= mailbox.clock():
            _fire(mailbox, follow_up, thread_id)


def restore_replaced(writer: Writer, mailbox: Mailbox, follow_up: Action) -> None:
    """For an undo: set the follow-up again that this one took the place of."""
    if at := follow_up.detail.follow_up_at:
        detail = replace(follow_up.detail, follow_up_at=None)
        earlier = replace(follow_up, id=new_action_id(), detail=detail)
        enqueue(writer, mailbox, replace(earlier, state=State.SCHEDULED, due_at=at))


def _fire(mailbox: Mailbox, follow_up: Action, thread_id: str) -> None:
    members = mailbox.index.threads.members([key := thread_key(thread_id)])[key]
    mail = [one for one in members if one.labels.isdisjoint(DISCARDED | UNSENT)]
    if members and (not mail or mail[-1].flags & Flag.DONE):
        mailbox.outbox.move(follow_up, State.CANCELLED)
        return
    mail = [one for one in mail if not one.flags & Flag.AUTOMATED] or mail
    ids = (mail[-1].id,) if mail else tuple(follow_up.message_ids)
    detail = replace(follow_up.detail, deltas=[Delta(ids, frozenset({INBOX, UNREAD}))])
    with mailbox.outbox.writing() as writer:
        if writer.requeue(follow_up, detail=detail):
            show(writer, mailbox, follow_up)
