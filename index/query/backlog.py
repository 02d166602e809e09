"""Reading the backlog: the messages that the provider has and that are not fetched yet."""

from collections.abc import Callable, Iterable

from index.records import Tier
from index.results import TierCount
from index.sort_key import thread_key
from index.store.reader import Reader


class BacklogQueries:
    """What is left to fetch."""

    def __init__(self, reader: Reader, counts: Callable[[], list[TierCount]]) -> None:
        self._reader = reader
        self._counts = counts

    def counts(self) -> list[TierCount]:
        """One entry for each tier that has any message."""
        with self._reader.open():
            return self._counts()

    def due(self, now: float, limit: int) -> list[tuple[str, int, int]]:
        """The next messages to fetch, each as its id, its tier and its failures so far."""
        return self._reader.rows(
            "SELECT id, tier, failures FROM backlog WHERE tier < ? AND due <= ? "
            "ORDER BY tier, position LIMIT ?",
            [int(Tier.BEYOND), now, limit],
        )

    def tiers(self, ids: Iterable[str]) -> dict[str, int]:
        """The tier of each of these that is in the backlog."""
        if not self.counts():
            return {}
        return dict(self._reader.rows("SELECT id, tier FROM backlog WHERE id IN ?", [list(ids)]))

    def chats_among(self, ids: Iterable[str]) -> set[str]:
        if not any(count.tier == Tier.NOT_MAIL for count in self.counts()):
            return set()
        return {id for id, tier in self.tiers(ids).items() if tier == Tier.NOT_MAIL}

    def of_thread(self, thread_id: str) -> list[str]:
        """The ids of a thread's unfetched mail."""
        if not self.counts():
            return []
        sql = "SELECT id FROM backlog WHERE thread = ? AND tier != ? ORDER BY position"
        return [id for (id,) in self._reader.rows(sql, [thread_key(thread_id), int(Tier.NOT_MAIL)])]
