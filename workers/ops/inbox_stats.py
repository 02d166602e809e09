"""Each inbox's size and mail volume, kept in memory so that a report need not open its files."""

import logging
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from typing import NamedTuple
from weakref import WeakKeyDictionary

from index.clock import DAY, MINUTE, Clock
from index.results import FLOWS, Flow
from workers.inboxes.mailbox import Mailbox
from workers.mail.inbox_health import Holdings, holdings_of
from workers.tracebacks import type_and_place

log = logging.getLogger(__name__)

DAYS = 30
RECOUNT_AFTER = MINUTE
MAX_RECOUNTS = 8

_SLOTS = [(days * DAY, flow) for days in range(DAYS) for flow in FLOWS]
"""Each is a day, as seconds before today's UTC midnight, and a kind of mail."""


class InboxStats(NamedTuple):
    """The figures of one inbox, as of one edition of its index."""

    edition: Hashable
    at: float
    messages: int
    bytes: int
    holdings: Holdings
    today: int
    volumes: tuple[int, ...]
    """A count for each of `_SLOTS`. In this layout those of many inboxes add up quickly."""


class InboxStatsCache:
    """Recounts an inbox while its files are open anyway, and only if it has changed."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._counts: WeakKeyDictionary[Mailbox, InboxStats | None] = WeakKeyDictionary()
        """None for an inbox whose files could not be read."""

    def refresh(self, mailbox: Mailbox) -> None:
        """For a worker that has just used the inbox's files, and so has them open."""
        count = self._counts.get(mailbox)
        if count is None or (self._is_old(mailbox) and self._is_due(mailbox, count)):
            self._count(mailbox)

    def of(self, mailboxes: list[Mailbox]) -> list[InboxStats | None]:
        """Opening files is slow, so of many outdated inboxes only the stalest is recounted."""
        for mailbox in mailboxes:
            if mailbox not in self._counts:
                self._count(mailbox)
        outdated = sorted(filter(self._is_old, mailboxes), key=self._counted_at)
        for mailbox in outdated if len(outdated) <= MAX_RECOUNTS else outdated[:1]:
            self._count(mailbox)
        return [self._counts[mailbox] for mailbox in mailboxes]

    def _is_due(self, mailbox: Mailbox, count: InboxStats) -> bool:
        is_further = mailbox.provider.progress().lacking != count.holdings.progress.lacking
        return is_further or self._clock() - count.at >= RECOUNT_AFTER

    def _counted_at(self, mailbox: Mailbox) -> float:
        count = self._counts[mailbox]
        return count.at if count else self._clock()

    def _is_old(self, mailbox: Mailbox) -> bool:
        count = self._counts[mailbox]
        return (
            count is None
            or bool(mailbox.index.files.damage)
            or count.edition != mailbox.index.edition()
        )

    def _count(self, mailbox: Mailbox) -> None:
        index, now = mailbox.index, self._clock()
        today = int(now // DAY * DAY)
        try:
            edition, volumes = (
                index.edition(),
                index.statistics.volumes(now - DAYS * DAY),
            )
            self._counts[mailbox] = InboxStats(
                edition,
                now,
                index.size(),
                index.bytes_on_disk(),
                holdings_of(mailbox),
                today,
                tuple(volumes.get((today - before, flow), 0) for before, flow in _SLOTS),
            )
        except Exception as error:
            if self._counts.get(mailbox, True) and not mailbox.is_removed:
                log.warning("Inbox %s cannot be read: %s", mailbox.id, type_and_place(error))
            self._counts[mailbox] = None


def total_volumes(counts: Iterable[InboxStats], now: float) -> dict[Flow, dict[int, int]]:
    by_day_counted = defaultdict(list)
    for count in counts:
        by_day_counted[count.today].append(count.volumes)
    totals: dict[Flow, Counter[int]] = {flow: Counter() for flow in FLOWS}
    for today, rows in by_day_counted.items():
        for (before, flow), column in zip(_SLOTS, zip(*rows, strict=True), strict=True):
            if today - before > now - DAYS * DAY:
                totals[flow][today - before] += sum(column)
    return {flow: dict(days) for flow, days in totals.items()}
