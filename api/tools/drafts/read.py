"""Reading drafts."""

from datetime import datetime
from operator import not_
from typing import Literal

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from api.tool import Caller, tool
from api.tools.common.fields import Arguments, Id, InInbox, Snake
from index.sort_key import time_of
from ingest.compose import format_addresses
from ingest.compose.replies import is_forward
from ingest.compose.sections import split
from ingest.mime.text import shown_text
from workers.mail.addressing import left_out_text
from workers.mail.drafts import Drafts, OpenDraft
from workers.mail.send_status import DraftState
from workers.mail.times import moment, moment_or_none


class DraftRef(InInbox):
    draft_id: Id


class FromView(Arguments):
    """A view calls with its model's key or app, yet the model has not read what the view has."""

    from_view: SkipJsonSchema[bool] = Field(False, exclude=True)

    def reader(self, caller: Caller) -> str:
        """Who counts as having read the draft that is returned."""
        return "" if self.from_view else caller.actor

    def shown(self, caller: Caller, draft: OpenDraft) -> "Draft":
        shown = draft_of(draft, for_model=caller.host is not None and not self.from_view)
        shown.editor = _editor(draft) if self.from_view else None
        return shown


class GetDraft(DraftRef, FromView):
    pass


class DraftAsSeen(DraftRef):
    revision: str | None = Field(
        None, max_length=256, description="As last read. Refused if the draft has changed since."
    )

    @property
    def seen(self) -> str | None:
        return (self.revision or "").strip().lower() or None


class ListDrafts(InInbox):
    limit: int = Field(20, ge=1, le=500)


class DraftFile(Snake):
    filename: str | None
    mime_type: str | None
    size: int | None
    size_bytes: int | None
    attachment_id: str | None
    message_id: str | None


class Editor(Snake):
    """What the composer view needs besides."""

    version: str
    html: str | None
    """Of `body`, and not cleaned."""
    reply_to: str | None
    forward_of: str | None
    unfinished: dict[str, list[str]] = Field(default_factory=dict)
    """For each field of recipients that was given, the entries that were not saved."""


class Draft(Snake):
    inbox_id: str
    draft_id: str
    revision: str
    thread_id: str | None
    sender: str | None = Field(alias="from")
    to: str | None
    cc: str | None
    bcc: str | None
    subject: str | None
    body: str | None
    body_preview: str | None
    format: Literal["text", "markdown", "html"]
    signature: str | None
    quoted: str | None
    attachments: list[DraftFile]
    state: DraftState
    send_at: datetime | None
    warnings: list[str]
    editor: SkipJsonSchema[Editor | None] = Field(None, exclude_if=not_)


class DraftEntry(Snake):
    inbox_id: str
    draft_id: str
    thread_id: str
    to: str | None
    subject: str | None
    snippet: str | None
    updated_at: datetime
    state: DraftState
    send_at: datetime | None


class DraftList(Snake):
    drafts: list[DraftEntry]
    complete: bool
    warnings: list[str]


def draft_of(draft: OpenDraft, *, for_model: bool) -> Draft:
    letter, status = draft.letter, draft.status()
    words, signature, quoted = split(letter)

    def shown(text: str, html: str | None) -> str:
        # A plain part can repeat what its quoted HTML hides, and a model must not be given that.
        return shown_text(text, html) if for_model else text

    text = shown(words.text, words.html)
    held = f"It will not be sent. {status.problem} gmail_send sends or schedules it again."
    warnings = [left_out_text(draft.left_out), held if status.state == "held" else status.problem]
    return Draft(
        inbox_id=draft.mailbox.id,
        draft_id=draft.ref.draft_id,
        revision=letter.revision,
        thread_id=draft.ref.thread_id,
        sender=format_addresses([letter.sender]) if letter.sender else None,
        to=format_addresses(letter.to) or None,
        cc=format_addresses(letter.cc) or None,
        bcc=format_addresses(letter.bcc) or None,
        subject=letter.subject or None,
        body=text or None,
        body_preview=text[:200] or None,
        format=words.format,
        signature=shown(signature.undashed, signature.html) or None,
        quoted=shown(quoted.text, quoted.html) or None,
        state=status.state,
        send_at=moment_or_none(status.send_at),
        warnings=list(filter(None, warnings)),
        attachments=[
            DraftFile(
                filename=file.filename,
                mime_type=file.mime_type,
                size=len(file.data),
                size_bytes=len(file.data),
                attachment_id=file.id,
                message_id=draft.ref.message_id,
            )
            for file in letter.files
        ],
    )


def _editor(draft: OpenDraft) -> Editor:
    source, forwards = draft.source(), is_forward(draft.letter.subject)
    return Editor(
        version=draft.ref.message_id,
        html=split(draft.letter).words.html,
        reply_to=None if forwards else source,
        forward_of=source if forwards else None,
    )


@tool(toolset="drafts")
def gmail_get_draft(caller: Caller, request: GetDraft, drafts: Drafts) -> Draft:
    """Read a draft as it is now, with any edits made in Gmail."""
    found = drafts.find(caller.user_id, request.inbox, request.draft_id, fresh=True)
    return request.shown(caller, drafts.open(found, request.reader(caller)))


@tool(toolset="drafts")
def gmail_list_drafts(caller: Caller, request: ListDrafts, drafts: Drafts) -> DraftList:
    """List drafts, newest first, those made in Gmail included."""
    newest, coverage = drafts.newest(caller.user_id, request.inbox, request.limit)
    entries = [
        DraftEntry(
            inbox_id=inbox_id,
            draft_id=draft_id,
            thread_id=card.thread_id,
            to=format_addresses(to) or None,
            subject=card.subject or None,
            snippet=card.snippet or None,
            updated_at=moment(time_of(card.key)),
            state=status.state,
            send_at=moment_or_none(status.send_at),
        )
        for card, inbox_id, draft_id, to, status in newest
    ]
    return DraftList(drafts=entries, complete=coverage.complete, warnings=coverage.warnings)
