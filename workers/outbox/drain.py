"""The "drain this inbox" job. Labels and drafts are two lanes, so neither holds the other up."""

from functools import partial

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
            mailbox.troubles = mailbox.services.outbox.troubles(mailbox.id)
        finally:
            with mailbox.progressed:
                mailbox.progressed.notify_all()


def _carry_labels(mailbox: Mailbox) -> float | None:
    try:
        return label_lane.carry(mailbox)
    except GrantRevoked:
        # The changes stay in the outbox. Reconnecting wakes this lane.
        mailbox.note_revoked()
        return None
