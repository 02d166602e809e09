"""The record of what was done."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from api.tool import Caller, tool
from api.tools.common.fields import Camel, Paging
from index.clock import Clock
from index.state.outbox import WAKE, Action, State
from workers.mail.listing import next_offset
from workers.mail.times import moment, moment_or_none
from workers.outbox.undo import Undo


class Activity(Camel):
    action: str
    inbox_id: str
    client: str
    state: Literal[
        "scheduled",
        "awaiting_approval",
        "pending",
        "done",
        "failed",
        "cancelled",
        "rejected",
        "unknown",
        "held",
    ]
    changed: int
    draft_id: str | None
    error: str | None
    created_at: datetime
    due_at: datetime | None
    undo_id: str | None
    can_undo: bool
    undone: bool
    message_ids: list[str] = Field(
        [], exclude_if=lambda ids: not ids, description="Of a held change: its first 25 messages."
    )


class Activities(Camel):
    actions: list[Activity]
    total: int
    next_offset: int | None


@tool()
def get_triage_activity(caller: Caller, request: Paging, undo: Undo, clock: Clock) -> Activities:
    """List recent changes and sends, newest first: who asked, how each went, and its undoId."""
    actions, total = undo.history(caller.user_id, request.offset, request.limit)
    return Activities(
        actions=[activity_of(action, clock()) for action in actions],
        total=total,
        next_offset=next_offset(request.page, total),
    )


def activity_of(action: Action, now: float) -> Activity:
    # Later moves have cancelled the snooze of all its messages.
    is_emptied = action.state == State.SCHEDULED and action.verb == WAKE and not action.message_ids
    return Activity(
        action=action.verb,
        inbox_id=action.inbox_id,
        client=action.client,
        state="cancelled" if is_emptied else action.shown_state,
        changed=action.changed,
        draft_id=action.draft_id,
        error=action.explanation or None,
        created_at=moment(action.created_at),
        due_at=moment_or_none(action.due_at),
        undo_id=action.id if action.undoable or action.is_held_change else None,
        can_undo=action.can_undo(now),
        undone=action.undone_at is not None,
        message_ids=action.message_ids[:25] if action.is_held_change else [],
    )
