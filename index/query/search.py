"""Runs a search, from the newest mail back, one range of keys at a time.

In each range FTS5 lists the keys that have the words, and DuckDB tests those rows for all the rest.
Ranges start short, because most pages are filled by the first, and grow up to a fixed size.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import partial

import msgspec

from index.labels import LabelList
from index.query.lists import Lists
from index.results import Found, Hit
from index.search.plan import Plan, RowTest, WordTest, plan_of, replacing, word_tests
from index.search.query import Query
from index.sort_key import key_at
from index.store.bodies import Bodies
from index.store.files import Files
from index.store.reader import Reader
from index.store.tables import among_sql

_GROWTH = 8
_MOST_KEYS = 65536
"""Held at once, over all of a query's word tests."""
_FEW_ROWS = 20_000
_FEW_TO_SEEK = 100


class Search:
    """Finds the mail that surely matches, whatever the operators that it cannot answer give."""

    def __init__(self, reader: Reader, lists: Lists, labels: Callable[[], LabelList]) -> None:
        self._reader = reader
        self._lists = lists
        self._labels = labels

    def messages(self, query: Query, count: int, *, now: float) -> Found:
        """The newest `count` matches."""
        hits: list[Hit] = []
        with self._reader.open() as files:
            for test, is_last in self._ranges(files, query, 2 * count + 8):
                # One more than the page tells a full page from the end of the matches.
                newest = f"{test.sql} ORDER BY key DESC LIMIT {count + 1 - len(hits)}"
                hits += self._lists.where(newest, now, test.parameters)
                if len(hits) > count or (len(hits) == count and not is_last):
                    return Found(hits[:count], None)
        return Found(hits, len(hits))

    def threads(self, query: Query) -> set[int]:
        """The keys of all threads with a match."""
        return set(self._all("DISTINCT thread", query, 256))

    def keys(self, query: Query) -> list[int]:
        """Of all matches, in no order."""
        return list(self._all("key", query, _MOST_KEYS))

    def _all(self, column: str, query: Query, size: int) -> Iterator[int]:
        with self._reader.open() as files:
            for (test, parameters), _ in self._ranges(files, query, size):
                sql = f"SELECT list({column}) FROM messages WHERE {test}"
                yield from files.tables.query(sql, parameters)[0][0] or ()

    def _ranges(self, files: Files, query: Query, size: int) -> Iterator[tuple[RowTest, bool]]:
        """For each range that can hold a match: the test for one, and whether it is the last."""
        plan = plan_of(query, self._labels())
        start, end = query.period
        low, high = key_at(start), key_at(end) - 1 if end < math.inf else 2**63 - 1
        lists = {test.expression: _Keys(files.bodies, test.expression) for test in word_tests(plan)}
        most = max(_MOST_KEYS // max(len(lists), 1), 1)
        among, done = None, 0
        while plan is not False and low <= high:
            if done == 2:
                # The words are slow to fill the page, so the other tests may be the rarer.
                among = _keys_if_few(files, _between(replacing(plan, lambda _: True), low, high))
                if among == []:
                    return
                if among:
                    size //= _GROWTH  # Nearly every key found from here on is a match.
            floors = [keys.read(low, high, min(size, most), among) for keys in lists.values()]
            floor = max([low, *floors])
            found = {expression: keys.take(floor) for expression, keys in lists.items()}
            if (test := replacing(plan, partial(_listed, found))) is not False:
                yield _between(test, floor, high), floor == low
            high, size, done = floor - 1, min(size * _GROWTH, _MOST_KEYS), done + 1


def _listed(found: dict[str, list[int]], test: WordTest) -> Plan:
    if not (keys := found[test.expression]):
        return not test.wanted
    return RowTest(f"{'' if test.wanted else 'NOT '}{among_sql('key', keys)}")


def _between(plan: Plan, low: int, high: int) -> RowTest:
    """A plan that has no word tests, for one range of keys."""
    test = plan if isinstance(plan, RowTest) else RowTest(str(plan))
    return RowTest(f"key BETWEEN {low} AND {high} AND ({test.sql})", test.parameters)


def _keys_if_few(files: Files, test: RowTest) -> list[int] | None:
    keys = f"SELECT key FROM messages WHERE {test.sql} LIMIT {_FEW_ROWS + 1}"
    [(found,)] = files.tables.query(
        f"SELECT if(count(*) <= {_FEW_ROWS}, coalesce(list(key), []), NULL) FROM ({keys})",
        test.parameters,
    )
    return None if found is None else list(found)


class _Keys:
    """The keys that match one FTS5 expression, read from the newest down."""

    def __init__(self, bodies: Bodies, expression: str) -> None:
        self._bodies = bodies
        self._expression = expression
        self._held: list[int] = []
        self._floor = 2**63

    def read(self, low: int, high: int, size: int, among: list[int] | None) -> int:
        """Hold up to `size` keys, and return the key down to which no match is missing."""
        wanted = size - len(self._held)
        if self._floor > low and wanted > 0:
            where = "words MATCH ? AND rowid BETWEEN ? AND ?"
            values: list[object] = [self._expression, low, min(high, self._floor - 1)]
            if among is not None:
                # The plus makes SQLite sift the matches, instead of starting a search for each key.
                rowid = "rowid" if len(among) <= _FEW_TO_SEEK else "+rowid"
                where += f" AND {rowid} IN (SELECT value FROM json_each(?))"
                values.append(msgspec.json.encode(among).decode())
            rows = self._bodies.query(
                f"SELECT rowid FROM words WHERE {where} ORDER BY rowid DESC LIMIT ?",
                [*values, wanted],
            )
            self._held[:0] = [key for (key,) in reversed(rows)]
            self._floor = self._held[0] if len(rows) == wanted else low
        return self._floor

    def take(self, floor: int) -> list[int]:
        cut = bisect_left(self._held, floor)
        taken, self._held = self._held[cut:], self._held[:cut]
        return taken
