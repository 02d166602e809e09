"""Making drafts: new mail, replies and forwards. Nothing here sends."""

from typing import Annotated, ClassVar, Self

from pydantic import Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from api.tool import Access, Caller, tool
from api.tools.common.fields import ANY_CASE, Id, InInbox
from api.tools.common.uploads import Upload
from api.tools.drafts.read import Draft, FromView
from ingest.compose.addresses import format_addresses, recipients_so_far
from ingest.compose.words import Format, edited_words, typed_words
from ingest.compose.writing import MAX_FILES
from workers.mail.drafts import OpenDraft
from workers.outbox.composer import Answering, Composer, Content

Addresses = Annotated[str | None, Field(description="Comma-separated.")]


BodyFormat = Annotated[Format, ANY_CASE]


class Writing(FromView):
    sender: str | None = Field(None, alias="from", description="An alias.")
    html: SkipJsonSchema[str | None] = None
    """From the composer's editor, in place of `body`."""

    def finished(self, name: str) -> str | None:
        """The composer saves while its user types, so its unfinished addresses are left out."""
        typed: str | None = getattr(self, name)
        if not (typed and self.from_view):
            return typed
        return format_addresses(recipients_so_far(typed, name)[0])

    def shown(self, caller: Caller, draft: OpenDraft) -> Draft:
        shown = super().shown(caller, draft)
        if shown.editor:
            for name in self.model_fields_set & {"to", "cc", "bcc"}:
                shown.editor.unfinished[name] = recipients_so_far(getattr(self, name) or "", name)[
                    1
                ]
        return shown

    @model_validator(mode="after")
    def _html_is_for_the_view(self) -> Self:
        if self.html is not None and not self.from_view:
            raise ValueError("There is no argument html. Give body, with format: markdown.")
        return self


class NewDraft(InInbox, Writing):
    cc: Addresses = None
    bcc: Addresses = None
    format: BodyFormat = "text"
    signature: bool = True
    attachments: list[Upload] = Field([], max_length=MAX_FILES)

    def content(self, subject: str | None, body: str) -> Content:
        return Content(
            self.finished("to"),
            self.finished("cc"),
            self.finished("bcc"),
            subject,
            edited_words(self.html) if self.html else typed_words(body, self.format),
            [upload.file() for upload in self.attachments],
            self.sender,
            self.signature,
        )


class Compose(NewDraft):
    may_be_blank: ClassVar[tuple[str, ...]] = ("to", "subject", "body")

    to: str = Field(description="Comma-separated.")
    subject: str
    body: str
    in_reply_to_thread_id: Id | None = None


class Reply(NewDraft):
    thread_id: Id
    body: str = ""
    subject: str | None = None
    to: Addresses = None
    reply_all: bool = False
    message_id: Id | None = None
    quote: bool = True


class Forward(NewDraft):
    may_be_blank: ClassVar[tuple[str, ...]] = ("to",)

    message_id: Id
    to: str = Field(description="Comma-separated.")
    body: str = ""
    subject: SkipJsonSchema[str | None] = None


@tool(Access.WRITE, toolset="drafts")
def gmail_compose(caller: Caller, request: Compose, composer: Composer) -> Draft:
    """Save a new draft. gmail_send sends it. With several inboxes, give `inbox` or `from`."""
    content, reader = request.content(request.subject, request.body), request.reader(caller)
    if thread_id := request.in_reply_to_thread_id:
        how = Answering(thread_id, None, to_all=False, quotes=False, finds_recipients=False)
        return request.shown(caller, composer.reply(caller, request.inbox, content, how, reader))
    return request.shown(caller, composer.compose(caller, request.inbox, content, reader))


@tool(Access.WRITE, toolset="drafts")
def gmail_reply_to_thread(caller: Caller, request: Reply, composer: Composer) -> Draft:
    """Save a reply as a draft, to the last sender unless told otherwise. gmail_send sends it."""
    content, reader = request.content(request.subject, request.body), request.reader(caller)
    how = Answering(
        request.thread_id,
        request.message_id,
        to_all=request.reply_all,
        quotes=request.quote,
        finds_recipients=not request.from_view,
    )
    return request.shown(caller, composer.reply(caller, request.inbox, content, how, reader))


@tool(Access.WRITE, toolset="drafts")
def gmail_forward(caller: Caller, request: Forward, composer: Composer) -> Draft:
    """Save a forward of a message as a draft, with its files and images. gmail_send sends it."""
    content, reader = request.content(request.subject, request.body), request.reader(caller)
    draft = composer.forward(caller, request.inbox, content, request.message_id, reader)
    return request.shown(caller, draft)
