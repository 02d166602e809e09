"""Leaving a mailing list."""

from api.tool import Access, Caller, tool
from api.tools.common.fields import Camel, MessageRef
from workers.outbox.unsubscribe import Method, Unsubscriber

_MESSAGES: dict[Method, str] = {
    "one_click": "Unsubscribed.",
    "link": "Not unsubscribed yet. The user must open this link, which the sender wrote.",
    "draft": "Not unsubscribed yet. The sender chose this draft's words: check it, then send it.",
}


class Unsubscribed(Camel):
    unsubscribed: bool
    method: Method
    url: str | None = None
    draft_id: str | None = None
    message: str


@tool(Access.WRITE, destructive=True)
def unsubscribe(caller: Caller, request: MessageRef, lists: Unsubscriber) -> Unsubscribed:
    """Leave the list that a message came from. This cannot be undone.

    Done at once if the sender offers one-click. Otherwise it gives a link for the user to open, or
    a draft to send.
    """
    method, url, draft_id = lists.leave(caller, request.inbox_id, request.message_id)
    return Unsubscribed(
        unsubscribed=method == "one_click",
        method=method,
        url=url,
        draft_id=draft_id,
        message=_MESSAGES[method],
    )
