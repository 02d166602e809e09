"""Undo: cancel what has not begun, and queue the inverse of what really changed."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from index.errors import Conflict, NotFound
from index.labels import Delta
from index.state.outbox import (
    NOT_BEGUN,
    UNDO_FOR,
    Action,
    Detail,
    Kind,
    State,
    Writer,
    new_action_id,
)
from workers.mailbox import Mailbox
from workers.outbox.relabelling import Skipped, conflicts, current, enqueue, unfetched
from workers.outbox.requester import Requester
from workers.outbox.sending import NOT_SENT


@dataclass
class Undone:
    changed: int = 0
    conflicts: list[Skipped] = field(default_factory=list)


def undo(requester: Requester, undo_id: str | None, to_json: Callable[[Undone], str]) -> Undone:
    node, user_id = requester.node, requester.user_id
    now = node.clock()
    undo_id = undo_id or node.outbox.latest_undoable(user_id, now)
    if undo_id is None:
        raise NotFound("There is nothing to undo.")
    undone, inverse_id = Undone(), new_action_id()
    # Workers wait for this transaction, so no action begins between being read and cancelled.
    with node.outbox.writing() as writer:
        actions = writer.request(user_id, undo_id)
        _check(actions, now)
        for action in actions:
            mailbox = node.mailboxes.one(user_id, action.inbox_id)
            if action.state == State.QUEUED and not action.undoable:
                continue  # A snooze that has ended: its mail is on the way back already.
            if action.state in (*NOT_BEGUN, State.HELD):
                _cancel(writer, mailbox, action)
                undone.changed += action.changed
            elif action.undoable and (deltas := _inverse(mailbox, action, undone)):
                inverse = Action(
                    id=inverse_id,
                    user_id=user_id,
                    inbox_id=mailbox.id,
                    kind=Kind.LABELS,
                    verb=f"undo {action.verb}",
                    client=requester.client,
                    actor=requester.actor,
                    created_at=now,
                    changed=sum(len(delta.ids) for delta in deltas),
                    detail=Detail(deltas, guarded=True),
                )
                enqueue(writer, mailbox, inverse)
                undone.changed += inverse.changed
        writer.mark_undone(undo_id, now)
        if requester.claim:
            requester.claim.record(writer.connection, to_json(undone))
    return undone


def can_undo(action: Action, now: float) -> bool:
    if not action.undoable or action.undone_at is not None:
        return False
    if action.kind == Kind.SEND:
        return action.state in NOT_BEGUN
    return action.state != State.FAILED and now - action.created_at < UNDO_FOR


def _check(actions: list[Action], now: float) -> None:
    first = next((action for action in actions if action.undoable), None)
    if first is None:
        raise NotFound("There is no action with this undo id. get_triage_activity lists them.")
    if any(can_undo(action, now) for action in actions):
        return
    if first.undone_at is not None:
        raise Conflict("This action was undone already.")
    if first.state in NOT_SENT:
        why = first.error or ""
        raise Conflict(f"This action did not happen, so there is nothing to undo. {why}".strip())
    if first.kind == Kind.SEND:
        raise Conflict("This message has been handed to Gmail, and cannot be called back.")
    raise Conflict("An action can be undone for 7 days, and this one is older.")


def _cancel(writer: Writer, mailbox: Mailbox, action: Action) -> None:
    if action.kind == Kind.SEND or action.state == State.HELD:
        writer.after_commit.append(mailbox.draft_changes.wake)  # Its warning, if any, must go.
    writer.move(action, State.CANCELLED, error=None)
    writer.after_commit.append(partial(mailbox.index.overlay.drop, action.seq))


def _inverse(mailbox: Mailbox, action: Action, undone: Undone) -> list[Delta]:
    if action.state == State.FAILED:
        return []
    changed = [id for delta in action.detail.effect for id in delta.ids]
    # The worker fetches these, and then leaves out any that were changed since.
    unseen = unfetched(mailbox, changed)
    held = current(mailbox, changed)
    deltas = []
    for delta in action.detail.effect:
        back, ids = Delta((), delta.remove, delta.add), []
        for message_id in delta.ids:
            if message_id in unseen:
                ids.append(message_id)
            elif message_id not in held:
                undone.conflicts.append(Skipped(mailbox.id, message_id, "not_found"))
            elif conflicts(back, held[message_id].labels):
                undone.conflicts.append(Skipped(mailbox.id, message_id, "changed_since"))
            else:
                ids.append(message_id)
        if ids:
            deltas.append(Delta(tuple(ids), back.add, back.remove))
    return deltas
