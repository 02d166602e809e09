"""A page of mail from all of a user's inboxes. Each inbox gives its best rows, and this merges."""

from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple

from index.records import Card
from index.results import Hit, Sort
from index.triage import ranking
from workers.inboxes.mailbox import Mailbox
from workers.mail.coverage import Coverage

Order = Sort | Literal["last message"]

_SORT_KEYS: dict[Order, Callable[[Hit], tuple[float, ...]]] = {
    "date": Hit.by_date,
    "score": Hit.by_score,
    "last message": lambda hit: (hit.shown,),
}


class Entry(NamedTuple):
    """A row of a list: the message that it shows, how it is classified, and why."""

    mailbox: Mailbox
    card: Card
    hit: Hit
    reasons: list[str]

    def label_names(self) -> dict[str, str]:
        return self.mailbox.index.labels.names()


class Listing(NamedTuple):
    entries: list[Entry]
    total: int | None
    """None if it is not known."""
    next_offset: int | None
    coverage: Coverage


def merge(
    hits: Mapping[Mailbox, list[Hit]],
    page: slice,
    now: float,
    order: Order = "date",
    *,
    show_last: bool = False,
) -> list[Entry]:
    """Sort the inboxes' rows together, and look up the cards of one page.

    A ranked thread is scored by the message that needs the user. With `show_last`, its card is
    that of its last message. A message that is being deleted has no card, and is left out.
    """
    sort_key = _SORT_KEYS[order]
    rows = [(box, hit.shown if show_last else hit.key, hit) for box in hits for hit in hits[box]]
    rows = sorted(rows, key=lambda row: (sort_key(row[2]), row[0].id), reverse=True)[page]
    cards = {box: box.index.cards_by_key(key for m, key, _ in rows if m is box) for box in hits}
    return [
        Entry(box, cards[box][key], hit, ranking.reasons(hit.terms, hit.key, now))
        for box, key, hit in rows
        if key in cards[box]
    ]


def entries_of(cards: Sequence[tuple[Mailbox, Card]], now: float) -> list[Entry | None]:
    """One for each card, in their order. None for a message that is being deleted."""
    hits = {
        (mailbox, hit.key): hit
        for mailbox in {mailbox for mailbox, _ in cards}
        for hit in mailbox.index.lists.by_key((c.key for m, c in cards if m is mailbox), now=now)
    }
    return [
        Entry(mailbox, card, hit, ranking.reasons(hit.terms, hit.key, now))
        if (hit := hits.get((mailbox, card.key)))
        else None
        for mailbox, card in cards
    ]


def next_offset(page: slice, total: int | None) -> int | None:
    return page.stop if total is None or total > page.stop else None


def draft_ids(entries: list[Entry]) -> list[str | None]:
    """For each row, the id of its thread's draft."""
    ids = {
        (mailbox, ref.thread_id): ref.draft_id
        for mailbox in {entry.mailbox for entry in entries}
        for ref in mailbox.provider.known_drafts()
    }
    return [ids.get((entry.mailbox, entry.card.thread_id)) for entry in entries]
