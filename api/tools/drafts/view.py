"""What only the composer view asks: senders, recipients, and whether a draft has changed."""

from datetime import datetime

from pydantic import Field

from api.tool import Caller, tool
from api.tools.common.fields import Arguments, Camel, MessageRef, Snake
from api.tools.common.rows import Person, people
from api.tools.drafts.read import DraftAsSeen
from ingest.compose import format_addresses
from ingest.compose.replies import Reply
from ingest.compose.sections import signature_of
from ingest.compose.senders import default_alias
from workers.mail.addressing import AddressBook, left_out_text
from workers.mail.drafts import Drafts
from workers.mail.send_status import DraftState
from workers.mail.times import moment_or_none


class Sender(Camel):
    inbox_id: str
    name: str
    address: str
    signature: str
    is_default: bool


class SenderList(Camel):
    senders: list[Sender]


class Typed(Arguments):
    text: str = Field("", max_length=320)


class Suggested(Camel):
    people: list[Person]


class Addressing(Camel):
    to: str
    cc: str
    warning: str


class Replies(Camel):
    message_id: str
    sender: str
    subject: str
    reply: Addressing
    reply_all: Addressing


class DraftStatus(Snake):
    version: str | None
    """Changes with every edit. None once the draft has been sent."""
    state: DraftState
    send_at: datetime | None
    send_undo_id: str | None
    approval_url: str | None
    problem: str


@tool(toolset="drafts", app_only=True)
def gmail_composer_senders(caller: Caller, request: Arguments, book: AddressBook) -> SenderList:
    """The addresses that the user can write from."""
    return SenderList(
        senders=[
            Sender(
                inbox_id=inbox_id,
                name=alias.name,
                address=alias.address,
                signature=signature_of(alias.signature).undashed,
                is_default=alias is default_alias(aliases),
            )
            for inbox_id, aliases in book.senders(caller.user_id).items()
            for alias in aliases
        ]
    )


@tool(toolset="drafts", app_only=True)
def gmail_composer_suggest(caller: Caller, request: Typed, book: AddressBook) -> Suggested:
    """Recipients for the start of a name or an address."""
    return Suggested(people=people(book.suggest(caller.user_id, request.text)))


@tool(toolset="drafts", app_only=True)
def gmail_composer_replies(caller: Caller, request: MessageRef, book: AddressBook) -> Replies:
    """How a reply to a message would be addressed, and a reply to all."""
    replies = book.replies(caller.user_id, request.inbox_id, request.message_id)
    return replies_of(request.message_id, *replies)


@tool(toolset="drafts", app_only=True)
def gmail_composer_status(caller: Caller, request: DraftAsSeen, drafts: Drafts) -> DraftStatus:
    """Whether a draft has been edited or sent, as last synced. It is cheap enough to poll."""
    version, status = drafts.status(caller.user_id, request.inbox, request.draft_id, request.seen)
    return DraftStatus(
        version=version,
        state=status.state,
        send_at=moment_or_none(status.send_at),
        send_undo_id=status.undo_id,
        approval_url=status.approval_url,
        problem=status.problem,
    )


def replies_of(message_id: str, to_author: Reply, to_all: Reply) -> Replies:
    letter = to_author.letter
    return Replies(
        message_id=message_id,
        sender=letter.sender.address if letter.sender else "",
        subject=letter.subject,
        reply=_addressing(to_author),
        reply_all=_addressing(to_all),
    )


def _addressing(reply: Reply) -> Addressing:
    return Addressing(
        to=format_addresses(reply.letter.to),
        cc=format_addresses(reply.letter.cc),
        warning=left_out_text(reply.left_out),
    )
