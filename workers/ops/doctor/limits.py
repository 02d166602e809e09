"""Whether any account waits for one of Gmail's limits."""

from workers.inboxes.mailboxes import Mailboxes
from workers.mail.coverage import download_wait, rate_limit
from workers.ops.doctor.finding import Finding, inboxes, listing


def limits(mailboxes: Mailboxes) -> Finding:
    waiting = {
        mailbox: why
        for mailbox in mailboxes.all()
        if (why := rate_limit(mailbox) or download_wait(mailbox))
    }
    if not waiting:
        return Finding("pass", "No inbox waits for a rate limit or for its download budget.")
    advice = (
        "Each goes on by itself. An account's apps share Gmail's limits: if Gmail often limits "
        "one, lower MAILPANE_DOWNLOAD_MB_PER_DAY."
    )
    message = f"Gmail's limits hold back {inboxes(len(waiting))}."
    return Finding("warn", message, listing(advice, waiting))
