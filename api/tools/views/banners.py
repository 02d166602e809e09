"""Dismissing the banner about a change that was not made."""

from api.tool import Access, Caller, tool
from api.tools.common.fields import Camel, CamelArguments, Id
from workers.outbox.troubles import Troubles


class Dismiss(CamelArguments):
    undo_id: Id


class Dismissed(Camel):
    dismissed: bool


@tool(Access.WRITE, app_only=True)
def inbox_view_dismiss(caller: Caller, request: Dismiss, troubles: Troubles) -> Dismissed:
    """Stop warning of a change that failed or a send that is held. It stays in the activity."""
    return Dismissed(dismissed=troubles.dismiss(caller.user_id, request.undo_id))
