"""The "sync this inbox" job: history, then upkeep, then one step of the backfill."""

from functools import partial

from index.clock import MINUTE
from ingest.provider import GrantRevoked
from workers.inboxes.mailbox import Mailbox
from workers.jobs import watch

UPKEEP_SECONDS = 5 * MINUTE


def sync(mailbox: Mailbox) -> None:
    with mailbox.working_on("sync"):
        if not mailbox.is_due("sync"):
            return
        try:
            if mailbox.is_suspended:
                mailbox.watch.run_if_due(partial(watch.pause, mailbox))
                return
            mailbox.history.run_if_due(partial(_follow_history, mailbox))
            mailbox.upkeep.run_if_due(partial(_refresh_labels_and_aliases, mailbox))
            mailbox.watch.run_if_due(partial(watch.keep_alive, mailbox))
            mailbox.backfill.run_if_due(partial(_backfill, mailbox))
        except GrantRevoked:
            mailbox.note_revoked()


def _follow_history(mailbox: Mailbox) -> float:
    if not mailbox.catch_up():
        return min(1, mailbox.poll_seconds)
    for task in mailbox.tasks["drain"]:
        if task.failures:
            task.wake()  # The provider is answering again.
    return mailbox.poll_seconds


def _backfill(mailbox: Mailbox) -> float | None:
    # A full sync must see all of an import, or the rest would keep the labels of the export.
    if mailbox.imports_running:
        return 1
    return mailbox.provider.sync_step(refetching=mailbox.is_refetching)


def _refresh_labels_and_aliases(mailbox: Mailbox) -> float:
    """The history does not record changes to labels and aliases. Listing each costs one unit."""
    aliases = tuple(mailbox.provider.drafts.senders())
    if aliases != mailbox.inbox.send_as:
        mailbox.update(send_as=aliases)
    mailbox.provider.refresh_labels()
    return min(UPKEEP_SECONDS, 4 * mailbox.poll_seconds)
