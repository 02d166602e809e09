"""Editing and discarding drafts. An edit is applied to the copy that Gmail has at that moment."""

import json
from collections.abc import Callable
from typing import ClassVar

from pydantic import Field

from api.tool import Access, Caller, tool
from api.tools.common.fields import Id, Snake
from api.tools.common.uploads import Upload, files_of
from api.tools.drafts.compose import Addresses, saved_draft
from api.tools.drafts.read import Draft, DraftAsSeen, DraftFile, DraftRef, FromView, draft_of
from index.errors import Conflict
from index.state.outbox import AUTOSAVE, Action
from ingest.compose import recipients
from ingest.compose.writing import MAX_FILES
from workers.outbox import draft_changes
from workers.outbox.draft_discard import stop_sends
from workers.outbox.draft_edit import DraftEdit

MAX_QUOTED = 10_000
"""Characters of each field that a conflict shows."""


class UpdateDraft(DraftAsSeen, FromView):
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


class EditedDraft(Draft):
    undo_id: str | None


class DraftFiles(Snake):
    draft_id: str
    attachments: list[DraftFile]
    undo_id: str | None


class Discarded(Snake):
    discarded: bool = True


@tool(Access.WRITE, toolset="drafts")
def gmail_update_draft(caller: Caller, request: UpdateDraft) -> EditedDraft:
    """Change a draft. What is omitted is kept, an empty value clears, and any other replaces.

    It refuses to replace text that you have not read. undo_view_action restores what it replaced.
    """

    def edit() -> DraftEdit:
        given, changes = request.model_fields_set, DraftEdit(revision=request.seen)
        changes.from_view = request.from_view
        for name in given & {"to", "cc", "bcc"}:
            setattr(changes, name, recipients(getattr(request, name) or "", name))
        for name in given & {"subject", "body"}:
            setattr(changes, name, getattr(request, name) or "")
        if "attachments" in given:
            uploads = request.attachments or []
            changes.keep_files = [one.attachment_id or "" for one in uploads if one.is_kept]
            changes.add_files = files_of(caller, [one for one in uploads if not one.is_kept])
        return changes

    try:
        return edited(caller, request, edit, is_read=True, for_view=request.from_view)
    except Conflict as conflict:
        if request.from_view:
            raise
        # Added here, so that no text of the draft is kept with the failed action.
        raise Conflict(f"{conflict} {_current_text(caller, request)}") from None


@tool(Access.WRITE, toolset="drafts")
def gmail_add_attachment(caller: Caller, request: AddAttachment) -> DraftFiles:
    """Attach a file to a draft: new bytes, or one from another message, copied on the server."""
    draft = edited(
        caller, request, lambda: DraftEdit(add_files=files_of(caller, [request.attachment]))
    )
    return DraftFiles(draft_id=draft.draft_id, attachments=draft.attachments, undo_id=draft.undo_id)


@tool(Access.WRITE, toolset="drafts")
def gmail_remove_attachment(caller: Caller, request: RemoveAttachment) -> DraftFiles:
    """Take a file off a draft."""
    draft = edited(caller, request, lambda: DraftEdit(remove_file=request.attachment_id))
    return DraftFiles(draft_id=draft.draft_id, attachments=draft.attachments, undo_id=draft.undo_id)


@tool(Access.WRITE, toolset="drafts", destructive=True)
def gmail_discard_draft(caller: Caller, request: DraftRef) -> Discarded:
    """Delete a draft, and cancel any send of it that has not begun. This cannot be undone."""

    def accept() -> Action:
        mailbox = request.find(caller, fresh=False).mailbox
        stop_sends(mailbox, request.draft_id)
        return draft_changes.discard(caller, mailbox, request.draft_id)

    draft_changes.once(caller, accept)
    return Discarded()


def edited(
    caller: Caller,
    draft: DraftRef,
    edit: Callable[[], DraftEdit],
    *,
    is_read: bool = False,
    for_view: bool = False,
) -> EditedDraft:
    def accept() -> Action:
        mailbox, changes = draft.find(caller, fresh=False).mailbox, edit()
        is_typed = changes.from_view or caller.method == "session"
        verb = AUTOSAVE if is_typed else "update draft"
        return draft_changes.update(caller, mailbox, draft.draft_id, changes, verb)

    action = draft_changes.once(caller, accept)
    saved = saved_draft(caller, action, is_read=is_read, for_view=for_view)
    return EditedDraft(**dict(saved), undo_id=action.id if action.undoable else None)


def _current_text(caller: Caller, request: UpdateDraft) -> str:
    """This does not count as reading the draft, so a blind retry is refused too."""
    draft = draft_of(caller, request.find(caller, fresh=False), is_read=False)
    named = [name for name in UpdateDraft.model_fields if name in request.model_fields_set]
    texts = {
        name: getattr(draft, name) or ""
        for name in named
        if name in ("to", "cc", "bcc", "subject", "body")
    }
    if "attachments" in named:
        texts["attachments"] = ", ".join(file.filename or "" for file in draft.attachments)
    shown = json.dumps(
        {name: text[:MAX_QUOTED] for name, text in texts.items()}, ensure_ascii=False
    )
    if any(len(text) > MAX_QUOTED for text in texts.values()):
        return f"gmail_get_draft gives the whole text. It begins: {shown}"
    return (
        f"Keep what the user would want kept, and give revision {draft.revision}. It has: {shown}"
    )
