"""Accepting drafts and sends. The caller waits for Gmail, up to a limit."""

import time
from collections.abc import Callable, Sequence

import msgspec
from sqlalchemy.exc import OperationalError

from index.errors import (
    Conflict,
    Forbidden,
    Invalid,
    NotFound,
    Refusal,
    TooLarge,
    TryLater,
    Unavailable,
)
from index.state.outbox import Action, Detail, Kind, State
from ingest.compose import Letter, write_letter
from workers.accounts.mailbox import Mailbox
from workers.jobs.drain import drain, note_troubles
from workers.mail.coverage import rate_limit
from workers.outbox.draft_edit import DraftEdit
from workers.outbox.requester import OldRequester
from workers.outbox.sending import NOT_SENT, approval_advice

WAIT_SECONDS = 20

_ASK_AGAIN = "To learn the result, call gmail_send with this draft again; it will not send twice."
_REFUSALS = {kind.status: kind for kind in (Conflict, Forbidden, NotFound, TooLarge, Invalid)}


def require_gmail(mailbox: Mailbox) -> None:
    if not mailbox.is_gmail:
        raise Refusal(
            f"{mailbox.inbox.name} is an imported inbox: with no Gmail account behind it, it "
            "cannot hold drafts or send. Connect the account with gmail_connect."
        )
    if mailbox.inbox.needs_reconnect:
        raise Forbidden(mailbox.reconnect_advice())


def once(requester: OldRequester, accept: Callable[[], Action]) -> Action:
    """Accept an action, unless an earlier attempt under this idempotency key did; then wait."""
    claim, outbox = requester.claim, requester.node.outbox
    earlier = (
        outbox.request(requester.user_id, claim.action_id) if claim and claim.action_id else []
    )
    return finished(requester, earlier[0] if earlier else accept())


def create(
    requester: OldRequester, mailbox: Mailbox, verb: str, letter: Letter, thread_id: str | None
) -> Action:
    raw = write_letter(letter, requester.node.clock())
    action = _action(requester, mailbox, Kind.CREATE_DRAFT, verb)
    action.detail = Detail(thread_id=thread_id)
    return _accept(requester, mailbox, action, raw)


def update(
    requester: OldRequester,
    mailbox: Mailbox,
    draft_id: str,
    edit: DraftEdit,
    verb: str = "update draft",
    *,
    undoable: bool = True,
) -> Action:
    action = _action(requester, mailbox, Kind.UPDATE_DRAFT, verb, draft_id)
    action.undoable, action.changed = undoable, 1
    return _accept(requester, mailbox, action, msgspec.msgpack.encode(edit))


def discard(requester: OldRequester, mailbox: Mailbox, draft_id: str) -> Action:
    action = _action(requester, mailbox, Kind.DISCARD_DRAFT, "discard draft", draft_id)
    return _accept(requester, mailbox, action)


def earlier_send(requester: OldRequester, mailboxes: list[Mailbox], draft_id: str) -> Action | None:
    """A send of this draft that was made, or may yet be. There is never a second.

    A rejection counts until it is reported, or asking for the result would ask the user again.
    """
    inboxes = {mailbox.id for mailbox in mailboxes}
    for one in requester.node.outbox.of_draft(requester.user_id, draft_id, Kind.SEND):
        is_news = one.state == State.REJECTED and not one.reported
        if one.inbox_id in inboxes and (is_news or one.state not in NOT_SENT):
            return one
    return None


def send(
    requester: OldRequester,
    mailbox: Mailbox,
    draft_id: str,
    at: float | None,
    detail: Detail,
    in_place_of: Action | None = None,
    ask_about: Sequence[str] | None = None,
) -> Action:
    """With `ask_about` it waits for the user. That names its new recipients, and may be empty."""
    action = _action(requester, mailbox, Kind.SEND, "send", draft_id)
    action.undoable, action.changed, action.detail = True, 1, detail
    if at is not None:
        action.state, action.due_at = State.SCHEDULED, at
    if ask_about is not None:
        action.state, action.error = State.AWAITING, approval_advice(mailbox, action, ask_about)
    require_gmail(mailbox)
    with requester.node.outbox.writing() as writer:
        # Looked for again under the outbox's lock: two callers may send one draft at the same time.
        twin = earlier_send(requester, [mailbox], draft_id)
        if twin and twin == in_place_of:
            writer.move(twin, State.CANCELLED, error="A later gmail_send took its place.")
            twin = None
        if not twin:
            writer.add(action)
            writer.stop_warning_of(mailbox.id, draft_id)
        if requester.claim:
            requester.claim.record(writer.connection, action_id=(twin or action).id)
    return twin or action


def _action(
    requester: OldRequester, mailbox: Mailbox, kind: Kind, verb: str, draft_id: str | None = None
) -> Action:
    return Action(
        user_id=requester.user_id,
        inbox_id=mailbox.id,
        kind=kind,
        verb=verb,
        client=requester.client,
        actor=requester.actor,
        created_at=requester.node.clock(),
        draft_id=draft_id,
    )


def _accept(
    requester: OldRequester, mailbox: Mailbox, action: Action, content: bytes | None = None
) -> Action:
    require_gmail(mailbox)
    with requester.node.outbox.writing() as writer:
        writer.add(action, content)
        if requester.claim:
            requester.claim.record(writer.connection, action_id=action.id)
    return action


def finished(requester: OldRequester, action: Action) -> Action:
    """The action once it is done, scheduled or awaiting approval. Any other outcome is raised."""
    try:
        action = _waited_for(requester, action)
    except (Unavailable, OperationalError) as error:
        # The action is committed, so whatever failed since, the answer must not deny it.
        raise Unavailable(_out_of_sight(action)) from error
    if action.state in (State.DONE, State.SCHEDULED, State.AWAITING):
        return action
    if action.state in NOT_SENT:
        if requester.claim:
            requester.claim.action_id = None  # Nothing came of it, so the key is free again.
        raise _REFUSALS.get(action.error_status or 0, Refusal)(action.error or "It was undone.")
    mailbox = requester.node.mailboxes.one(requester.user_id, action.inbox_id)
    if limit := rate_limit(mailbox):
        raise TryLater(f"{_still_open(action)} {limit}", mailbox.quota.pause_left())
    raise Unavailable(_still_open(action))


def _waited_for(requester: OldRequester, action: Action) -> Action:
    node = requester.node
    mailbox = node.mailboxes.one(requester.user_id, action.inbox_id)
    mailbox.wake(mailbox.draft_changes)
    if not node.is_started:
        drain(mailbox)
    deadline = time.monotonic() + (WAIT_SECONDS if node.is_started else 0)
    with mailbox.progressed:
        while True:
            found = node.outbox.request(requester.user_id, action.id)
            if not found:
                raise NotFound("The inbox was disconnected.")
            action, left = found[0], deadline - time.monotonic()
            is_due = action.state == State.SCHEDULED and (action.due_at or 0) <= node.clock()
            is_open = is_due or action.state in (State.QUEUED, State.STARTED, State.UNKNOWN)
            if not is_open or left <= 0:
                break
            mailbox.progressed.wait(left)
    if action.state in (*NOT_SENT, State.AWAITING):
        node.outbox.move(action, action.state, reported=True)
        note_troubles(mailbox)
    return action


def _out_of_sight(action: Action) -> str:
    how = "This was accepted, but Mailpane's storage failed before the outcome was known."
    if action.kind != Kind.SEND:
        return f"{how} To learn it, repeat the call later with the same idempotency key."
    return f"{how} The mail may have been sent. {_ASK_AGAIN}"


def _still_open(action: Action) -> str:
    if action.kind != Kind.SEND:
        return (
            "Gmail has not confirmed this yet. It is saved, and will be carried out when Gmail "
            "answers. To learn the result, repeat the call with the same idempotency key."
        )
    if action.state == State.QUEUED:
        return (
            "Gmail has not taken this yet. It is queued, and will be sent if Gmail answers within "
            f"the hour; undo_view_action with undoId {action.id} cancels it. {_ASK_AGAIN}"
        )
    return f"The outcome is unknown: Gmail has not said whether this was sent. {_ASK_AGAIN}"
