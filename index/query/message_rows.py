"""An image in memory of what searches test and lists show of each row of `messages`.

DuckDB takes longer to find 25 rows by key than all the rest of a search does.
"""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from index.labels import Labels, unpack
from index.store.messages import Message, Rewritten, Verdict
from index.store.tables import Tables
from index.triage.ranking import weigh

MOST_RECENT = 1000
"""Rows that changed are kept apart until there are more, so that a change copies only them."""

Keys = NDArray[np.int64]
Mask = NDArray[np.bool_]

_LABEL_SETS = "SELECT labels FROM messages UNION SELECT thread_labels FROM messages"
_COLUMNS = """
WITH sets AS (SELECT unnest($1::VARCHAR[]) AS packed, unnest(range(len($1)))::INTEGER AS number)
SELECT key, thread, own.number AS labels, marks, terms, shown, whole.number AS thread_labels,
    size, traits
FROM messages JOIN sets own ON labels = own.packed JOIN sets whole ON thread_labels = whole.packed
"""


def is_among(keys: Keys, ascending: Keys) -> Mask:
    """`np.isin` would sort both, which is most of the time of a short search."""
    return ascending.searchsorted(keys) < ascending.searchsorted(keys, "right")


class LabelSets:
    """Each set of labels in use, by number. It only grows, so a reader's numbers stay good."""

    def __init__(self, packed: list[str]) -> None:
        self.packed = packed
        self._numbers = {one: number for number, one in enumerate(packed)}

    def number(self, packed: str) -> int:
        if packed not in self._numbers:
            self._numbers[packed] = len(self.packed)
            self.packed.append(packed)
        return self._numbers[packed]

    def where(self, test: Callable[[Labels], bool]) -> Mask:
        return np.array([test(unpack(one)) for one in self.packed], bool)


class Columns(NamedTuple):
    """Oldest row first."""

    key: Keys
    thread: NDArray[np.int64]
    labels: NDArray[np.int32]
    marks: NDArray[np.int32]
    terms: NDArray[np.int64]
    shown: Keys
    thread_labels: NDArray[np.int32]
    size: NDArray[np.int64]
    traits: NDArray[np.int32]

    def only(self, places: Any) -> "Columns":
        return Columns._make(column[places] for column in self)

    def places_of(self, keys: Keys) -> NDArray[np.intp]:
        """Of those that are here."""
        places = self.key.searchsorted(keys)
        inside = places < len(self.key)
        places = places[inside]
        return np.extract(self.key[places] == keys[inside], places)

    def replacing(self, keys: Keys, added: "Columns") -> "Columns":
        """Without the rows of these keys, and with others."""
        order = np.delete(np.arange(len(self.key) + len(added.key)), self.places_of(keys))
        order = order[np.concatenate((self.key, added.key))[order].argsort(kind="stable")]
        pairs: Iterable[Any] = zip(self, added, strict=True)
        return Columns._make(np.concatenate(pair)[order] for pair in pairs)


Test = Callable[[Columns, LabelSets], Mask]


class MessageRows(NamedTuple):
    """Never changed, so readers need no lock."""

    sets: LabelSets
    settled: Columns
    outdated: Keys
    """These rows of `settled` no longer count."""
    recent: Columns

    @classmethod
    def read(cls, tables: Tables) -> Self:
        with tables.transaction() as db:
            sets = LabelSets([packed for (packed,) in db.execute(_LABEL_SETS).fetchall()])
            columns = Columns(**db.execute(_COLUMNS, [sets.packed]).fetchnumpy())
        return cls._settled(sets, columns.only(columns.key.argsort(kind="stable")))

    @classmethod
    def _settled(cls, sets: LabelSets, columns: Columns) -> Self:
        empty = columns.only([])
        return cls(sets, columns, empty.key, empty)

    def after(self, rewritten: Rewritten) -> Self:
        """Applying a change twice changes nothing more."""
        if not rewritten:
            return self
        keys = np.array(list(rewritten), np.int64)
        recent = self.recent.replacing(keys, self._columns(filter(None, rewritten.values())))
        outdated = np.union1d(self.outdated, keys)
        if len(outdated) > MOST_RECENT:
            return self._settled(self.sets, self.settled.replacing(outdated, recent))
        return self._replace(outdated=outdated, recent=recent)

    def passing(self, test: Test, low: int, high: int, among: Keys | None = None) -> Keys:
        """Of the keys from `low` to `high`, or of those `among` them. Newest first."""
        passed = []
        for columns in (self.settled, self.recent):
            span = slice(columns.key.searchsorted(low), columns.key.searchsorted(high, "right"))
            some = columns.only(span if among is None else columns.places_of(among))
            passed.append(some.key[test(some, self.sets)] if len(some.key) else some.key)
        settled, recent = passed
        return np.sort(np.concatenate((settled[~is_among(settled, self.outdated)], recent)))[::-1]

    def at(self, keys: Collection[int] | Keys) -> list[tuple[int, int, Verdict]]:
        """The key, thread and verdict of those that are held. Newest first."""
        packed, rows = self.sets.packed, []
        for some in self._holding(keys):
            for key, thread, own, marks, terms, shown, whole, _, _ in zip(
                *(column.tolist() for column in some), strict=True
            ):
                verdict = Verdict(packed[own], marks, terms, *weigh(terms), shown, packed[whole])
                rows.append((key, thread, verdict))
        return sorted(rows, reverse=True)

    def threads_of(self, keys: Keys) -> set[int]:
        return {thread for some in self._holding(keys) for thread in some.thread.tolist()}

    def _holding(self, keys: Collection[int] | Keys) -> Iterator[Columns]:
        wanted = np.asarray(keys, np.int64)
        yield self.settled.only(self.settled.places_of(wanted[~is_among(wanted, self.outdated)]))
        if len(self.recent.key):
            yield self.recent.only(self.recent.places_of(wanted))

    def _columns(self, messages: Iterable[Message]) -> Columns:
        number, rows = self.sets.number, []
        for message in messages:
            labels, marks, terms, _, _, shown, thread_labels = message.verdict
            verdict = (number(labels), marks, terms, shown, number(thread_labels))
            rows.append((message.key, message.thread, *verdict, message.size, message.traits))
        table = np.array(rows, np.int64).reshape(-1, len(Columns._fields))
        pairs: Iterable[Any] = zip(table.T, self.recent, strict=True)
        return Columns._make(new.astype(old.dtype) for new, old in pairs)
