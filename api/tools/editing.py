"""Editing and discarding drafts. An edit is applied to the copy that Gmail has at that moment."""

from collections.abc import Callable
from typing import ClassVar

from pydantic import Field

from api.tool import Access, Caller, tool
from api.tools.composing import Addresses, saved_draft
from api.tools.drafts import Draft, DraftAsSeen, DraftFile, DraftRef
from api.tools.fields import Id, Snake
from api.tools.uploads import Upload, files_of
from index.state.outbox import Action
from ingest.compose import recipients
from ingest.compose.writing import MAX_FILES
from workers.outbox import drafting
from workers.outbox.draft_edit import DraftEdit


class UpdateDraft(DraftAsSeen):
    omitted_differs_from_null: ClassVar[bool] = True

    to: Addresses = None
    cc: Addresses = None
    bcc: Addresses = None
    subject: str | None = None
    body: str | None = Field(None, description="Plain text. Replaces any HTML and inline images.")
    attachments: list[Upload] | None = Field(
        None, max_length=MAX_FILES, description="The whole new set."
    )


class AddAttachment(DraftRef):
    attachment: Upload


class RemoveAttachment(DraftRef):
    attachment_id: Id


class DraftFiles(Snake):
    draft_id: str
    attachments: list[DraftFile]


class Discarded(Snake):
    discarded: bool = True


@tool(Access.WRITE, toolset="drafts")
def gmail_update_draft(caller: Caller, request: UpdateDraft) -> Draft:
    """Change a draft. What is omitted is kept, an empty value clears, and any other replaces."""

    def edit() -> DraftEdit:
        given, changes = request.model_fields_set, DraftEdit(revision=request.seen)
        for name in given & {"to", "cc", "bcc"}:
            setattr(changes, name, recipients(getattr(request, name) or "", name))
        for name in given & {"subject", "body"}:
            setattr(changes, name, getattr(request, name) or "")
        if "attachments" in given:
            uploads = request.attachments or []
            changes.keep_files = [one.attachment_id or "" for one in uploads if one.is_kept]
            changes.add_files = files_of(caller, [one for one in uploads if not one.is_kept])
        return changes

    return edited(caller, request, edit)


@tool(Access.WRITE, toolset="drafts")
def gmail_add_attachment(caller: Caller, request: AddAttachment) -> DraftFiles:
    """Attach a file to a draft: new bytes, or one from another message, copied on the server."""
    draft = edited(
        caller, request, lambda: DraftEdit(add_files=files_of(caller, [request.attachment]))
    )
    return DraftFiles(draft_id=draft.draft_id, attachments=draft.attachments)


@tool(Access.WRITE, toolset="drafts")
def gmail_remove_attachment(caller: Caller, request: RemoveAttachment) -> DraftFiles:
    """Take a file off a draft."""
    draft = edited(caller, request, lambda: DraftEdit(remove_file=request.attachment_id))
    return DraftFiles(draft_id=draft.draft_id, attachments=draft.attachments)


@tool(Access.WRITE, toolset="drafts", destructive=True)
def gmail_discard_draft(caller: Caller, request: DraftRef) -> Discarded:
    """Delete a draft. This cannot be undone."""

    def accept() -> Action:
        return drafting.discard(caller, request.find(caller, fresh=False).mailbox, request.draft_id)

    drafting.once(caller, accept)
    return Discarded()


def edited(caller: Caller, draft: DraftRef, edit: Callable[[], DraftEdit]) -> Draft:
    def accept() -> Action:
        return drafting.update(
            caller, draft.find(caller, fresh=False).mailbox, draft.draft_id, edit()
        )

    return saved_draft(caller, accept)
