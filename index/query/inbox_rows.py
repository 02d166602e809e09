"""An image in memory of the `inbox_rows` table, which answers filters, counts and the ranking.

DuckDB takes over a millisecond to plan any query, and a list would need two.
"""

import sys
from collections.abc import Collection
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from index.store.messages import LISTED, Flag, Rewritten
from index.store.tables import Tables
from index.triage import ranking
from index.triage.filters import Condition

Places = NDArray[np.intp]
"""Positions in the columns, in the order in which a list shows them."""


class InboxRows(NamedTuple):
    """The table's columns, oldest row first. Never changed, so readers need no lock."""

    key: NDArray[np.int64]
    thread: NDArray[np.int64]
    labels: NDArray[np.object_]
    marks: NDArray[np.int32]
    terms: NDArray[np.int64]
    boost: NDArray[np.float64]
    signals: NDArray[np.float64]
    shown: NDArray[np.int64]
    thread_labels: NDArray[np.object_]

    @classmethod
    def read(cls, tables: Tables) -> Self:
        columns = tables.columns("SELECT * FROM inbox_rows ORDER BY key")
        for name in ("labels", "thread_labels"):
            # A few sets of labels make up nearly all rows.
            columns[name] = np.array(list(map(sys.intern, columns[name])), object)
        return cls(**columns)

    def after(self, rewritten: Rewritten) -> Self:
        """Applying a change twice changes nothing more."""
        if not rewritten:
            return self
        listed = (one for one in rewritten.values() if one and one.verdict.marks & LISTED)
        added = [(message.key, message.thread, *message.verdict) for message in listed]
        columns: list[NDArray[Any]] = [
            np.concatenate((column, np.array([row[at] for row in added], column.dtype)))
            for at, column in enumerate(self)
        ]
        stays = ~np.isin(self.key, list(rewritten))
        kept = np.flatnonzero(np.append(stays, np.ones(len(added), bool)))
        order = kept[columns[0][kept].argsort(kind="stable")]
        return type(self)(*(column[order] for column in columns))

    def newest(self, condition: Condition) -> Places:
        start, faded_before = self.key.searchsorted([condition.start, condition.faded_before])
        end = len(self.key) if condition.end is None else self.key.searchsorted(condition.end)
        marks = self.marks[start:end]
        admitted = marks & condition.mark > 0
        if (old := faded_before - start) > 0:
            admitted[:old] &= marks[:old] & Flag.FADES == 0
        places: Places = admitted.nonzero()[0][::-1] + start
        return places

    def in_threads(self, places: Places, threads: Collection[int]) -> Places:
        return places[np.isin(self.thread[places], list(threads))]

    def best(self, places: Places, count: int, now: float) -> Places:
        """The `count` highest scores. Equal ones keep their order."""
        costs = -ranking.scores(self.key[places], self.boost[places], self.signals[places], now)
        if count < len(places):
            contenders = costs <= np.partition(costs, count)[count]
            places, costs = places[contenders], costs[contenders]
        return places[costs.argsort(kind="stable")[:count]]

    def first_of_threads(self, places: Places) -> Places:
        return places[np.sort(np.unique(self.thread[places], return_index=True)[1])]

    def count_threads(self, places: Places) -> int:
        threads = np.sort(self.thread[places])
        return len(threads) - int(np.count_nonzero(threads[1:] == threads[:-1]))

    def at(self, places: Places) -> list[tuple[Any, ...]]:
        return list(zip(*(column[places].tolist() for column in self), strict=True))
