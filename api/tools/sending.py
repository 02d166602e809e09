"""Sending a draft, now or later."""

from datetime import datetime

from pydantic import Field

from api.tool import Access, Caller, tool
from api.tools.drafts import DraftRef
from api.tools.fields import Snake, moment, moment_or_none
from api.tools.times import time_typed, zone_of
from index.clock import DAY, MINUTE
from index.errors import Invalid
from index.state.outbox import Action, Detail, State
from workers.outbox import drafting
from workers.outbox.draft_edit import fingerprint
from workers.outbox.sending import check_sendable

FURTHEST_AHEAD = 366 * DAY


class Send(DraftRef):
    send_at: str | None = Field(None, description="An ISO time to send at, in place of now.")


class Sent(Snake):
    message_id: str | None = None
    thread_id: str | None = None
    sent_at: datetime | None = None
    scheduled: bool = False
    send_at: datetime | None = None
    undo_id: str | None = None


@tool(Access.WRITE, toolset="drafts", destructive=True)
def gmail_send(caller: Caller, request: Send) -> Sent:
    """Send a draft, only if the user wants it sent. Calling again never sends it twice.

    With send_at it is scheduled: undo_view_action cancels it, and an edit to the draft holds it.
    """

    def accept() -> Action:
        mailboxes = caller.node.mailboxes.of(caller.user_id, request.inbox)
        if earlier := drafting.earlier_send(caller, mailboxes, request.draft_id):
            return earlier
        at = _time(caller, request.send_at) if request.send_at else None
        found, as_seen = request.find(caller, fresh=at is not None), Detail()
        if at is not None:
            letter = found.letter(caller.node.originals)
            check_sendable(letter)
            as_seen = Detail(message_id=found.ref.message_id, fingerprint=fingerprint(letter))
        return drafting.send(caller, found.mailbox, request.draft_id, at, as_seen)

    action = drafting.once(caller, accept)
    if action.state == State.SCHEDULED:
        return Sent(scheduled=True, send_at=moment_or_none(action.due_at), undo_id=action.id)
    return Sent(
        message_id=action.detail.message_id,
        thread_id=action.detail.thread_id,
        sent_at=moment(action.started_at or action.created_at),
    )


def _time(caller: Caller, typed: str) -> float:
    at, now = time_typed(typed, "send_at", zone_of(caller)), caller.node.clock()
    if not now - MINUTE < at < now + FURTHEST_AHEAD:
        raise Invalid("`send_at` must be in the future, by at most a year. Omit it to send now.")
    return at
