"""The inbox's side of a relevance search: the forms of each word, and the likeliest messages.

The word index holds words as they were written, so that an exact search can use it too. A word's
other forms are found when it is asked for, among the indexed words that begin as it does.
"""

from collections.abc import Sequence
from typing import NamedTuple

from index.query.lists import Lists
from index.query.search import Search
from index.records import Card
from index.search import languages
from index.search.matching import Term
from index.search.query import EVERYTHING, Query
from index.store.bodies import Bodies
from index.store.reader import Reader

_MOST_POSTINGS = 40_000
"""Past this many matches of its rarer terms, a query's common ones do not choose candidates."""


class Candidate(NamedTuple):
    card: Card
    in_text: int
    in_heading: int
    """As `in_text`, a bit for each term: of those that its subject or sender has."""


class Relevance:
    """Queries on the word index for mail that has some of a query's words."""

    def __init__(self, reader: Reader, search: Search, lists: Lists) -> None:
        self._reader = reader
        self._search = search
        self._lists = lists
        self._languages: set[str] = {languages.ENGLISH}

    def languages(self) -> set[str]:
        """Those that some of its mail is written in."""

        def find() -> set[str]:
            with self._reader.open() as files:
                return self._languages | {
                    name
                    for name, signs in languages.SIGNS.items()
                    if name not in self._languages
                    and files.bodies.query("SELECT 1 FROM words(?) LIMIT 1", [" ".join(signs)])
                }

        self._languages = self._reader.cached("languages", find)
        return self._languages

    def forms(self, word: str, among: set[str]) -> dict[str, int]:
        """The indexed forms of a word or phrase, with the number of messages that have each."""
        with self._reader.open() as files:
            if (prefix := languages.prefix_of_forms(word, among)) is None:
                [(count,)] = files.bodies.query("SELECT count(*) FROM words(?)", [f'"{word}"'])
                return {word: count} if count else {}
            sql = "SELECT term, doc FROM vocabulary WHERE term >= ? AND term < ?"
            rows = files.bodies.query(sql, [prefix, f"{prefix}\U0010ffff"])
        stems = languages.stems(word, among)
        return {
            term: count
            for term, count in rows
            if term == word or not stems.isdisjoint(languages.stems(term, among))
        }

    def candidates(
        self, terms: Sequence[tuple[Term, int]], within: Query, count: int, now: float
    ) -> list[Candidate]:
        """The matches of `within` with the weightiest terms. Each term comes with its matches."""
        import numpy as np

        with self._reader.open() as files:
            lists: list[np.ndarray] = []
            bits, weights, postings = [], [], 0
            for bit, (term, matches) in sorted(enumerate(terms), key=lambda one: one[1][1]):
                if lists and (postings := postings + matches) > _MOST_POSTINGS:
                    break
                for place, columns in enumerate(("", "{subject sender} : ")):
                    keys = np.fromstring(_keys(files.bodies, columns, term), np.int64, sep=",")
                    lists.append(keys)
                    bits.append(np.full(len(keys), 1 << bit + 32 * place, np.uint64))
                    weights.append(np.full(len(keys), term.weight / (1 + place)))
            if not lists:
                return []
            keys, places = np.unique(np.concatenate(lists), return_inverse=True)
            worth = np.bincount(places, np.concatenate(weights))
            masks = np.zeros(len(keys), np.uint64)
            np.bitwise_or.at(masks, places, np.concatenate(bits))
            if within.tree == EVERYTHING:
                allowed = ~np.isin(keys, self._lists.discarded(now))
            else:
                allowed = np.isin(keys, self._search.keys(within))
            # The sort is stable, so of equal messages the newest come last.
            best = np.argsort(worth[allowed], kind="stable")[-count:]
            mask_of = dict(
                zip(keys[allowed][best].tolist(), masks[allowed][best].tolist(), strict=True)
            )
            cards = files.bodies.cards(mask_of)
        return [Candidate(card, mask_of[key], mask_of[key] >> 32) for key, card in cards.items()]


def _keys(bodies: Bodies, columns: str, term: Term) -> str:
    """With commas between them, since a Python object for each would take several times as long."""
    forms = " OR ".join(f'"{form}"' for form in term.forms)
    return str(
        bodies.query("SELECT group_concat(rowid) FROM words(?)", [f"{columns}({forms})"])[0][0]
        or ""
    )
