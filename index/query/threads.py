"""Threads: their messages, and where they stand. A thread is named by its `thread_key`."""

from collections import defaultdict
from collections.abc import Iterable

from index.labels import DRAFT, SCHEDULED, pack, unpack
from index.records import Card, Flag
from index.results import Latest, Member
from index.store.reader import Reader


class Threads:
    """Queries about whole threads."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader

    def cards(self, thread_id: str) -> list[Card]:
        """Oldest first."""
        with self._reader.open() as files:
            return files.bodies.thread(thread_id)

    def members(self, threads: Iterable[int]) -> defaultdict[int, list[Member]]:
        """Each thread's messages, oldest first."""
        sql = "SELECT thread, key, id, labels, flags FROM messages WHERE thread IN ? ORDER BY key"
        found = defaultdict(list)
        for thread, key, id, labels, flags in self._reader.cached_rows(sql, [list(threads)]):
            found[thread].append(Member(key, id, unpack(labels), flags))
        return found

    def triageable(self) -> dict[int, int]:
        """Each thread that is ranked, saved verdicts aside, with the key of its last message."""
        sql = "SELECT thread, shown FROM messages WHERE flags & ? > 0"
        return dict(self._reader.rows(sql, [Flag.HEAD]))

    def latest(self, threads: Iterable[int]) -> dict[int, Latest]:
        rows = self._reader.rows(
            """
            SELECT thread, max(key), max(history_id) FROM messages
            WHERE thread IN ? AND NOT contains(mirror, ?) AND NOT contains(mirror, ?)
            GROUP BY thread
            """,
            [list(threads), pack([DRAFT]), pack([SCHEDULED])],
        )
        return {thread: Latest(key, history_id) for thread, key, history_id in rows}

    def changed_since(self, history_id: int) -> set[int]:
        sql = "SELECT DISTINCT thread FROM messages WHERE history_id > ?"
        return {thread for (thread,) in self._reader.rows(sql, [history_id])}
