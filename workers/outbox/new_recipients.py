"""Which recipients of a draft the user has never written to.

Only mail that Gmail files under Sent counts, as anyone can put the user's address in From. What
the index does not hold yet counts for nothing, so while it is incomplete the user is asked more.
"""

from collections.abc import Iterable

from ingest.compose import Letter
from ingest.compose.addresses import deliverable
from workers.inboxes.mailbox import Mailbox
from workers.mail.coverage import open_mailboxes


def new_recipients(mailboxes: Iterable[Mailbox], letter: Letter) -> list[str]:
    """From To, Cc and Bcc. An address must match exactly: a +tag may belong to someone else."""
    linked = open_mailboxes(one for one in mailboxes if not one.inbox.is_import).opened
    own = {mailbox.inbox.address for mailbox in linked}
    own |= {alias.address for mailbox in linked for alias in mailbox.inbox.send_as}
    everyone = (one.address or one.name for one in (*letter.to, *letter.cc, *letter.bcc))
    return [
        address
        for address in dict.fromkeys(everyone)
        if address.lower() not in own
        and not (
            deliverable(address)
            and any(one.index.mirror.wrote_to(address.lower()) for one in linked)
        )
    ]
