"""Who someone is to the user: their addresses, what is open between the two, and recent mail."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from index.clock import DAY, Clock
from index.errors import Invalid
from index.labels import DISCARDED, UNSENT
from index.records import Address, Card, Flag, Tier
from index.search.folding import split
from index.search.languages import GREETINGS
from index.sort_key import key_at, time_of
from index.triage.filters import WAITING_LIMIT_DAYS
from index.triage.profile import mailbox_of
from ingest.mime import parse_addresses
from workers.inboxes.mailbox import Mailbox
from workers.inboxes.mailboxes import Mailboxes
from workers.mail.coverage import Coverage, coverage_of
from workers.mail.listing import Entry, entries_of

MOST_PEOPLE = 5
MOST_ROWS = 5
LOOKED_BACK = 15
"""Recent threads are looked for among so many of the latest messages with each person."""

_OPEN = Flag.ASKED | Flag.EXPECTED | Flag.PROMISED
_OPENING = re.compile(r"[^,:;!.\n–—-]{1,40}")


@dataclass
class Person:
    name: str
    addresses: list[str]
    sent: int = 0
    """By the user, to them."""
    received: int = 0
    last_at: float | None = None
    open: list[Entry] = field(default_factory=list)
    recent: list[Entry] = field(default_factory=list)

    @property
    def closeness(self) -> tuple[int, int, str]:
        """Anyone can send much mail, so what the user wrote counts first."""
        return -self.sent, -self.received, self.addresses[0]


@dataclass(frozen=True)
class People:
    """Looks up a user's correspondents by name, nickname or address."""

    mailboxes: Mailboxes
    clock: Clock

    def find(self, user_id: str, inbox: str | None, query: str) -> tuple[list[Person], Coverage]:
        """The closest correspondent first."""
        coverage = coverage_of(self.mailboxes.of(user_id, inbox), Tier.WINDOW)
        people = self.named(coverage.readable(), query)
        self._add_mail(coverage.opened, people)
        return people, coverage

    def named(self, mailboxes: list[Mailbox], query: str) -> list[Person]:
        address = next((one.address for one in parse_addresses(query) if one.address), "")
        if not (words := split(address or query)[:12]):
            raise Invalid("Give a name, a nickname or an address.")
        names: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for mailbox in mailboxes:
            for card in mailbox.index.people.mentioning(words, mailbox.inbox.addresses):
                for one in _meant(card, words, mailbox):
                    if not address or mailbox_of(one.address) == mailbox_of(address):
                        names[one.address][one.name] += bool(one.name and "@" not in one.name)
        if address and not names:  # Cards do not name those in Cc.
            names[address][""] = 0
        people = {one: Person(its.most_common(1)[0][0], [one]) for one, its in names.items()}
        for mailbox in mailboxes if people else ():
            for its, tally in mailbox.index.people.tallies(people).items():
                people[its].sent += tally.written
                people[its].received += tally.received
        known = [one for one in people.values() if one.sent or one.received]
        return _merged(sorted(known, key=lambda one: one.closeness))[:MOST_PEOPLE]

    def _add_mail(self, mailboxes: list[Mailbox], people: list[Person]) -> None:
        owners, cards, since = [], [], key_at(self.clock() - WAITING_LIMIT_DAYS * DAY)
        for mailbox in mailboxes:
            index, keys = mailbox.index, []
            everyone = [address for person in people for address in person.addresses]
            unsettled = index.people.open_with(everyone, since) if people else []
            for person in people:
                latest = index.people.latest(person.addresses, mailbox.inbox.addresses, LOOKED_BACK)
                its = [
                    key for key, others in unsettled if not set(others).isdisjoint(person.addresses)
                ]
                keys += [(person, key) for key in {*latest, *its[:MOST_ROWS]}]
            held = index.cards_by_key(key for _, key in keys)
            owners += [person for person, key in keys if key in held]
            cards += [(mailbox, held[key]) for _, key in keys if key in held]
        rows = [
            (person, entry)
            for person, entry in zip(owners, entries_of(cards, self.clock()), strict=True)
            if entry and entry.hit.labels.isdisjoint(DISCARDED | UNSENT)
        ]
        for person, entry in sorted(rows, key=lambda row: row[1].card.key, reverse=True):
            person.last_at = person.last_at or time_of(entry.card.key)
            shown = person.open if entry.hit.flags & _OPEN else person.recent
            threads = {one.card.thread_id for one in (*person.open, *person.recent)}
            if len(shown) < MOST_ROWS and entry.card.thread_id not in threads:
                shown.append(entry)


def _meant(card: Card, words: list[str], mailbox: Mailbox) -> Iterator[Address]:
    """The people on a card whom these words name."""
    is_mine = mailbox.index.is_own_address(card.sender)
    people = card.to if is_mine else [Address(card.sender_name, card.sender)]
    # A name addresses someone only after a greeting or set off, unlike in "Mark the date".
    opening = _OPENING.match(card.snippet) if is_mine and len(people) == 1 else None
    said = split(opening[0]) if opening else []
    called = said[1:2] if said[:1] and said[0] in GREETINGS and said[0] != "thanks" else said
    called = [word for word in called if word not in GREETINGS]
    for one in people:
        has = {*_words_of(one), *(called if len(called) == 1 else ())}
        if one.address and has.issuperset(words) and not mailbox.index.is_own_address(one.address):
            yield one


@lru_cache(maxsize=4096)
def _words_of(person: Address) -> list[str]:
    return split(f"{person.name} {person.address}")


def _merged(people: list[Person]) -> list[Person]:
    """One person may have several addresses. A stranger who takes their name does not join them."""
    merged: list[Person] = []
    for one in people[: 10 * MOST_PEOPLE]:
        if same := next((other for other in merged if _are_one(other, one)), None):
            same.addresses += one.addresses
            same.sent, same.received = same.sent + one.sent, same.received + one.received
        else:
            merged.append(one)
    return sorted(merged, key=lambda one: one.closeness)


def _are_one(closer: Person, other: Person) -> bool:
    name = set(split(closer.name))
    has_same_name = len(name) > 1 and name == set(split(other.name))
    is_alias = mailbox_of(closer.addresses[0]) == mailbox_of(other.addresses[0])
    return is_alias or (has_same_name and other.sent > 0)
