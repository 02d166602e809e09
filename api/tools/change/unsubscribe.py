"""Leaving a mailing list."""

from typing import Literal
from urllib.parse import parse_qsl, unquote

from api.tool import Access, Caller, tool
from api.tools.common.fields import Camel
from api.tools.read.messages import MessageRef
from index.errors import BadGateway, Refusal
from ingest.compose import Letter, recipients
from ingest.compose.headers import tamed
from ingest.compose.replies import reply_to
from ingest.kinds import unsubscribe_offer
from workers.mail.drafts import senders_of
from workers.mail.lookup import Held, find_message
from workers.outbox import draft_changes


class Unsubscribed(Camel):
    unsubscribed: bool
    method: Literal["one_click", "link", "draft"]
    url: str | None = None
    draft_id: str | None = None
    message: str


@tool(Access.WRITE, destructive=True)
def unsubscribe(caller: Caller, request: MessageRef) -> Unsubscribed:
    """Leave the list that a message came from. This cannot be undone.

    Done at once if the sender offers one-click. Otherwise it gives a link for the user to open, or
    a draft to send.
    """
    held = find_message(request.mailboxes(caller), request.message_id)
    offer = unsubscribe_offer(held.parsed().body)
    if offer is None:
        raise Refusal(
            "This message offers no way to unsubscribe, or only one that would take the user out "
            "of their own group."
        )
    if offer.one_click_url:
        form = {"Content-Type": "application/x-www-form-urlencoded"}
        status = caller.node.web.post(offer.one_click_url, b"List-Unsubscribe=One-Click", form)
        if 200 <= status < 300:
            return Unsubscribed(unsubscribed=True, method="one_click", message="Unsubscribed.")
        if status >= 500:
            raise BadGateway(f"The sender's server answered {status}. Try again later.")
    if offer.url or not held.mailbox.is_gmail:
        advice = "Not unsubscribed yet. The user must open this link, which the sender wrote."
        url = offer.url or offer.mailto
        return Unsubscribed(unsubscribed=False, method="link", url=url, message=advice)
    action = draft_changes.once(
        caller,
        lambda: draft_changes.create(
            caller, held.mailbox, "unsubscribe", _letter(held, offer.mailto), None
        ),
    )
    advice = "Not unsubscribed yet. The sender chose this draft's words; check it, then gmail_send."
    return Unsubscribed(
        unsubscribed=False, method="draft", draft_id=action.draft_id, message=advice
    )


def _letter(held: Held, mailto: str) -> Letter:
    """To one address only: a stranger's `cc` and `bcc` are ignored."""
    target, _, query = mailto.partition(":")[2].partition("?")
    fields = {name.lower(): value for name, value in parse_qsl(query.replace("+", "%2B"))}
    return Letter(
        sender=reply_to([held.parsed().body], senders_of(held.mailbox), reply_all=False).sender,
        to=recipients(unquote(target), "List-Unsubscribe")[:1],
        subject=tamed(fields.get("subject", "")) or "unsubscribe",
        text=fields.get("body", "unsubscribe"),
    )
