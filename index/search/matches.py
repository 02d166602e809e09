"""Runs a query, from the newest mail back, one stretch of keys at a time.

For each stretch FTS5 lists the keys that have the words, and one DuckDB query tests all the rest.
Stretches start short, because most pages are filled by the first, and grow up to a fixed size.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from index.bodies import Bodies
from index.files import Files
from index.keys import key_at
from index.mail_index import MailIndex
from index.pages import HIT_COLUMNS, REMEMBERED_ROWS, Hit, hits_of
from index.search.plan import Plan, RowTest, WordTest, plan_of, replacing, word_tests
from index.search.query import Query

_GROWTH = 8
_FIRST_ROWS = 2048
"""DuckDB tests this many rows in about the time that it takes to plan a query."""
_MOST_KEYS = 65536
"""Held at once, over all of a query's word tests."""
_FEW_ROWS = 20_000
_FEW_TO_SEEK = 100


class Found(NamedTuple):
    hits: list[Hit]
    """Newest first."""
    total: int | None
    """Known when the search reached the oldest match."""


class _Stretch(NamedTuple):
    test: RowTest
    is_last: bool


def search(index: MailIndex, query: Query, count: int) -> Found:
    """The newest `count` messages that surely match."""

    def ask(files: Files) -> Found:
        hits: list[Hit] = []
        for (where, values), is_last in _stretches(files, index, query, count + count // 4 + 8):
            # One more than the page tells a full page from the end of the matches.
            wanted = count + 1 - len(hits)
            sql = f"SELECT {HIT_COLUMNS} FROM messages WHERE {where} ORDER BY key DESC LIMIT ?"
            hits += hits_of(files.tables.query(sql, [*values, wanted]))
            if len(hits) > count or (len(hits) == count and not is_last):
                return Found(hits[:count], None)
        return Found(hits, len(hits))

    if count <= REMEMBERED_ROWS:
        return index.remembered((query, index.labels, count), ask)
    with index.reading() as files:
        return ask(files)


def matching_threads(index: MailIndex, query: Query) -> set[int]:
    """The keys of all threads with a message that surely matches."""
    threads: set[int] = set()
    with index.reading() as files:
        for (where, values), _ in _stretches(files, index, query, 256):
            rows = files.tables.query(f"SELECT thread FROM messages WHERE {where}", values)
            threads.update(thread for (thread,) in rows)
    return threads


def _stretches(files: Files, index: MailIndex, query: Query, size: int) -> Iterator[_Stretch]:
    plan = plan_of(query, index.labels)
    start, end = query.period
    low, high = key_at(start), key_at(end) - 1 if end < math.inf else 2**63 - 1
    lists = {test.expression: _Keys(files.bodies, test.expression) for test in word_tests(plan)}
    needs_words = replacing(plan, lambda test: not test.wanted) is False
    most = max(_MOST_KEYS // max(len(lists), 1), 1)
    among = None
    done = 0
    while plan is not False and low <= high:
        if done == 1 and lists:
            # The words did not fill the page at once, so the other tests may be the rarer.
            among = _few_rows(files, replacing(plan, lambda _: True), low, high)
            if among == []:
                return
            if among:
                size //= _GROWTH  # Nearly every key found from here on is a match.
        floors = [keys.read(low, high, min(size, most), among) for keys in lists.values()]
        if not needs_words and not done:
            floors.append(_key_below(files.bodies, high, max(_FIRST_ROWS, size)))
        floor = max([low, *floors])
        found = {expression: keys.take(floor) for expression, keys in lists.items()}
        if test := _row_test(plan, found, floor, high):
            yield _Stretch(test, floor == low)
        high, size, done = floor - 1, min(size * _GROWTH, _MOST_KEYS), done + 1


def _row_test(plan: Plan, found: dict[str, list[int]], low: int, high: int) -> RowTest | None:
    def listed(test: WordTest) -> Plan:
        keys = found[test.expression]
        if not keys:
            return not test.wanted
        return RowTest("key IN ?" if test.wanted else "key NOT IN ?", (keys,))

    test = replacing(plan, listed)
    if isinstance(test, RowTest):
        return RowTest(f"key BETWEEN ? AND ? AND ({test.sql})", (low, high, *test.values))
    return RowTest("key BETWEEN ? AND ?", (low, high)) if test else None


def _few_rows(files: Files, plan: Plan, low: int, high: int) -> list[int] | None:
    """The keys that pass a plan without word tests, unless they are many."""
    test = _row_test(plan, {}, low, high)
    if test is None:
        return []
    rows = files.tables.query(
        f"SELECT key FROM messages WHERE {test.sql} LIMIT ?", [*test.values, _FEW_ROWS + 1]
    )
    return [key for (key,) in rows] if len(rows) <= _FEW_ROWS else None


def _key_below(bodies: Bodies, high: int, distance: int) -> int:
    sql = "SELECT key FROM cards WHERE key <= ? ORDER BY key DESC LIMIT 1 OFFSET ?"
    rows = bodies.query(sql, [high, distance])
    return int(rows[0][0]) if rows else 0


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
