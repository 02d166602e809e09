"""The one way to read an inbox's files."""

import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from index.store.files import Files, IndexFiles

Result = TypeVar("Result")
Parameters = Sequence[Any] | dict[str, Any]

CACHED_ANSWERS = 64


class Reader:
    """Applies pending label changes before each read, and caches answers until the next write."""

    def __init__(self, files: IndexFiles, apply_pending: Callable[[], None]) -> None:
        self._files = files
        self._apply_pending = apply_pending
        self._answers: dict[Hashable, Any] = {}
        self._settled: dict[tuple[int, str], list[Any]] = {}
        self._settling = threading.Lock()
        self._writes = 0

    @contextmanager
    def open(self) -> Iterator[Files]:
        with self._files.opened() as files:
            self._apply_pending()
            yield files

    def rows(self, sql: str, parameters: Parameters = ()) -> list[Any]:
        with self.open() as files:
            return files.tables.query(sql, parameters)

    def cached_rows(self, sql: str, parameters: Parameters = ()) -> list[Any]:
        return self.cached((sql, repr(parameters)), lambda: self.rows(sql, parameters))

    def cached(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        """Agents and views repeat their questions. A cached answer opens no file."""
        self._apply_pending()
        answers = self._answers
        answer: Result | None = answers.get(key)
        if answer is None:
            answer = compute()
            if len(answers) >= CACHED_ANSWERS:
                answers.clear()
            answers[key] = answer
        return answer

    def settled_rows(self, sql: str, below: int) -> list[Any]:
        """For a query that reads only keys below `below`. Writes to newer mail leave its answer.

        Nearly all writes are to recent mail, so a list need not scan the rest again after each.
        """
        self._apply_pending()
        with self._settling:
            if (rows := self._settled.get((below, sql))) is not None:
                return rows
            writes = self._writes
        rows = self.rows(sql)
        with self._settling:
            if len(self._settled) >= CACHED_ANSWERS:
                self._settled.clear()
            if writes == self._writes:
                self._settled[below, sql] = rows
        return rows

    def invalidate(self, oldest_written: float = 0) -> None:
        with self._settling:
            self._writes += 1
            self._settled = {k: rows for k, rows in self._settled.items() if k[0] <= oldest_written}
        # A reader that began before the write puts its answer in the old dict, which nobody sees.
        self._answers = {}
