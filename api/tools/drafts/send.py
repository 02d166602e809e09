"""Sending a draft, now or later, and asking the user first where that is needed."""

from datetime import datetime

from pydantic import Field

from api.tool import Access, Caller, Host, Question, tool
from api.tools.common.fields import Arguments, Snake, moment, moment_or_none
from api.tools.common.times import time_typed, zone_of
from api.tools.drafts.read import DraftAsSeen
from index.clock import DAY, MINUTE
from index.errors import Forbidden, Invalid, NotFound
from index.state.api_keys import asks_first
from index.state.cipher import Cipher
from index.state.outbox import Action, Detail, State
from ingest.compose import Letter
from workers.accounts.mailbox import Mailbox
from workers.mail.drafts import FoundDraft
from workers.outbox import approvals, draft_changes
from workers.outbox.draft_edit import check_revision
from workers.outbox.new_recipients import new_recipients
from workers.outbox.second_reply import other_reply
from workers.outbox.sending import approval_advice, approval_url, check_sendable, settle_if_gone
from workers.outbox.sent_mail import with_signs

FURTHEST_AHEAD = 366 * DAY
TOKEN_KEY = "mailpane/sendToken"
TEXT_IN_FORM = 600


class Send(DraftAsSeen):
    send_at: str | None = Field(None, description="An ISO time to send at, in place of now.")
    again: bool = Field(False, description="Send a reply though the thread was answered since.")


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
def gmail_send(caller: Caller, request: Send) -> Sent:
    """Send a draft, only if the user wants it sent. Calling again never sends it twice.

    With send_at it is scheduled: undo_view_action cancels it, and an edit to the draft holds it.
    If the result is awaiting_approval, nothing is sent until the user confirms; follow `message`.
    """
    action = draft_changes.once(caller, lambda: _accept(caller, request))
    if action.state != State.AWAITING or not asks_first(caller.scopes):
        return _result(caller, action)
    mailbox = _mailbox(caller, action)
    letter = request.find(caller, fresh=False).letter(caller.node.originals)
    strangers = _strangers(caller, letter)
    host = _host_that_confirms(caller)
    if not host or not strangers:
        return _result(caller, action, strangers)
    about = f"{action.draft_id} {letter.revision}"
    if host.answer:
        # A form that was closed, or that showed another text, decides nothing.
        if host.answer.values is not None and host.answer.about == about:
            if host.answer.values.get("send") is True:
                approvals.release(mailbox, action, letter, approved=False)
            else:
                approvals.reject(mailbox, action)
            action = draft_changes.finished(caller, action)
    elif host.can_ask:
        raise _question(mailbox, action, letter, strangers, about)
    if host.shows_views and action.state == State.AWAITING:
        host.meta[TOKEN_KEY] = _cipher(caller).seal((caller.actor, action.id, letter.revision))
    return _result(caller, action, strangers)


@tool(Access.WRITE, toolset="drafts", destructive=True, sends=True, app_only=True)
def gmail_composer_confirm(caller: Caller, request: Confirm) -> Sent:
    """Send to someone new, once the person has confirmed it. It needs the view's token."""
    sealed = _cipher(caller).unseal(request.token, tuple[str, str, str])
    if not sealed or sealed[0] != caller.actor or not _host_that_confirms(caller):
        raise Forbidden("Only the user can confirm a send. Give them its approval_url.")
    _, action_id, revision = sealed
    found = caller.node.outbox.request(caller.user_id, action_id)
    if not found:
        raise NotFound("There is no such send.")
    action = found[0]
    if action.state == State.AWAITING:
        mailbox = _mailbox(caller, action)
        letter = approvals.current_letter(mailbox, action)
        approvals.require_as_shown(letter, revision)
        approvals.release(mailbox, action, letter, approved=False)
    return _result(caller, draft_changes.finished(caller, action))


def _host_that_confirms(caller: Caller) -> Host | None:
    """The MCP host, if its word counts for the person's.

    Whoever holds a key can pose as a host. And the approval guard asks for a signed-in browser.
    """
    if caller.method == "api_key" or caller.node.outbox.guards_of(caller.user_id).needs_approval:
        return None
    return caller.host


def _question(
    mailbox: Mailbox, action: Action, letter: Letter, strangers: list[str], about: str
) -> Question:
    # An agent wrote the subject and the text, so each is kept to one line, below the addresses.
    fields = {"To": letter.to, "Cc": letter.cc, "Bcc": letter.bcc}
    facts = {name: ", ".join(one.address for one in people) for name, people in fields.items()}
    facts |= {
        "Sends": f"{moment(action.due_at):%Y-%m-%d %H:%M} UTC" if action.due_at else "",
        "Files": ", ".join(file.filename for file in letter.files),
        "Subject": letter.subject,
        "Text": letter.text[:TEXT_IN_FORM] + ("…" if letter.text[TEXT_IN_FORM:] else ""),
    }
    lines = [
        f"You have never written to {', '.join(strangers)}. Send this message?",
        *(f"{name}: {' '.join(value.split())}" for name, value in facts.items() if value),
        f"Read all of it at {approval_url(mailbox, action)}",
    ]
    form = {"send": {"type": "boolean", "title": "Send it", "default": False}}
    return Question("\n".join(lines), form, about)


def _result(caller: Caller, action: Action, strangers: list[str] | None = None) -> Sent:
    later = Sent(send_at=moment_or_none(action.due_at), undo_id=action.id)
    if action.state == State.AWAITING:
        mailbox = _mailbox(caller, action)
        later.awaiting_approval, later.new_recipients = True, strangers or []
        later.message = approval_advice(mailbox, action, strangers) if strangers else action.error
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
    earlier = draft_changes.earlier_send(caller, mailboxes, request.draft_id)
    if earlier and not _can_be_replaced(caller, earlier):
        return earlier
    at = _time(caller, request.send_at) if request.send_at else None
    if at is None and earlier is None and not asks_first(caller.scopes):
        mailbox = request.find(caller, fresh=False).mailbox
        detail = Detail(revision=request.seen, again=request.again)
        return draft_changes.send(caller, mailbox, request.draft_id, None, detail)
    try:
        found = request.find(caller, fresh=True)
    except NotFound:
        if earlier and settle_if_gone(_mailbox(caller, earlier), earlier) == State.DONE:
            return earlier
        raise
    return _accept_as_read(caller, request, found, at, earlier)


def _accept_as_read(
    caller: Caller, request: Send, found: FoundDraft, at: float | None, earlier: Action | None
) -> Action:
    """The send is tied to the revision that is checked here, and no other can leave."""
    letter = found.letter(caller.node.originals)
    guards = caller.node.outbox.guards_of(caller.user_id)
    check_revision(letter, request.seen)
    check_sendable(letter, guards)
    strangers, again = _strangers(caller, letter), request.again
    must_ask = guards.needs_approval or bool(strangers)
    if earlier:
        # The approval page shows the draft as it is then, so an edit does not spoil a request.
        is_awaiting = earlier.state == State.AWAITING
        stands = must_ask if is_awaiting else earlier.detail.revision == letter.revision
        again = again or earlier.detail.again
        if stands and at in (None, earlier.due_at) and again == earlier.detail.again:
            return earlier
        if at is None and (stands or is_awaiting) and (earlier.due_at or 0) > caller.node.clock():
            at = earlier.due_at
    if not again and (refusal := other_reply(found.mailbox, request.draft_id, letter)):
        raise refusal
    detail = with_signs(Detail(revision=letter.revision, again=again), found.mailbox, letter)
    # Asked now, so that the user need not be there when a scheduled send is due.
    ask_about = strangers if must_ask else None
    return draft_changes.send(
        caller, found.mailbox, request.draft_id, at, detail, earlier, ask_about
    )


def _strangers(caller: Caller, letter: Letter) -> list[str]:
    if not asks_first(caller.scopes):
        return []
    return new_recipients(caller.node.mailboxes.of(caller.user_id), letter)


def _mailbox(caller: Caller, action: Action) -> Mailbox:
    return caller.node.mailboxes.one(caller.user_id, action.inbox_id)


def _cipher(caller: Caller) -> Cipher:
    return Cipher(caller.node.options.secret_key, "send confirmation")


def _can_be_replaced(caller: Caller, send: Action) -> bool:
    is_ahead = send.state == State.SCHEDULED and (send.due_at or 0) > caller.node.clock()
    return is_ahead or send.state == State.AWAITING


def _time(caller: Caller, typed: str) -> float:
    at, now = time_typed(typed, "send_at", zone_of(caller)), caller.node.clock()
    if not now - MINUTE < at < now + FURTHEST_AHEAD:
        raise Invalid("`send_at` must be in the future, by at most a year. Omit it to send now.")
    return at
