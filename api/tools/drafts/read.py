"""Reading drafts."""

from contextlib import suppress
from datetime import datetime

from pydantic import Field

from api.tool import Caller, tool
from api.tools.common.fields import Arguments, Id, InInbox, Snake, moment
from index.errors import Refusal
from index.store.sort_key import time_of
from ingest.compose import format_addresses
from ingest.gmail.client import MAX_FETCH
from ingest.gmail.sync.state import drafts_of
from ingest.mime.text import shown_text
from workers.accounts.mailbox import Mailbox
from workers.accounts.provider_errors import asking_gmail
from workers.mail.coverage import Coverage, opening
from workers.mail.drafts import FoundDraft, find_draft, freshen
from workers.outbox.draft_reads import note_read


class DraftRef(InInbox):
    draft_id: Id

    def find(self, caller: Caller, *, fresh: bool) -> FoundDraft:
        mailboxes = caller.node.mailboxes.of(caller.user_id, self.inbox)
        return find_draft(mailboxes, self.draft_id, fresh=fresh)


class FromView(Arguments):
    """A view calls with its model's key or app, yet the model has not read what the view has."""

    from_view: bool = Field(False, exclude=True, description="Set only by the composer view.")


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


def draft_of(
    caller: Caller, found: FoundDraft, *, is_read: bool = True, for_view: bool = False
) -> Draft:
    """`is_read` says that the caller is given all of it, and so may replace any field."""
    letter = found.letter(caller.node.originals)
    # A plain part can repeat what its quoted HTML hides, and a model must not be given that.
    text = shown_text(letter.text, letter.html) if caller.host and not for_view else letter.text
    if is_read and caller.actor and not for_view:
        note_read(found.mailbox, found.ref.draft_id, caller.actor, letter)
    return Draft(
        inbox_id=found.mailbox.id,
        draft_id=found.ref.draft_id,
        revision=letter.revision,
        thread_id=found.ref.thread_id,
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
                message_id=found.ref.message_id,
            )
            for file in letter.files
        ],
    )


@tool(toolset="drafts")
def gmail_get_draft(caller: Caller, request: GetDraft) -> Draft:
    """Read a draft as it is now, with any edits made in Gmail."""
    return draft_of(caller, request.find(caller, fresh=True), for_view=request.from_view)


@tool(toolset="drafts")
def gmail_list_drafts(caller: Caller, request: ListDrafts) -> DraftList:
    """List drafts, newest first, those made in Gmail included."""
    coverage, drafts = opening(caller.node.mailboxes.of(caller.user_id, request.inbox)), []
    for mailbox in coverage.readable():
        if warning := freshen(mailbox):
            coverage.lacks(warning)
        drafts += _entries(mailbox, request.limit, coverage)
    drafts.sort(key=lambda pair: pair[0], reverse=True)
    return DraftList(
        drafts=[entry for _, entry in drafts[: request.limit]],
        complete=coverage.complete,
        warnings=coverage.warnings,
    )


def _entries(mailbox: Mailbox, limit: int, coverage: Coverage) -> list[tuple[int, DraftEntry]]:
    refs = {ref.message_id: ref for ref in drafts_of(mailbox.index)}
    held = mailbox.index.cards(refs)
    if lacking := [id for id in refs if id not in held]:
        with suppress(Refusal), asking_gmail(mailbox):
            mailbox.mirror.fetch_now(lacking[:MAX_FETCH])
        held = mailbox.index.cards(refs)
    if left := len(refs) - len(held):
        coverage.lacks(f"{left:,} drafts of {mailbox.inbox.name} are still to fetch.")
    cards = sorted(held.values(), reverse=True)[:limit]
    with mailbox.index.folder.opened() as files:
        parsed = files.bodies.parsed(card.key for card in cards)
    return [
        (
            card.key,
            DraftEntry(
                inbox_id=mailbox.id,
                draft_id=refs[card.id].draft_id,
                thread_id=card.thread_id,
                to=format_addresses(parsed[card.key].envelope.to) or None,
                subject=card.subject or None,
                snippet=card.snippet or None,
                updated_at=moment(time_of(card.key)),
            ),
        )
        for card in cards
        if card.key in parsed
    ]
