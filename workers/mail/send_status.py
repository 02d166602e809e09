"""Where a draft stands on its way out, by the latest request to send it."""

from typing import Literal, NamedTuple

from index.state.outbox import Action, Kind, State
from workers.inboxes.mailbox import Mailbox

DraftState = Literal[
    "draft", "scheduled", "awaiting_approval", "sending", "sent", "held", "failed", "rejected"
]

_STATES: dict[State, DraftState] = {
    State.SCHEDULED: "scheduled",
    State.AWAITING: "awaiting_approval",
    State.QUEUED: "sending",
    State.STARTED: "sending",
    State.UNKNOWN: "sending",
    State.DONE: "sent",
    State.HELD: "held",
    State.FAILED: "failed",
    State.REJECTED: "rejected",
}


class SendStatus(NamedTuple):
    state: DraftState = "draft"
    send_at: float | None = None
    undo_id: str | None = None
    """Cancels the send, while it has not begun."""
    approval_url: str | None = None
    problem: str = ""
    """Why it was not sent, for a person."""


def sends_of(mailbox: Mailbox, draft_id: str) -> list[Action]:
    """Oldest first."""
    sends = mailbox.outbox.of_draft(mailbox.inbox.user_id, draft_id, Kind.SEND)
    return [send for send in sends if send.inbox_id == mailbox.id]


def send_status(mailbox: Mailbox, draft_id: str, revision: str | None = None) -> SendStatus:
    """With the draft's `revision`, it foresees the hold that an edit in Gmail leads to."""
    sends = sends_of(mailbox, draft_id)
    if not sends or sends[-1].state not in _STATES:
        return SendStatus()
    send = sends[-1]
    state = _STATES[send.state]
    undo_id = send.id if send.can_undo(mailbox.clock()) else None
    if state == "scheduled" and revision not in (None, send.detail.revision):
        return SendStatus("held", undo_id=undo_id, problem=changed_since(send))
    if state == "awaiting_approval":
        return SendStatus(state, send.due_at, undo_id, mailbox.links.approval(send))
    at = send.due_at if state == "scheduled" else None
    return SendStatus(state, at, undo_id, problem=send.error or "")


def changed_since(send: Action) -> str:
    return (
        f"The draft was changed after it was {'approved' if send.detail.approved else 'scheduled'}."
    )
