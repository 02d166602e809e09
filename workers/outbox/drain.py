"""The "drain this inbox" job. Labels and drafts are two lanes, so neither holds the other up."""

from functools import partial

from index.state.outbox import Kind, State
from ingest.gmail.errors import GrantRevoked
from workers.mailbox import Mailbox
from workers.outbox import draft_lane, label_lane


def drain(mailbox: Mailbox) -> None:
    with mailbox.working["drain"]:
        if not mailbox.is_due("drain"):
            return
        try:
            mailbox.label_changes.run_if_due(partial(_carry_labels, mailbox))
            mailbox.draft_changes.run_if_due(partial(draft_lane.carry, mailbox))
            note_troubles(mailbox)
        finally:
            with mailbox.progressed:
                mailbox.progressed.notify_all()


def note_troubles(mailbox: Mailbox) -> None:
    """Lists warn of these, and must not wait for the state database to learn them."""
    mailbox.troubles = mailbox.services.outbox.troubles(mailbox.id)


def unfinished(mailbox: Mailbox) -> list[str]:
    """What was accepted and would never reach Gmail if the account were disconnected now."""
    mailbox.label_changes.wake()
    drain(mailbox)
    outbox, waiting = mailbox.services.outbox, (State.SCHEDULED, State.AWAITING, State.QUEUED)
    warnings = [
        f"Draft {send.draft_id} will not be sent. It stays in Gmail."
        for send in outbox.in_state(mailbox.id, waiting, Kind.SEND)
    ]
    if outbox.in_state(mailbox.id, [State.SCHEDULED], Kind.LABELS):
        warnings.append("Mail that was snoozed stays archived in Gmail, and will not come back.")
    if outbox.in_state(mailbox.id, (State.QUEUED, State.STARTED), Kind.LABELS):
        warnings.append("Gmail could not be reached, so it may lack the latest label changes.")
    return warnings


def _carry_labels(mailbox: Mailbox) -> float | None:
    try:
        return label_lane.carry(mailbox)
    except GrantRevoked:
        # The changes stay in the outbox. Reconnecting wakes this lane.
        mailbox.note_revoked()
        return None
