"""Making drafts: new mail, replies and forwards. Nothing here sends."""

from typing import Annotated, ClassVar

from pydantic import Field

from api.tool import Access, Caller, tool
from api.tools.common.fields import Id, InInbox
from api.tools.common.uploads import Upload
from api.tools.drafts.read import Draft, FromView
from ingest.compose.writing import MAX_FILES
from workers.outbox.composer import Composer, Content

Addresses = Annotated[str | None, Field(description="Comma-separated.")]


class Copies(InInbox, FromView):
    cc: Addresses = None
    bcc: Addresses = None
    attachments: list[Upload] = Field([], max_length=MAX_FILES)

    def content(self, to: str | None, subject: str | None, body: str) -> Content:
        files = [upload.file() for upload in self.attachments]
        return Content(to, self.cc, self.bcc, subject, body, files)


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
def gmail_compose(caller: Caller, request: Compose, composer: Composer) -> Draft:
    """Save a new draft. gmail_send sends it. With several inboxes, name the one to write from."""
    content = request.content(request.to, request.subject, request.body)
    reader = request.reader(caller)
    draft = composer.compose(caller, request.inbox, content, request.in_reply_to_thread_id, reader)
    return request.shown(caller, draft)


@tool(Access.WRITE, toolset="drafts")
def gmail_reply_to_thread(caller: Caller, request: Reply, composer: Composer) -> Draft:
    """Save a reply as a draft, from the address that was written to. gmail_send sends it.

    It goes to the last sender, or with reply_all to everyone, unless `to` says otherwise.
    """
    content = request.content(request.to, request.subject, request.body)
    reader = request.reader(caller)
    draft = composer.reply(
        caller, request.inbox, content, request.thread_id, reader, to_all=request.reply_all
    )
    return request.shown(caller, draft)


@tool(Access.WRITE, toolset="drafts")
def gmail_forward(caller: Caller, request: Forward, composer: Composer) -> Draft:
    """Save a forward of a message as a draft, with its files and images. gmail_send sends it."""
    content, reader = request.content(request.to, None, request.body), request.reader(caller)
    draft = composer.forward(caller, request.inbox, content, request.message_id, reader)
    return request.shown(caller, draft)
