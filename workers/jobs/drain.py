"""The "drain this inbox" job. Labels and drafts are two lanes, so neither holds the other up."""

from functools import partial

from ingest.gmail.errors import GrantRevoked
from workers.accounts.mailbox import Mailbox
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


def drain_labels(mailbox: Mailbox) -> None:
    """All that Gmail takes at this moment, also for a suspended user. Nothing is sent."""
    with mailbox.working["drain"]:
        mailbox.label_changes.wake()
        while mailbox.label_changes.is_due:
            mailbox.label_changes.run_if_due(partial(_carry_labels, mailbox))
        note_troubles(mailbox)


def _carry_labels(mailbox: Mailbox) -> float | None:
    try:
        return label_lane.carry(mailbox)
    except GrantRevoked:
        # The changes stay in the outbox. Reconnecting wakes this lane.
        mailbox.note_revoked()
        return None
