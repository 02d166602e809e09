"""Editing and discarding drafts. An edit is applied to the copy that Gmail has at that moment."""

import json
from typing import ClassVar, Literal

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from api.tool import Access, Caller, tool
from api.tools.common.fields import Id, Snake
from api.tools.common.uploads import Upload
from api.tools.drafts.compose import Addresses, BodyFormat, Writing
from api.tools.drafts.read import Draft, DraftAsSeen, DraftFile, DraftRef, draft_of
from index.errors import Conflict
from ingest.compose import recipients
from ingest.compose.sections import Passage
from ingest.compose.words import edited_words
from ingest.compose.writing import MAX_FILES
from workers.mail.drafts import Drafts, OpenDraft
from workers.mail.send_status import DraftState
from workers.outbox.composer import Composer, Restyle
from workers.outbox.draft_edit import DraftEdit

MAX_QUOTED = 10_000
"""Characters of each field that a conflict shows."""


class UpdateDraft(DraftAsSeen, Writing):
    omitted_differs_from_null: ClassVar[bool] = True

    to: Addresses = None
    cc: Addresses = None
    bcc: Addresses = None
    subject: str | None = None
    body: str | None = Field(None, description="The signature and quoted mail stay.")
    format: BodyFormat | None = None
    signature: SkipJsonSchema[bool | None] = None
    quote: SkipJsonSchema[Literal[False] | None] = None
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
    state: DraftState
    warnings: list[str]


class Discarded(Snake):
    discarded: bool = True


@tool(Access.WRITE, toolset="drafts")
def gmail_update_draft(
    caller: Caller, request: UpdateDraft, composer: Composer, drafts: Drafts
) -> EditedDraft:
    """Change a draft. What is omitted is kept, an empty value clears, and any other replaces.

    It refuses to replace text that you have not read. undo_view_action restores what it replaced.
    """
    given, uploads = request.model_fields_set, request.attachments or []
    edit = DraftEdit(revision=request.seen, from_view=request.from_view, format=request.format)
    edit.words = edited_words(request.html) if request.html else None
    edit.quoted = Passage() if request.quote is False else None
    restyle = Restyle(request.sender or "" if "sender" in given else None, request.signature)
    for name in given & {"to", "cc", "bcc"}:
        setattr(edit, name, recipients(request.finished(name) or "", name))
    for name in given & {"subject", "body"}:
        setattr(edit, name, getattr(request, name) or "")
    if "attachments" in given:
        edit.keep_files = [one.attachment_id or "" for one in uploads if one.is_kept]
    files = [one.file() for one in uploads if not one.is_kept]
    try:
        draft, undo_id = composer.edit(
            caller,
            request.inbox,
            request.draft_id,
            edit,
            files,
            request.reader(caller),
            None if restyle == Restyle() else restyle,
        )
    except Conflict as conflict:
        if request.from_view:
            raise
        # This does not count as reading the draft, so a blind retry is refused too.
        found = drafts.find(caller.user_id, request.inbox, request.draft_id, fresh=False)
        text = _current_text(request.shown(caller, drafts.open(found)), request)
        raise Conflict(f"{conflict} {text}") from None
    return EditedDraft(**dict(request.shown(caller, draft)), undo_id=undo_id)


@tool(Access.WRITE, toolset="drafts")
def gmail_add_attachment(caller: Caller, request: AddAttachment, composer: Composer) -> DraftFiles:
    """Attach a file to a draft: new bytes, or one from another message, copied on the server."""
    files = [request.attachment.file()]
    return _files(*composer.edit(caller, request.inbox, request.draft_id, DraftEdit(), files))


@tool(Access.WRITE, toolset="drafts")
def gmail_remove_attachment(
    caller: Caller, request: RemoveAttachment, composer: Composer
) -> DraftFiles:
    """Take a file off a draft."""
    edit = DraftEdit(remove_file=request.attachment_id)
    return _files(*composer.edit(caller, request.inbox, request.draft_id, edit))


@tool(Access.WRITE, toolset="drafts", destructive=True)
def gmail_discard_draft(caller: Caller, request: DraftRef, composer: Composer) -> Discarded:
    """Delete a draft, and cancel any send of it that has not begun. This cannot be undone."""
    composer.discard(caller, request.inbox, request.draft_id)
    return Discarded()


def _files(draft: OpenDraft, undo_id: str | None) -> DraftFiles:
    return DraftFiles(**dict(draft_of(draft, for_model=False)), undo_id=undo_id)


def _current_text(draft: Draft, request: UpdateDraft) -> str:
    named = [name for name in UpdateDraft.model_fields if name in request.model_fields_set]
    texts = {
        name: getattr(draft, name) or ""
        for name in named
        if name in ("to", "cc", "bcc", "subject", "body")
    }
    if "sender" in named:
        texts["from"] = draft.sender or ""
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
