"""What a change would touch, for a dry run."""

from collections import Counter
from typing import NamedTuple

from index.labels import STARRED
from index.records import Flag, Kind, kind_of
from workers.mail.listing import Entry, entries_of
from workers.outbox.label_changes import LabelChange

SAMPLE = 5
TOP_SENDERS = 5


class Preview(NamedTuple):
    sample: list[Entry]
    """What the user is likeliest to miss comes first, then the newest."""
    kinds: Counter[Kind]
    senders: list[tuple[str, int]]
    starred: int
    vip: int
    owed: int


def preview(change: LabelChange) -> Preview:
    entries = [
        entry
        for mailbox, ids in change.chosen.items()
        for cards in [mailbox.index.cards(ids).values()]
        for entry in entries_of([(mailbox, card) for card in cards], mailbox.clock())
        if entry
    ]
    entries.sort(key=lambda one: (_matters(one), one.card.key), reverse=True)
    return Preview(
        entries[:SAMPLE],
        Counter(kind_of(one.hit.flags) for one in entries),
        Counter(one.card.sender for one in entries).most_common(TOP_SENDERS),
        sum(STARRED in one.hit.labels for one in entries),
        sum(bool(one.hit.flags & Flag.VIP) for one in entries),
        sum(bool(one.hit.flags & Flag.ASKED) for one in entries),
    )


def _matters(entry: Entry) -> bool:
    return STARRED in entry.hit.labels or bool(entry.hit.flags & (Flag.VIP | Flag.ASKED))
