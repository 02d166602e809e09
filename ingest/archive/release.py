"""Turning an inbox back into an import, when its account is disconnected."""

from index.mail_index import MailIndex
from index.records import Origin
from index.snapshot import left_as_found
from index.writer import DRAFTS, SYNC


def release(index: MailIndex) -> None:
    """Delete what was synced and keep what was imported. Safe to repeat if it is cut short."""
    index.save_labels(local=tuple(index.labels.visible()), gmail=())
    while ids := index.mirror.synced_ids(2000):
        with index.changing() as change:
            messages = list(change.held(ids).values())
            change.remove([message for message in messages if message.origin == Origin.GMAIL])
            for message in messages:
                message.origin = Origin.IMPORT
    index.compact()
    with index.changing() as change:
        change.backlog.clear()
        change.clear_listed()
        change.meta[DRAFTS] = change.meta[SYNC] = ""


def finish_release(index: MailIndex) -> None:
    """For an inbox that is an import. If it still has a sync state, a crash cut `release` short."""
    with left_as_found(index):
        if index.meta(SYNC):
            release(index)
