"""Sending a draft, now or later."""

from datetime import datetime

from pydantic import Field

from api.tool import Access, Caller, tool
from api.tools.drafts import DraftAsSeen
from api.tools.fields import Snake, moment, moment_or_none
from api.tools.times import time_typed, zone_of
from index.clock import DAY, MINUTE
from index.errors import Invalid
from index.state.outbox import Action, State
from workers.outbox import drafting
from workers.outbox.draft_edit import check_revision
from workers.outbox.sending import approval_url, check_sendable

FURTHEST_AHEAD = 366 * DAY


class Send(DraftAsSeen):
    send_at: str | None = Field(None, description="An ISO time to send at, in place of now.")


class Sent(Snake):
    message_id: str | None = None
    thread_id: str | None = None
    sent_at: datetime | None = None
    scheduled: bool = False
    send_at: datetime | None = None
    undo_id: str | None = None
    awaiting_approval: bool = False
    approval_url: str | None = None
    message: str | None = None


@tool(Access.WRITE, toolset="drafts", destructive=True, sends=True)
def gmail_send(caller: Caller, request: Send) -> Sent:
    """Send a draft, only if the user wants it sent. Calling again never sends it twice.

    With send_at it is scheduled: undo_view_action cancels it, and an edit to the draft holds it.
    If the result is awaiting_approval, nothing is sent until the user opens approval_url.
    """
    action = drafting.once(caller, lambda: _accept(caller, request))
    later = Sent(send_at=moment_or_none(action.due_at), undo_id=action.id)
    if action.state == State.AWAITING:
        mailbox = caller.node.mailboxes.one(caller.user_id, action.inbox_id)
        later.awaiting_approval, later.message = True, action.error
        later.approval_url = approval_url(mailbox, action)
        return later
    if action.state == State.SCHEDULED:
        later.scheduled = True
        return later
    return Sent(
        message_id=action.detail.message_id,
        thread_id=action.detail.thread_id,
        sent_at=moment(action.started_at or action.created_at),
    )


def _accept(caller: Caller, request: Send) -> Action:
    mailboxes = caller.node.mailboxes.of(caller.user_id, request.inbox)
    earlier = drafting.earlier_send(caller, mailboxes, request.draft_id)
    if earlier and not _can_be_replaced(caller, earlier):
        return earlier
    at = _time(caller, request.send_at) if request.send_at else None
    if at is None and earlier is None:
        mailbox = request.find(caller, fresh=False).mailbox
        return drafting.send(caller, mailbox, request.draft_id, None, request.seen)
    found = request.find(caller, fresh=True)
    letter, guards = (
        found.letter(caller.node.originals),
        caller.node.outbox.guards_of(caller.user_id),
    )
    check_revision(letter, request.seen)
    check_sendable(letter, guards)
    if earlier:
        # The approval page shows the draft as it is then, so an edit does not spoil a request.
        is_awaiting = earlier.state == State.AWAITING
        stands = (
            guards.needs_approval if is_awaiting else earlier.detail.revision == letter.revision
        )
        if stands and at in (None, earlier.due_at):
            return earlier
        if at is None and is_awaiting and (earlier.due_at or 0) > caller.node.clock():
            at = earlier.due_at
    return drafting.send(caller, found.mailbox, request.draft_id, at, letter.revision, earlier)


def _can_be_replaced(caller: Caller, send: Action) -> bool:
    is_ahead = send.state == State.SCHEDULED and (send.due_at or 0) > caller.node.clock()
    return is_ahead or send.state == State.AWAITING


def _time(caller: Caller, typed: str) -> float:
    at, now = time_typed(typed, "send_at", zone_of(caller)), caller.node.clock()
    if not now - MINUTE < at < now + FURTHEST_AHEAD:
        raise Invalid("`send_at` must be in the future, by at most a year. Omit it to send now.")
    return at
