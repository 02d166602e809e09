"""Undo: cancel what has not begun, and queue the inverse of what really changed."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from index.errors import Conflict, NotFound, Unavailable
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
from ingest.compose import format_addresses
from ingest.gmail.sync.state import drafts_of
from ingest.mime.text import shown_text
from workers.accounts.mailbox import Mailbox
from workers.outbox import draft_changes
from workers.outbox.draft_update import stored_inverse
from workers.outbox.label_changes import Skipped, conflicts, current, enqueue, unfetched
from workers.outbox.requester import OldRequester
from workers.outbox.sending import NOT_SENT


@dataclass
class Undone:
    action: str = ""
    """The verb of what was undone."""
    summary: str = ""
    changed: int = 0
    conflicts: list[Skipped] = field(default_factory=list)


def undo(requester: OldRequester, undo_id: str | None, to_json: Callable[[Undone], str]) -> Undone:
    node, user_id = requester.node, requester.user_id
    now = node.clock()
    if requester.claim and requester.claim.action_id:
        # An earlier attempt under this idempotency key queued the undo of an edit.
        return _undo_edit(requester, requester.claim.action_id)
    undo_id = undo_id or node.outbox.latest_undoable(user_id, requester.actor, now)
    if undo_id is None:
        raise NotFound(
            "There is nothing to undo that this key, app or browser did. get_triage_activity "
            "lists every action with its undo id."
        )
    found = node.outbox.request(user_id, undo_id)
    if found and found[0].kind == Kind.UPDATE_DRAFT and found[0].state == State.DONE:
        return _undo_edit(requester, undo_id)
    undone, inverse_id = Undone(), new_action_id()
    # Workers wait for this transaction, so no action begins between being read and cancelled.
    with node.outbox.writing() as writer:
        actions = writer.request(user_id, undo_id)
        first = _check(actions, now)
        if first.kind == Kind.UPDATE_DRAFT and first.state not in (State.QUEUED, State.HELD):
            raise Conflict("This edit is on its way to Gmail. Undo it once it has arrived.")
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
        undone.action, undone.summary = first.verb, _summary(requester, first, undone)
        if requester.claim:
            requester.claim.record(writer.connection, to_json(undone))
    return undone


def can_undo(action: Action, now: float) -> bool:
    if not action.undoable or action.undone_at is not None:
        return False
    if action.kind == Kind.SEND:
        return action.state in NOT_BEGUN
    return action.state != State.FAILED and now - action.created_at < UNDO_FOR


def _undo_edit(requester: OldRequester, undo_id: str) -> Undone:
    """Write back what an edit replaced, and wait for Gmail as an edit does."""
    node, user_id = requester.node, requester.user_id

    def accept() -> Action:
        edit = _check(node.outbox.request(user_id, undo_id), node.clock())
        assert edit.draft_id
        mailbox = node.mailboxes.one(user_id, edit.inbox_id)
        inverse, verb = stored_inverse(mailbox, edit), f"undo {edit.verb}"
        return draft_changes.update(
            requester, mailbox, edit.draft_id, inverse, verb, undoable=False
        )

    try:
        inverse = draft_changes.once(requester, accept)
    except Conflict as conflict:
        raise Conflict(f"{conflict}{_replaced_text(requester, undo_id)}") from None
    fields = " and ".join(inverse.detail.fields) or "text"
    summary = f"Undid an edit: restored the {fields} of {_draft_named(requester, inverse)}."
    return Undone(inverse.verb.removeprefix("undo "), summary, changed=1)


def _replaced_text(requester: OldRequester, undo_id: str) -> str:
    """What could not be put back, in words, so that the caller can still merge it in."""
    edit = requester.node.outbox.request(requester.user_id, undo_id)[0]
    if not can_undo(edit, requester.node.clock()):
        return ""
    inverse = stored_inverse(requester.node.mailboxes.one(edit.user_id, edit.inbox_id), edit)
    if inverse.body and inverse.formatting:
        inverse.body = shown_text(inverse.body, inverse.formatting.html)
    people = {"to": inverse.to, "cc": inverse.cc, "bcc": inverse.bcc}
    texts = {name: format_addresses(some) for name, some in people.items() if some}
    texts |= {name: text for name in ("subject", "body") if (text := getattr(inverse, name))}
    return f" The edit replaced: {json.dumps(texts, ensure_ascii=False)}" if texts else ""


def _summary(requester: OldRequester, action: Action, undone: Undone) -> str:
    if action.kind == Kind.SEND:
        send = "scheduled send" if action.due_at else "send"
        return f"Cancelled the {send} of {_draft_named(requester, action)}. The draft is intact."
    if action.kind == Kind.UPDATE_DRAFT:
        return f"Cancelled an edit to {_draft_named(requester, action)} before Gmail had it."
    summary = f"Undid “{action.verb}” on {_messages(undone.changed)}"
    if undone.conflicts:
        summary += f", and left alone {_messages(len(undone.conflicts))} changed since"
    return f"{summary}."


def _messages(count: int) -> str:
    return "1 message" if count == 1 else f"{count:,} messages"


def _draft_named(requester: OldRequester, action: Action) -> str:
    index = requester.node.mailboxes.one(action.user_id, action.inbox_id).index
    # A send can be cancelled even if its inbox's files cannot be read.
    with suppress(Unavailable):
        ids = [ref.message_id for ref in drafts_of(index) if ref.draft_id == action.draft_id]
        for card in index.cards(ids).values():
            if card.subject:
                return f"the draft “{card.subject[:200]}”"
    return f"draft {action.draft_id}"


def _check(actions: list[Action], now: float) -> Action:
    """Returns the action that was asked for, as opposed to one that it set up."""
    first = next((action for action in actions if action.undoable), None)
    if first is None:
        raise NotFound("There is no action with this undo id. get_triage_activity lists them.")
    if any(can_undo(action, now) for action in actions):
        return first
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
