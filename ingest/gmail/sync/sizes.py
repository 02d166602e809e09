"""Choosing messages that are sure to fit in the day's download budget, before any is fetched."""

from collections.abc import Container, Mapping, Sequence

from cachetools import LRUCache

from ingest.gmail.client import Gmail
from ingest.gmail.downloads import MB
from ingest.provider import Gone, ProviderError, Rejected, RetryLater

LARGEST = 50 * MB
"""Gmail accepts no larger message."""
SMALL = 3 * 1024 * 1024

_ASK = "messages.get"


class Sizes:
    """Listings give no sizes, and asking for one costs quota.

    So a message is taken to be as large as it can be, until the budget is too low for that.
    """

    def __init__(self, gmail: Gmail) -> None:
        self._gmail = gmail
        self._known: LRUCache[str, int] = LRUCache(1000)

    def fitting(self, ids: Sequence[str], share: float, small: Container[str] = ()) -> list[str]:
        """At least one of `ids`, or it raises. Those in `small` are known to be at most `SMALL`."""
        budget = self._gmail.quota.downloads
        budget.require(0, share)
        at_most = {id: self._known.get(id, SMALL if id in small else LARGEST) for id in ids}
        if chosen := self._choose(at_most, share):
            return chosen
        self._ask([id for id in ids if id not in self._known])
        sizes = {id: self._known[id] for id in ids if id in self._known}
        budget.require(min(sizes.values()), share)
        return self._choose(sizes, share) or [min(sizes, key=sizes.__getitem__)]

    def _choose(self, sizes: Mapping[str, int], share: float) -> list[str]:
        budget, chosen = self._gmail.quota.downloads, []
        room = budget.room(share)
        for id, size in sizes.items():
            # A guess gets no allowance for being larger than the whole share.
            cost = budget.cost(size, share) if id in self._known else size * 4 / 3
            if cost <= room:
                room -= cost
                chosen.append(id)
        return chosen

    def _ask(self, ids: list[str]) -> None:
        ids = ids[: max(1, self._gmail.quota.affordable(_ASK, urgent=True) // 4)]
        for id, answer in self._gmail.fetch_labels(ids, urgent=True).items():
            if not isinstance(answer, ProviderError):
                self._known[id] = answer.size or LARGEST
            elif isinstance(answer, RetryLater) and answer.rate_limited:
                raise answer
            else:
                # Fetching one that is gone or refused brings no bytes, and records the failure.
                self._known[id] = 0 if isinstance(answer, Gone | Rejected) else LARGEST
