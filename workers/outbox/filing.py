"""After a send that does not consume its draft: one copy goes to Sent, and the draft goes away.

It is an action of its own, saved with the send's success. So it is retried for as long as the
server is away, and no retry can send anything.
"""

from msgspec.structs import replace

from index.state.outbox import Action, Detail, Kind, State, Writer
from ingest.provider import GrantRevoked, Rejected
from workers.inboxes.mailbox import Mailbox

VERB = "filing"


def enqueue(writer: Writer, send: Action, draft_message_id: str, copy: bytes, now: float) -> Action:
    """An empty `copy` says that Sent has one already."""
    action = Action(
        user_id=send.user_id,
        inbox_id=send.inbox_id,
        kind=Kind.FILE_SENT,
        verb=VERB,
        client=send.client,
        created_at=now,
        draft_id=send.draft_id,
        detail=Detail(message_id=draft_message_id),
    )
    writer.add(action, copy)
    return action


def carry(mailbox: Mailbox, action: Action) -> None:
    outbox = mailbox.outbox
    try:
        drafts = mailbox.provider.drafts
        filed_as = drafts.file_sent(action.detail.message_id or "", outbox.content(action))
    except GrantRevoked:
        mailbox.note_revoked()  # Reconnecting wakes this lane.
        return
    except Rejected as error:
        why = f"The message was sent, but its draft could not be moved to Sent. {error}"
        outbox.move(action, State.FAILED, error=why, error_status=400)
        return
    sends = outbox.of_draft(action.user_id, action.draft_id or "", Kind.SEND)
    with outbox.writing() as writer:
        writer.remove(action)
        for send in sends:
            is_its = send.inbox_id == mailbox.id and send.state == State.DONE
            if is_its and filed_as not in (None, send.detail.message_id):
                writer.move(send, State.DONE, detail=replace(send.detail, message_id=filed_as))
