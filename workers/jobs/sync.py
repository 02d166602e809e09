"""The "sync this inbox" job: history, then upkeep, then one step of the backfill."""

from functools import partial

from index.clock import MINUTE
from ingest.provider import GrantRevoked
from workers.accounts.mailbox import Mailbox
from workers.jobs import watch

POLL_SECONDS = 30
POLL_SECONDS_UNDER_WATCH = 300
UPKEEP_SECONDS = 5 * MINUTE


def sync(mailbox: Mailbox) -> None:
    with mailbox.working["sync"]:
        if not mailbox.is_due("sync"):
            return
        try:
            if mailbox.is_suspended:
                mailbox.watch.run_if_due(partial(watch.pause, mailbox))
                return
            mailbox.history.run_if_due(partial(_follow_history, mailbox))
            mailbox.upkeep.run_if_due(partial(_keep_up, mailbox))
            mailbox.watch.run_if_due(partial(watch.keep_alive, mailbox))
            mailbox.backfill.run_if_due(partial(_backfill, mailbox))
        except GrantRevoked:
            mailbox.note_revoked()


def poll_seconds(mailbox: Mailbox) -> float:
    options = mailbox.services.options
    is_pushed = options.pubsub_topic and mailbox.is_watched
    return options.poll_seconds or (POLL_SECONDS_UNDER_WATCH if is_pushed else POLL_SECONDS)


def catch_up(mailbox: Mailbox) -> bool:
    """Bring the mirror up to now. False if that must wait for a survey."""
    try:
        return mailbox.provider.catch_up()
    finally:
        # History leaves work behind: a survey, a fetch that failed, drafts to list.
        mailbox.backfill.wake()


def _follow_history(mailbox: Mailbox) -> float:
    if not catch_up(mailbox):
        return min(1, poll_seconds(mailbox))
    for duty in mailbox.duties["drain"]:
        if duty.failures:
            duty.wake()  # Gmail is answering again.
    return poll_seconds(mailbox)


def _backfill(mailbox: Mailbox) -> float | None:
    # A survey must see all of an import, or the rest would keep the labels of the export.
    return (
        1
        if mailbox.imports_running
        else mailbox.provider.sync_step(refetching=mailbox.is_refetching)
    )


def _keep_up(mailbox: Mailbox) -> float:
    """Labels and aliases change without a word in the history. Listing each costs one unit."""
    aliases = tuple(mailbox.provider.drafts.senders())
    if aliases != mailbox.inbox.send_as:
        mailbox.update(send_as=aliases)
    mailbox.provider.refresh_labels()
    return min(UPKEEP_SECONDS, 4 * poll_seconds(mailbox))
