"""Cancelling one thread's follow-up. An undo would cancel all that were set together."""

from api.tool import Access, Caller, tool
from api.tools.common.fields import Camel, CamelArguments, Id
from workers.outbox.follow_ups import FollowUps


class CancelFollowUp(CamelArguments):
    inbox_id: Id
    thread_id: Id


class Cancelled(Camel):
    cancelled: bool


@tool(Access.WRITE, app_only=True)
def inbox_view_cancel_follow_up(
    caller: Caller, request: CancelFollowUp, follow_ups: FollowUps
) -> Cancelled:
    """Cancel a thread's follow-up, if it has one whose time has not come."""
    return Cancelled(
        cancelled=follow_ups.cancel(caller.user_id, request.inbox_id, request.thread_id)
    )
