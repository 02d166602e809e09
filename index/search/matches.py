"""Runs a query, from the newest mail back, one stretch of keys at a time.

For each stretch FTS5 lists the keys that have the words, and the rows are tested for all the rest.
Stretches start short, because most pages are filled by the first, and grow up to a fixed size.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import msgspec
import numpy as np

from index.mail_index import MailIndex
from index.query.lists import Hit
from index.query.message_rows import Keys, MessageRows, is_among
from index.search.plan import Plan, RowTest, WordTest, plan_of, replacing, word_tests
from index.search.query import Query
from index.sort_key import key_at
from index.store.bodies import Bodies

_GROWTH = 8
_FIRST_ROWS = 2048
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
    keys: Keys
    """Those that match, newest first."""
    is_last: bool


def search(index: MailIndex, query: Query, count: int) -> Found:
    """The newest `count` messages that surely match."""
    rows, keys = index.message_rows(), list[int]()
    is_all = True
    with index.folder.opened() as files:
        for found, is_last in _stretches(files.bodies, rows, index, query, count + count // 4 + 8):
            # One more than the page tells a full page from the end of the matches.
            keys += found[: count + 1 - len(keys)].tolist()
            if len(keys) > count or (len(keys) == count and not is_last):
                is_all = False
                break
    return Found(list(map(Hit._make, rows.at(keys[:count]))), len(keys) if is_all else None)


def matching_threads(index: MailIndex, query: Query) -> set[int]:
    """The keys of all threads with a message that surely matches."""
    rows, threads = index.message_rows(), set[int]()
    with index.folder.opened() as files:
        for found, _ in _stretches(files.bodies, rows, index, query, 256):
            threads |= rows.threads_of(found)
    return threads


def _stretches(
    bodies: Bodies, rows: MessageRows, index: MailIndex, query: Query, size: int
) -> Iterator[_Stretch]:
    plan = plan_of(query, index.labels)
    start, end = query.period
    low, high = key_at(start), key_at(end) - 1 if end < math.inf else 2**63 - 1
    lists = {test.expression: _Keys(bodies, test.expression) for test in word_tests(plan)}
    needs_words = replacing(plan, lambda test: not test.wanted) is False
    most = max(_MOST_KEYS // max(len(lists), 1), 1)
    among = None
    done = 0
    while plan is not False and low <= high:
        if done == 1 and lists:
            # The words did not fill the page at once, so the other tests may be the rarer.
            others = _passing(rows, replacing(plan, lambda _: True), low, high)
            if not len(others):
                return
            if len(others) <= _FEW_ROWS:
                among = others.tolist()
                size //= _GROWTH  # Nearly every key found from here on is a match.
        floors = [keys.read(low, high, min(size, most), among) for keys in lists.values()]
        if not needs_words and not done:
            floors.append(_key_below(bodies, high, max(_FIRST_ROWS, size)))
        floor = max([low, *floors])
        found = {expression: keys.take(floor) for expression, keys in lists.items()}
        with_words = np.array(sorted(set().union(*found.values())), np.int64)
        test = replacing(plan, partial(_listed, found))
        matches = _passing(rows, test, floor, high, with_words if needs_words else None)
        yield _Stretch(matches, floor == low)
        high, size, done = floor - 1, min(size * _GROWTH, _MOST_KEYS), done + 1


def _listed(found: dict[str, list[int]], test: WordTest) -> Plan:
    if not found[test.expression]:
        return not test.wanted
    keys = np.array(found[test.expression], np.int64)
    return RowTest(lambda rows, _: is_among(rows.key, keys) == test.wanted)


def _passing(rows: MessageRows, plan: Plan, low: int, high: int, among: Keys | None = None) -> Keys:
    """For a plan without word tests."""
    if isinstance(plan, RowTest):
        return rows.passing(plan.passes, low, high, among)
    return rows.passing(lambda some, _: np.full(len(some.key), plan), low, high, among)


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
