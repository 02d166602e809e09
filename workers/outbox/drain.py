"""The "drain this inbox" job. Labels and drafts are two lanes, so neither holds the other up."""

from dataclasses import dataclass
from functools import partial

from index.byte_budget import ByteBudget
from ingest.provider import GrantRevoked
from workers.inboxes.mailbox import Mailbox
from workers.outbox import draft_lane, label_lane
from workers.outbox.draft_update import DraftUpdater


@dataclass(frozen=True)
class Drain:
    """Carries the actions that are due in an inbox's outbox to its provider."""

    updater: DraftUpdater
    budget: ByteBudget

    def __call__(self, mailbox: Mailbox) -> None:
        with mailbox.working_on("drain"):
            if not mailbox.is_due("drain"):
                return
            carry_drafts = partial(draft_lane.carry, mailbox, self.updater, self.budget)
            try:
                mailbox.label_changes.run_if_due(partial(_carry_labels, mailbox))
                mailbox.draft_changes.run_if_due(carry_drafts)
                mailbox.reload_troubles()
            finally:
                with mailbox.progressed:
                    mailbox.progressed.notify_all()


def drain_labels(mailbox: Mailbox) -> None:
    """All that the provider takes at this moment, also for a suspended user. Nothing is sent."""
    with mailbox.working_on("drain"):
        mailbox.label_changes.wake()
        while mailbox.label_changes.is_due:
            mailbox.label_changes.run_if_due(partial(_carry_labels, mailbox))
        mailbox.reload_troubles()


def _carry_labels(mailbox: Mailbox) -> float | None:
    try:
        return label_lane.carry(mailbox)
    except GrantRevoked:
        # The changes stay in the outbox. Reconnecting wakes this lane.
        mailbox.note_revoked()
        return None
