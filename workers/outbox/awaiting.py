"""A send that waits for the user: reading its draft, and carrying out their decision.

These functions do not check that it is the user who decides. Their callers must.
"""

from msgspec.structs import replace

from index.errors import Conflict, NotFound
from index.state.outbox import Action, State
from ingest.compose import Letter, read_letter
from ingest.provider import Gone
from workers.inboxes.mailbox import Mailbox
from workers.inboxes.provider_errors import calling_provider
from workers.outbox.draft_lane import NO_DRAFT
from workers.outbox.sending import check_sendable, settle_without_draft

DECIDED = "This send no longer waits for approval."


def current_letter(mailbox: Mailbox, action: Action) -> Letter:
    """The draft as Gmail has it. If it was sent or discarded there, the send is settled."""
    assert action.draft_id
    with calling_provider(mailbox), mailbox.provider.lock:
        try:
            message = mailbox.provider.drafts.get(action.draft_id)
        except Gone as gone:
            settle_without_draft(mailbox, action, gone)
            mailbox.reload_troubles()
            if action.state == State.DONE:
                raise Conflict(f"{DECIDED} It was sent from another mail app.") from None
            raise NotFound(NO_DRAFT) from None
        mailbox.provider.drafts.store(action.draft_id, message)
    return read_letter(message.raw)


def require_as_shown(letter: Letter, revision: str) -> None:
    if letter.revision != revision:
        raise Conflict("The draft has changed since it was shown. Read it again, then decide.")


def release(
    mailbox: Mailbox, action: Action, letter: Letter, *, approved: bool, again: bool = False
) -> None:
    """Let exactly this letter go, now or at its time. `approved` also meets the approval guard."""
    outbox = mailbox.outbox
    check_sendable(letter, outbox.guards_of(action.user_id))
    again = again or action.detail.again
    detail = replace(action.detail, revision=letter.revision, approved=approved, again=again)
    # Scheduled even if it is due, so that it goes behind any edit that is waiting.
    due_at = max(action.due_at or 0, mailbox.clock())
    released = {"due_at": due_at, "detail": detail, "error": None, "reported": False}
    if not outbox.move(action, State.SCHEDULED, **released):
        raise Conflict(DECIDED)
    mailbox.reload_troubles()
    mailbox.wake(mailbox.draft_changes)


def reject(mailbox: Mailbox, action: Action) -> None:
    """The draft is kept."""
    error = "The user rejected this send. Nothing was sent."
    detail = replace(action.detail, hint="Ask them what to change.")
    rejected = {"error": error, "error_status": 403, "detail": detail, "reported": False}
    if not mailbox.outbox.move(action, State.REJECTED, **rejected):
        raise Conflict(DECIDED)
    mailbox.reload_troubles()
