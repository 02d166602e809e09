"""Gmail's watch on a mailbox, which makes it push."""

from index.clock import DAY, HOUR
from ingest.provider import Watch
from workers.inboxes.mailbox import Mailbox

RENEW_WITHIN = 6 * DAY
"""A watch lasts a week. Renewing daily leaves six days to ride out a failure."""


def start(mailbox: Mailbox) -> Watch:
    with mailbox.working_on("sync"):
        watch = mailbox.provider.start_watch()
        mailbox.update(watch_wanted=True, watch_expires_at=watch.expires_at)
    mailbox.history.wake()  # What changed before the watch began is never pushed.
    mailbox.watch.wake(_until_renewal(mailbox) or HOUR)
    return watch


def stop(mailbox: Mailbox) -> None:
    with mailbox.working_on("sync"):
        _stop_unless_shared(mailbox)
        mailbox.update(watch_wanted=False, watch_expires_at=None)
    mailbox.wake(mailbox.history)


def pause(mailbox: Mailbox) -> None:
    """Stop a suspended user's watch. It is still wanted, so it starts when they are restored."""
    _stop_unless_shared(mailbox)
    mailbox.update(watch_expires_at=None)


def keep_alive(mailbox: Mailbox) -> float | None:
    if not mailbox.provider.capabilities.pushes or not mailbox.inbox.watch_wanted:
        return None
    if wait := _until_renewal(mailbox):
        return wait
    start(mailbox)
    return None


def _stop_unless_shared(mailbox: Mailbox) -> None:
    """Gmail keeps one watch per account, so it stays while another user's inbox relies on it."""
    if not any(
        (other.watch_expires_at or 0) > mailbox.clock() for other in mailbox.others_on_account()
    ):
        mailbox.provider.stop_watch()


def _until_renewal(mailbox: Mailbox) -> float:
    return max(0, (mailbox.inbox.watch_expires_at or 0) - RENEW_WITHIN - mailbox.clock())
