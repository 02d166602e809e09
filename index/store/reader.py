"""The one way to read an inbox's files."""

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

    def invalidate(self) -> None:
        # A reader that began before the write puts its answer in the old dict, which nobody sees.
        self._answers = {}
