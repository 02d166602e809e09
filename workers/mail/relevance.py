"""Ranking mail by how well it matches some words, across a user's inboxes.

The word index names the likeliest messages, their cards narrow those down, and the best few are
read whole and scored by BM25.
"""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from index.records import Card
from index.search.folding import split
from index.search.languages import STOP_WORDS
from index.search.matching import Match, Matcher, Reading, Term
from index.search.query import Query
from workers.inboxes.mailbox import Mailbox

MOST_RESULTS = 250
MOST_TERMS = 32
MOST_FORMS = 12
READ_WHOLE = 40


class Ranked(NamedTuple):
    mailbox: Mailbox
    card: Card
    reading: Reading | None

    def match(self) -> Match | None:
        return self.reading.match() if self.reading else None


def rank(queries: Mapping[Mailbox, Query], now: float) -> tuple[list[Ranked], Matcher]:
    """The best `MOST_RESULTS` messages, in an order that depends only on the mail that is held."""
    terms = _terms(queries)
    matcher = Matcher([term for term, _ in terms])
    estimated = sorted(
        (
            (matcher.estimate(*candidate), candidate.card.key, mailbox.id, mailbox, candidate.card)
            for mailbox, query in queries.items()
            for candidate in mailbox.index.relevance.candidates(
                terms, query.without_plain_words(), MOST_RESULTS, now
            )
        ),
        key=lambda row: row[:3],
        reverse=True,
    )
    ranked = [Ranked(mailbox, card, None) for *_, mailbox, card in estimated[:MOST_RESULTS]]
    best = read(ranked[:READ_WHOLE], matcher)
    best.sort(
        key=lambda one: (one.reading.score() if one.reading else 0, one.card.key), reverse=True
    )
    return best + ranked[READ_WHOLE:], matcher


def read(rows: list[Ranked], matcher: Matcher) -> list[Ranked]:
    """The same rows with their readings, except those of mail that has just been deleted."""
    unread = [one for one in rows if not one.reading]
    mail = {
        mailbox: mailbox.index.parsed(one.card.key for one in unread if one.mailbox is mailbox)
        for mailbox in {one.mailbox for one in unread}
    }
    return [
        one if one.reading else one._replace(reading=matcher.read(mail[one.mailbox][one.card.key]))
        for one in rows
        if one.reading or one.card.key in mail[one.mailbox]
    ]


def exact_matcher(query: Query) -> Matcher:
    """For the passages of an exact search."""
    words = (word for one in query.words for word in _units(one.text))
    return Matcher([Term((word,)) for word in dict.fromkeys(words)][:MOST_TERMS])


def _terms(queries: Mapping[Mailbox, Query]) -> list[tuple[Term, int]]:
    """Each with the number of messages that have it. Weights are the same in all the inboxes."""
    indexes = [mailbox.index for mailbox in queries]
    languages = set[str]().union(*(index.relevance.languages() for index in indexes))
    query = next(iter(queries.values()))
    words = list(dict.fromkeys(word for one in query.words for word in _units(one.text)))
    telling = [one for one in words if not any(one in STOP_WORDS[name] for name in languages)]
    size, terms = sum(index.size() for index in indexes), {}
    for word in (telling or words)[:MOST_TERMS]:
        counts = sum(
            (Counter(index.relevance.forms(word, languages)) for index in indexes), Counter[str]()
        )
        if counts:
            forms = sorted(counts, key=lambda form: (form != word, -counts[form], form))[
                :MOST_FORMS
            ]
            matches = min(counts.total(), size)
            rarity = math.log(1 + (size - matches + 0.5) / (matches + 0.5))
            terms[frozenset(forms)] = Term(tuple(forms), rarity), matches
    return list(terms.values())


def _units(text: str) -> Iterable[str]:
    """Its words. In a script without word breaks, each two neighbouring characters are one."""
    words = split(text)
    lone = [len(word) == 1 and ord(word) >= 0xE00 for word in words]
    for at, word in enumerate(words):
        if lone[at] and any(lone[at + 1 : at + 2]):
            yield f"{word} {words[at + 1]}"
        elif not (lone[at] and at and lone[at - 1]):
            yield word
