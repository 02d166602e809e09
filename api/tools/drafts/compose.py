"""Making drafts: new mail, replies and forwards. Nothing here sends."""

from typing import Annotated, ClassVar

from pydantic import Field

from api.tool import Access, Caller, tool
from api.tools.common.fields import Id, InInbox
from api.tools.common.uploads import Upload, files_of
from api.tools.drafts.read import Draft, FromView, draft_of
from index.errors import Invalid
from index.labels import UNSENT, unpack
from index.query import lists
from index.state.outbox import Action
from ingest.compose import Letter, forward, recipients, reply_to
from ingest.compose.writing import MAX_FILES
from workers.accounts.mailbox import Mailbox
from workers.mail.drafts import find_draft, senders_of
from workers.mail.lookup import find_message, whole_thread
from workers.outbox import draft_changes

Addresses = Annotated[str | None, Field(description="Comma-separated.")]


class Copies(InInbox, FromView):
    cc: Addresses = None
    bcc: Addresses = None
    attachments: list[Upload] = Field([], max_length=MAX_FILES)


class Compose(Copies):
    may_be_blank: ClassVar[tuple[str, ...]] = ("to", "subject", "body")

    to: str = Field(description="Comma-separated.")
    subject: str
    body: str = Field(description="Plain text.")
    in_reply_to_thread_id: Id | None = None


class Reply(Copies):
    thread_id: Id
    body: str = ""
    subject: str | None = None
    to: Addresses = None
    reply_all: bool = False


class Forward(Copies):
    may_be_blank: ClassVar[tuple[str, ...]] = ("to",)

    message_id: Id
    to: str = Field(description="Comma-separated.")
    body: str = ""


@tool(Access.WRITE, toolset="drafts")
def gmail_compose(caller: Caller, request: Compose) -> Draft:
    """Save a new draft. gmail_send sends it. With several inboxes, name the one to write from."""

    def accept() -> Action:
        thread_id = request.in_reply_to_thread_id
        if thread_id:
            mailbox, letter = _reply(caller, request.inbox, thread_id, reply_all=False)
        else:
            mailbox = caller.node.mailboxes.one(caller.user_id, request.inbox)
            draft_changes.require_gmail(mailbox)
            senders, named = senders_of(mailbox), (request.inbox or "").strip().lower()
            letter = Letter(next((one for one in senders if one.address == named), senders[0]))
        letter.to, letter.cc = recipients(request.to, "to"), []
        letter.subject, letter.text = request.subject.strip() or letter.subject, request.body
        _add_copies(caller, letter, request)
        return draft_changes.create(
            caller, mailbox, "reply" if thread_id else "compose", letter, thread_id
        )

    return saved_draft(caller, draft_changes.once(caller, accept), for_view=request.from_view)


@tool(Access.WRITE, toolset="drafts")
def gmail_reply_to_thread(caller: Caller, request: Reply) -> Draft:
    """Save a reply as a draft, from the address that was written to. gmail_send sends it.

    It goes to the last sender, or with reply_all to everyone, unless `to` says otherwise.
    """

    def accept() -> Action:
        mailbox, letter = _reply(caller, request.inbox, request.thread_id, request.reply_all)
        if request.to:
            letter.to = recipients(request.to, "to")
            named = {person.address.lower() for person in letter.to}
            letter.cc = [person for person in letter.cc if person.address.lower() not in named]
        if not letter.to:
            raise Invalid("This thread has nobody but the user to reply to. Give `to`.")
        letter.subject, letter.text = request.subject or letter.subject, request.body
        _add_copies(caller, letter, request)
        return draft_changes.create(caller, mailbox, "reply", letter, request.thread_id)

    return saved_draft(caller, draft_changes.once(caller, accept), for_view=request.from_view)


@tool(Access.WRITE, toolset="drafts")
def gmail_forward(caller: Caller, request: Forward) -> Draft:
    """Save a forward of a message as a draft, with its files and images. gmail_send sends it."""

    def accept() -> Action:
        to = recipients(request.to, "to")
        mailboxes = caller.node.mailboxes.of(caller.user_id, request.inbox)
        mailbox, card = held = find_message(mailboxes, request.message_id)
        draft_changes.require_gmail(mailbox)
        letter = forward(caller.node.originals.of(held), request.body, senders_of(mailbox))
        letter.to = to
        _add_copies(caller, letter, request)
        return draft_changes.create(caller, mailbox, "forward", letter, card.thread_id)

    return saved_draft(caller, draft_changes.once(caller, accept), for_view=request.from_view)


def saved_draft(caller: Caller, action: Action, *, for_view: bool, is_read: bool = True) -> Draft:
    mailboxes = caller.node.mailboxes.of(caller.user_id, action.inbox_id)
    found = find_draft(mailboxes, action.draft_id or "", fresh=False)
    return draft_of(caller, found, is_read=is_read, for_view=for_view)


def _reply(
    caller: Caller, inbox: str | None, thread_id: str, reply_all: bool
) -> tuple[Mailbox, Letter]:
    (mailbox, cards, _), _ = whole_thread(
        caller.node.mailboxes.of(caller.user_id, inbox), thread_id
    )
    draft_changes.require_gmail(mailbox)
    hits = lists.by_key(mailbox.index, (card.key for card in cards))
    with mailbox.index.folder.opened() as files:
        mail = files.bodies.parsed(
            hit.key for hit in hits if unpack(hit.verdict.labels).isdisjoint(UNSENT)
        )
    bodies = [mail[key].body for key in sorted(mail)]
    return mailbox, reply_to(bodies, senders_of(mailbox), reply_all=reply_all)


def _add_copies(caller: Caller, letter: Letter, request: Copies) -> None:
    # Added to those of a reply to all, who must not drop out unnoticed.
    copies = (*letter.cc, *recipients(request.cc or "", "cc"))
    letter.cc = list({person.address.lower(): person for person in copies}.values())
    letter.bcc = recipients(request.bcc or "", "bcc")
    files = (*letter.files, *files_of(caller, request.attachments))
    letter.files = list({file.id: file for file in files}.values())
