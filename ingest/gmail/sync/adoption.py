"""Telling whether an import came from a Gmail account, and letting go of that account again."""

from contextlib import suppress

from index.errors import Unavailable
from index.mail_index import SYNC, MailIndex
from index.store.messages import Origin
from ingest.gmail.client import Gmail
from ingest.gmail.sync.state import keep_drafts
from ingest.provider import Gone, ProviderError, Rejected

SAMPLES = (2, 6, 12)
"""Ids to check in each round. Later rounds are for a user who has since deleted much."""


def ids_match(index: MailIndex, gmail: Gmail) -> bool:
    """Gmail's ids are 64 bits, so one message with the same id and thread there is proof."""
    sample = index.query("SELECT id FROM messages ORDER BY hash(id) LIMIT ?", [sum(SAMPLES)])
    ids = [id for (id,) in sample]
    for size in SAMPLES:
        cards, ids = index.cards(ids[:size]), ids[size:]
        for id, answer in gmail.fetch_labels(cards, urgent=True).items() if cards else ():
            if not isinstance(answer, ProviderError):
                if answer.thread_id == cards[id].thread_id:
                    return True
            elif not isinstance(answer, Gone | Rejected):
                raise answer
    return False


def release(index: MailIndex) -> None:
    """Delete what was synced and keep what was imported. Safe to repeat if it is cut short."""
    index.save_labels(local=tuple(index.labels.visible()), gmail=())
    linked = "SELECT id FROM messages WHERE origin != ? LIMIT 2000"
    while rows := index.query(linked, [int(Origin.IMPORT)]):
        with index.changing() as change:
            messages = list(change.held(id for (id,) in rows).values())
            change.remove([message for message in messages if message.origin == Origin.GMAIL])
            for message in messages:
                message.origin = Origin.IMPORT
    with index.folder.opened() as files:
        files.bodies.compact()
    with index.changing() as change:
        change.backlog.clear()
        change.db.execute("DELETE FROM listed")
        keep_drafts(change, [])
        change.meta[SYNC] = ""


def finish_release(index: MailIndex) -> None:
    """For an inbox that is an import. If it still has a sync state, a crash cut `release` short."""
    if index.folder.path.exists():
        # Files that cannot be opened are reported to whoever reads them.
        with suppress(Unavailable):
            if index.recall(SYNC):
                release(index)
        index.folder.close_if_idle(0)
