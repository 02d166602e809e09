"""Discarding a draft. That stops any send of it, or says that it could not."""

from index.errors import Conflict, NotFound
from index.state.outbox import NOT_BEGUN, Action, State, Writer
from ingest.provider import DraftSent, Gone
from workers.inboxes.mailbox import Mailbox
from workers.mail.send_status import sends_of

WAS_SENT = "This draft has been sent, so it could not be discarded."


def stop_sends(mailbox: Mailbox, draft_id: str) -> None:
    """Comes before a discard is queued, as a send that is ahead of it would go first."""
    with mailbox.outbox.writing() as writer:
        _cancel_sends(writer, mailbox, draft_id)


def carry_discard(mailbox: Mailbox, action: Action) -> None:
    assert action.draft_id
    outbox, again = mailbox.outbox, action.state == State.STARTED
    sends = {send.state for send in sends_of(mailbox, action.draft_id)}
    if State.DONE in sends:
        raise NotFound(WAS_SENT)
    if sends & {State.STARTED, State.UNKNOWN}:
        # Deleting the draft would not stop the server, and would hide whether the mail went.
        server = mailbox.provider.name
        raise Conflict(
            f"This draft could not be discarded: it was handed to {server} for sending, and may "
            f"still go. {server} has not said whether it was sent. Look in Sent, or try again in "
            f"a minute. The user can say what happened at {mailbox.links.unknown_sends}"
        )
    try:
        if not again:
            # Seen first, so that a retry can take a missing draft for its own doing.
            mailbox.provider.drafts.get(action.draft_id, raw=False)
            outbox.move(action, State.STARTED, started_at=mailbox.clock())
        mailbox.provider.drafts.delete(action.draft_id)
    except DraftSent:
        mailbox.provider.drafts.store(action.draft_id, None)
        raise NotFound(WAS_SENT) from None
    except Gone:
        if not again:
            raise
    mailbox.provider.drafts.store(action.draft_id, None)
    with outbox.writing() as writer:
        writer.move(action, State.DONE)
        writer.stop_warning_of(mailbox.id, action.draft_id)
        _cancel_sends(writer, mailbox, action.draft_id)


def _cancel_sends(writer: Writer, mailbox: Mailbox, draft_id: str) -> None:
    for send in sends_of(mailbox, draft_id):
        if send.state in NOT_BEGUN:
            writer.move(send, State.CANCELLED, error="Its draft was discarded.")
