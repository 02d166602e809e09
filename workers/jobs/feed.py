"""The new-mail feed: it gives each consumer each new inbox message once, and never a backfill.

The cursors are in the state database and not in the index, so they hold when an index is rebuilt,
restored from a snapshot or fetched again on another node.
"""

import logging
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Protocol
from weakref import WeakKeyDictionary

from sqlalchemy import Connection, Engine

from index.clock import DAY, Clock
from index.records import NewMail
from index.state.feed import FeedCursor, FeedRecord
from workers.inboxes.mailbox import Mailbox
from workers.tracebacks import type_and_place

log = logging.getLogger(__name__)

REMEMBERED_FOR = 7 * DAY
"""How long a message is recorded as seen. After that, its date shows that it is not new."""
BATCH_SIZE = 100
_NOT_WANTED = object()


@dataclass(frozen=True)
class Batch:
    """New messages of one inbox, with the labels that they had when they were fetched."""

    mailbox: Mailbox
    mails: list[NewMail]
    acknowledge: Callable[[Connection], None]
    """Records the messages as consumed, in the transaction of this state database connection."""


class Consumer(Protocol):
    """Something that acts on new mail, such as webhooks."""

    name: str
    """Its cursors are stored under this name."""

    def wanted_since(self, mailbox: Mailbox) -> float | None:
        """When this inbox's user began to want it. None if they do not.

        When a user stops wanting it, erase its cursors with `index.state.feed.erase`. When they
        begin, call `NewMailFeed.begin`.
        """

    def consume(self, batch: Batch) -> None:
        """Store the effect and call `batch.acknowledge` in one transaction, so both or neither
        happen. A batch that is not acknowledged is offered again."""


class NewMailFeed:
    """Finds the new mail in an inbox's index and passes it to the consumers.

    Each consumer has its own cursor, so one that fails holds up no other.
    """

    def __init__(self, engine: Engine, clock: Clock) -> None:
        self.consumers: list[Consumer] = []
        self._engine = engine
        self._clock = clock
        self._read: WeakKeyDictionary[Mailbox, dict[str, Hashable]] = WeakKeyDictionary()
        """The index's edition when each consumer last caught up. With this, a sync that brings
        nothing, or is for a user with no consumer, costs the state database nothing."""

    def begin(self, mailbox: Mailbox) -> None:
        """Fix where new mail starts for a consumer that the user has just begun to want."""
        with mailbox.working_on("sync"):
            self._read.pop(mailbox, None)
            self.advance(mailbox)

    def advance(self, mailbox: Mailbox) -> None:
        """Pass on what has been synced. After a failure, the next call catches up."""
        with mailbox.working_on("sync"):
            if (
                mailbox.is_removed
                or mailbox.is_suspended
                or not mailbox.provider.capabilities.syncs
            ):
                return
            read = self._read.setdefault(mailbox, {})
            for consumer in self.consumers:
                if read.get(consumer.name) is _NOT_WANTED:
                    continue
                try:
                    if read.get(consumer.name) != (current := mailbox.index.edition()):
                        is_wanted = self._catch_up(mailbox, consumer)
                        read[consumer.name] = current if is_wanted else _NOT_WANTED
                except Exception as error:
                    cause = type_and_place(error)
                    log.warning("New mail of %s waits for %s: %s", mailbox.id, consumer.name, cause)

    def _catch_up(self, mailbox: Mailbox, consumer: Consumer) -> bool:
        """False if the inbox's user does not want this consumer."""
        wanted_since = consumer.wanted_since(mailbox)
        if wanted_since is None:
            return False
        record = FeedRecord(self._engine, mailbox.id, consumer.name)
        cursor = record.cursor()
        arrivals = mailbox.provider.arrivals(cursor.position if cursor else None)
        if arrivals is None:
            return True
        if cursor is None:
            began = max(wanted_since, mailbox.inbox.granted_at or 0)
            record.move(FeedCursor(began, arrivals.cursor))
            return self._catch_up(mailbox, consumer)

        unseen = dict(arrivals.ids)
        for ids in _batches(list(unseen)):
            for id in record.seen_among(ids):
                del unseen[id]
        # An early date means old mail that was relabelled, or new mail with an old date, as a POP
        # fetch brings. Only the provider can tell which.
        early = {id for id, received_at in unseen.items() if received_at <= cursor.since}
        self._offer(mailbox, consumer, record, {id: unseen[id] for id in unseen if id not in early})
        added = mailbox.provider.added_since(cursor.position) if early else set()
        self._offer(mailbox, consumer, record, {id: unseen[id] for id in early & added})
        if old := early - added:
            with self._engine.begin() as connection:
                record.mark_seen(dict.fromkeys(old, self._clock()), connection)

        if arrivals.cursor != cursor.position:
            since = max(cursor.since, (arrivals.synced_at or 0) - REMEMBERED_FOR)
            record.move(FeedCursor(since, arrivals.cursor))
        return True

    def _offer(
        self, mailbox: Mailbox, consumer: Consumer, record: FeedRecord, received: dict[str, float]
    ) -> None:
        for ids in _batches(sorted(received, key=received.__getitem__)):
            if not (mails := _mails(mailbox, ids)):
                continue
            times = {mail.id: max(self._clock(), received[mail.id]) for mail in mails}
            consumer.consume(Batch(mailbox, mails, partial(record.mark_seen, times)))
            if record.seen_among(times) != times.keys():
                raise RuntimeError("The consumer did not acknowledge its batch.")


def _mails(mailbox: Mailbox, ids: list[str]) -> list[NewMail]:
    return mailbox.index.as_added(sorted(card.key for card in mailbox.index.cards(ids).values()))


def _batches(ids: list[str]) -> Iterator[list[str]]:
    return (ids[start : start + BATCH_SIZE] for start in range(0, len(ids), BATCH_SIZE))
