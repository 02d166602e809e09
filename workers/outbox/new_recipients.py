"""Which recipients of a draft the user has never written to.

Only mail that Gmail files under Sent counts, as anyone can put the user's address in From. What
the index does not hold yet counts for nothing, so while it is incomplete the user is asked more.
"""

from collections.abc import Iterable

from index.labels import DRAFT, SENT, SPAM, pack
from index.records import Nature
from index.search.words import mailbox_word
from index.store.messages import Origin
from ingest.compose import Letter
from ingest.compose.addresses import deliverable
from workers.accounts.mailbox import Mailbox
from workers.mail.coverage import opening


def new_recipients(mailboxes: Iterable[Mailbox], letter: Letter) -> list[str]:
    """From To, Cc and Bcc. An address must match exactly: a +tag may belong to someone else."""
    linked = opening(mailbox for mailbox in mailboxes if mailbox.is_gmail).opened
    own = {mailbox.inbox.address for mailbox in linked}
    own |= {alias.address for mailbox in linked for alias in mailbox.inbox.send_as}
    everyone = (one.address or one.name for one in (*letter.to, *letter.cc, *letter.bcc))
    return [
        address
        for address in dict.fromkeys(everyone)
        if address.lower() not in own
        and not (deliverable(address) and any(_wrote_to(one, address.lower()) for one in linked))
    ]


def _wrote_to(mailbox: Mailbox, address: str) -> bool:
    # The word index finds the candidates, since the table of messages has no Bcc.
    named = f'{{recipient cc bcc}} : "{mailbox_word(address)}"'
    with mailbox.index.reading() as files:
        keys = files.bodies.query("SELECT rowid FROM words WHERE words MATCH ?", [named])
        sent = files.tables.query(
            """
            SELECT key FROM messages
            WHERE key IN (SELECT unnest($keys::BIGINT[]))
                AND contains(mirror, $sent) AND origin != $imported AND nature != $automatic
                AND NOT contains(mirror, $spam) AND NOT contains(mirror, $draft)
            ORDER BY key DESC
            """,
            {
                "keys": [key for (key,) in keys],
                "sent": pack([SENT]),
                "spam": pack([SPAM]),
                "draft": pack([DRAFT]),
                "imported": int(Origin.IMPORT),
                # A stranger can draw an out-of-office reply from the account.
                "automatic": int(Nature.MACHINE_REPLY),
            },
        )
        envelopes = (mail.envelope for row in sent for mail in files.bodies.parsed(row).values())
        # Gmail can file incoming mail under Sent for its From. Only such mail has Delivered-To.
        return any(
            not envelope.delivered_to
            and address in {one.address for one in (*envelope.to, *envelope.cc, *envelope.bcc)}
            for envelope in envelopes
        )
