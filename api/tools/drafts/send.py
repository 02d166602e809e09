"""Sending a draft, now or later, and asking the user first where that is needed."""

from datetime import datetime

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from api.tool import Access, Caller, Question, tool
from api.tools.common.fields import Arguments, Snake
from api.tools.drafts.read import DraftAsSeen
from index.state.outbox import Action, State
from workers.inboxes.links import Links
from workers.mail.times import moment, moment_or_none
from workers.outbox.sends import Confirmation, SendOrder, Sends

TOKEN_KEY = "mailpane/sendToken"
TEXT_IN_FORM = 600


class Send(DraftAsSeen):
    send_at: str | None = Field(None, description="An ISO time to send at, in place of now.")
    again: bool = Field(False, description="Send though this, or another reply, already went.")
    follow_up_at: str | None = Field(None, description="An ISO time: remind if nobody answers.")
    from_view: SkipJsonSchema[bool] = False
    """The person pressed Send, and has a few seconds to take that back."""


class Confirm(Arguments):
    token: str = Field(max_length=1_000, repr=False)


class Sent(Snake):
    message_id: str | None = None
    thread_id: str | None = None
    sent_at: datetime | None = None
    scheduled: bool = False
    send_at: datetime | None = None
    undo_id: str | None = None
    awaiting_approval: bool = False
    approval_url: str | None = None
    new_recipients: list[str] = Field(default_factory=list)
    message: str | None = None


@tool(Access.WRITE, toolset="drafts", destructive=True, sends=True)
def gmail_send(caller: Caller, request: Send, sends: Sends, links: Links) -> Sent:
    """Send a draft, only if the user wants it sent. Calling again never sends it twice.

    With send_at it is scheduled: undo_view_action cancels it, and an edit to the draft holds it.
    If the result is awaiting_approval, nothing is sent until the user confirms; follow `message`.
    """
    order = SendOrder(
        request.inbox,
        request.draft_id,
        request.seen,
        request.send_at,
        request.again,
        request.follow_up_at,
        request.from_view,
    )
    action = sends.send(caller, order)
    asked, host = sends.confirmation(caller, action), caller.host
    if not (asked and host and sends.trusts_host(caller)):
        return _result(action, links, asked)
    about = f"{action.draft_id} {asked.letter.revision}"
    if host.answer:
        # A form that was closed, or that showed another text, decides nothing.
        if host.answer.values is not None and host.answer.about == about:
            action = sends.decide(caller, asked, send=host.answer.values.get("send") is True)
    elif host.can_ask:
        raise _question(asked, links.approval(action), about, sends.due_text(action))
    if host.shows_views and action.state == State.AWAITING:
        host.meta[TOKEN_KEY] = sends.view_token(caller, asked)
    return _result(action, links, asked)


@tool(Access.WRITE, toolset="drafts", destructive=True, sends=True, app_only=True)
def gmail_composer_confirm(caller: Caller, request: Confirm, sends: Sends, links: Links) -> Sent:
    """Send to someone new, once the person has confirmed it. It needs the view's token."""
    return _result(sends.confirm(caller, request.token, has_host=caller.host is not None), links)


def _question(asked: Confirmation, url: str, about: str, due: str) -> Question:
    letter, strangers = asked.letter, asked.strangers
    # An agent wrote the subject and the text, so each is kept to one line, below the addresses.
    fields = {"To": letter.to, "Cc": letter.cc, "Bcc": letter.bcc}
    facts = {name: ", ".join(one.address for one in people) for name, people in fields.items()}
    facts |= {
        "Sends": due,
        "Files": ", ".join(file.filename for file in letter.files),
        "Subject": letter.subject,
        "Text": letter.text[:TEXT_IN_FORM] + ("…" if letter.text[TEXT_IN_FORM:] else ""),
    }
    lines = [
        f"You have never written to {', '.join(strangers)}. Send this message?",
        *(f"{name}: {' '.join(value.split())}" for name, value in facts.items() if value),
        f"Read all of it at {url}",
    ]
    form = {"send": {"type": "boolean", "title": "Send it", "default": False}}
    return Question("\n".join(lines), form, about)


def _result(action: Action, links: Links, asked: Confirmation | None = None) -> Sent:
    later = Sent(send_at=moment_or_none(action.due_at), undo_id=action.id)
    if action.state == State.AWAITING:
        later.awaiting_approval, later.approval_url = True, links.approval(action)
        later.new_recipients = asked.strangers if asked else []
        later.message = asked.advice if asked else action.error
        return later
    if action.state == State.SCHEDULED:
        later.scheduled = True
        return later
    return Sent(
        message_id=action.detail.message_id,
        thread_id=action.detail.thread_id,
        sent_at=moment(action.started_at or action.created_at),
    )
