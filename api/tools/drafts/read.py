"""Reading drafts."""

from datetime import datetime

from pydantic import Field

from api.tool import Caller, tool
from api.tools.common.fields import Arguments, Id, InInbox, Snake
from index.sort_key import time_of
from ingest.compose import format_addresses
from ingest.mime.text import shown_text
from workers.mail.drafts import Drafts, OpenDraft
from workers.mail.times import moment


class DraftRef(InInbox):
    draft_id: Id


class FromView(Arguments):
    """A view calls with its model's key or app, yet the model has not read what the view has."""

    from_view: bool = Field(False, exclude=True, description="Set only by the composer view.")

    def reader(self, caller: Caller) -> str:
        """Who counts as having read the draft that is returned."""
        return "" if self.from_view else caller.actor

    def shown(self, caller: Caller, draft: OpenDraft) -> "Draft":
        return draft_of(draft, for_model=caller.host is not None and not self.from_view)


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
    attachments: list[DraftFile]


class DraftEntry(Snake):
    inbox_id: str
    draft_id: str
    thread_id: str
    to: str | None
    subject: str | None
    snippet: str | None
    updated_at: datetime


class DraftList(Snake):
    drafts: list[DraftEntry]
    complete: bool
    warnings: list[str]


def draft_of(draft: OpenDraft, *, for_model: bool) -> Draft:
    letter = draft.letter
    # A plain part can repeat what its quoted HTML hides, and a model must not be given that.
    text = shown_text(letter.text, letter.html) if for_model else letter.text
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
        )
        for card, inbox_id, draft_id, to in newest
    ]
    return DraftList(drafts=entries, complete=coverage.complete, warnings=coverage.warnings)
