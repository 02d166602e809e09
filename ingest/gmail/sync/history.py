"""Applying a page of Gmail's history to the index."""

from index.labels import INBOX, PLACES, UNREAD, pack, unpack
from index.records import Origin, Tier
from index.rows import Message
from index.transaction import Transaction
from ingest.gmail.records import HistoryPage

KNOWN_LOST = 1
"""The history id of imported mail that Gmail was found to lack. Its labels are then the user's."""


def arrivals(page: HistoryPage) -> dict[str, str]:
    """The thread id of each message that came, or came into the inbox, and still exists."""
    came = {
        event.message_id: event.thread_id
        for event in page.changes
        if event.kind == "added" or (event.kind == "labelled" and INBOX in event.labels)
    }
    deleted = {event.message_id for event in page.changes if event.kind == "deleted"}
    return {id: thread for id, thread in reversed(came.items()) if id not in deleted}


def apply(change: Transaction, page: HistoryPage) -> list[Message]:
    """Returns the held messages that the page names. Applying a page twice changes nothing more."""
    held = change.held({event.message_id for event in page.changes})
    # A message fetched after an event shows that event already, and perhaps later ones.
    seen = {id: message.history_id for id, message in held.items()}
    now_unread = {}
    for event in page.changes:
        message = held.get(event.message_id)
        if message is None:
            if event.kind == "labelled" and UNREAD in event.labels:
                now_unread[event.message_id] = event.thread_id
        elif event.kind in ("labelled", "unlabelled") and event.history_id > seen[message.id]:
            labels = unpack(message.mirror)
            labels = labels | event.labels if event.kind == "labelled" else labels - event.labels
            message.mirror, message.history_id = pack(labels), event.history_id

    came = [(id, thread) for id, thread in arrivals(page).items() if id not in held]
    change.backlog.add(came, Tier.NEW, 0)
    change.backlog.mark_unread(now_unread)
    change.backlog.prioritize_threads(
        {m.thread for m in held.values() if INBOX in unpack(m.mirror)}
    )

    deleted = {event.message_id for event in page.changes if event.kind == "deleted"}
    change.backlog.remove(deleted)
    forget(change, [held[id] for id in deleted if id in held])
    return list(held.values())


def forget(change: Transaction, deleted: list[Message]) -> None:
    """Gmail no longer has these. What the user imported stays: out of the inbox, searchable."""
    change.remove([message for message in deleted if message.origin == Origin.GMAIL])
    for message in deleted:
        if message.origin != Origin.GMAIL:
            labels = unpack(message.mirror)
            # Gmail deletes by way of the trash, where a search would not look.
            left = PLACES if message.origin == Origin.ADOPTED else {INBOX}
            message.origin, message.mirror = Origin.IMPORT, pack(labels - left)
            message.history_id = KNOWN_LOST
