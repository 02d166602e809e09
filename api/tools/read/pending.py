"""What waits for its time, or for the user."""

from datetime import datetime
from typing import Annotated, Literal

from api.tool import Caller, tool
from api.tools.common.fields import ANY_CASE, Camel, InboxName, Paging
from api.tools.common.rows import Paged, paged
from workers.mail.listing import next_offset
from workers.mail.pending import Pending, PendingItem, PendingKind
from workers.mail.times import moment_or_none


class ListPending(Paging):
    inbox: InboxName = None
    kind: Annotated[PendingKind | None, ANY_CASE] = None


class PendingEntry(Camel):
    kind: PendingKind
    at: datetime | None
    state: Literal["scheduled", "awaiting_approval"]
    subject: str
    inbox_id: str
    thread_id: str | None
    message_id: str | None
    draft_id: str | None
    undo_id: str


class PendingPage(Paged):
    items: list[PendingEntry]


@tool()
def list_pending(caller: Caller, request: ListPending, pending: Pending) -> PendingPage:
    """List snoozes, follow-ups, scheduled sends and sends that await approval, soonest first.

    undo_view_action cancels one at any time before it fires.
    """
    items, coverage = pending.of(caller.user_id, request.inbox, list(filter(None, [request.kind])))
    paging = paged(len(items), next_offset(request.page, len(items)), coverage)
    return PendingPage(items=list(map(_entry, items[request.page])), **paging)


def _entry(item: PendingItem) -> PendingEntry:
    kind, mailbox, action, card, undo_id = item
    return PendingEntry(
        kind=kind,
        at=moment_or_none(action.due_at),
        state="awaiting_approval" if kind == "approval" else "scheduled",
        subject=card.subject if card else "",
        inbox_id=mailbox.id,
        thread_id=card.thread_id if card else next(iter(action.detail.threads), None),
        message_id=card.id if card else None,
        draft_id=action.draft_id,
        undo_id=undo_id,
    )
