"""Working through the backlog, most wanted first, inside the quota and the download budget."""

from contextlib import suppress
from itertools import takewhile

from index.mail_index import MailIndex
from index.records import Tier
from ingest.gmail.client import MAX_FETCH, Gmail
from ingest.gmail.downloads import BACKFILL, NEW_MAIL
from ingest.gmail.sync.fetch import FETCH, Fetcher, FetchResult
from ingest.gmail.sync.sizes import SMALL, Sizes
from ingest.provider import DownloadsSpent, Gone, Rejected, RetryLater

LARGE = f"larger:{SMALL}"

HEADROOM = 0.05
"""The share of the quota that even a flood of new mail leaves for the user's own actions."""


class Backfill:
    """Chooses and fetches the backlog's next batch."""

    def __init__(self, index: MailIndex, gmail: Gmail, sizes: Sizes, fetcher: Fetcher) -> None:
        self._index = index
        self._gmail = gmail
        self._sizes = sizes
        self._fetcher = fetcher
        self._batch = MAX_FETCH
        self._large: set[str] | None = None
        self._knows_all_large = False

    def forget_large(self) -> None:
        """A full sync can bring mail that came after the large messages were listed."""
        self._large, self._knows_all_large = None, False

    def room(self, *, urgent: bool) -> int:
        """How many messages may be fetched now."""
        quota = self._gmail.quota
        spare = int(HEADROOM * quota.most_units_per_minute) // max(1, quota.price(FETCH))
        return max(0, min(self._batch, quota.affordable(FETCH, urgent=urgent) - spare * urgent))

    def fetch_next(self, now: float) -> tuple[FetchResult, dict[str, int]]:
        """Fetch the next batch that is due. Also gives each message's earlier failures."""
        rows = self._index.backlog.due(now, self._batch)
        if not rows:
            return FetchResult(), {}
        failures = {id: count for id, _, count in rows}
        if held := self._index.cards(failures):
            return FetchResult(held=list(held)), failures
        urgent = rows[0][1] == Tier.NEW
        rows = list(takewhile(lambda row: (row[1] == Tier.NEW) == urgent, rows))
        room = self.room(urgent=urgent)
        if not room:
            raise self._gmail.quota.refusal(max(1, self._gmail.quota.wait(FETCH, urgent=urgent)))
        ids = [row[0] for row in rows[:room]]
        if len(ids) > 2 and not urgent:
            self._fetcher.expect_large(self._large_ids().intersection(ids))
        budget = self._gmail.quota.downloads
        try:
            ids = self._fitting(ids, urgent)
        except DownloadsSpent as spent:
            budget.backlog_waits_until = now + spent.seconds
            raise
        budget.backlog_waits_until = 0
        return self._fetch(ids, urgent), failures

    def _fitting(self, ids: list[str], urgent: bool) -> list[str]:
        if urgent:
            return self._sizes.fitting(ids, NEW_MAIL)
        small = set(ids) - (self._large or set()) if self._knows_all_large else ()
        return self._sizes.fitting(ids, BACKFILL, small)

    def _fetch(self, ids: list[str], urgent: bool) -> FetchResult:
        try:
            result = self._fetcher.fetch(ids, urgent=urgent)
        except RetryLater as error:
            if error.maybe_done:
                # One message can break every batch that it is in. Smaller ones single it out.
                self._batch = max(1, len(ids) // 2)
                if len(ids) == 1:
                    return FetchResult(errors={ids[0]: error})
            raise
        self._batch = min(MAX_FETCH, self._batch * 2)
        return result

    def _large_ids(self) -> set[str]:
        if self._large is None:
            large: set[str] = set()
            token = None
            with suppress(Gone, Rejected):
                for _ in range(20):
                    page = self._gmail.list_messages(query=LARGE, page_token=token, urgent=True)
                    large.update(id for id, _ in page.messages)
                    if not (token := page.next_token):
                        self._knows_all_large = True
                        break
            self._large = large
        return self._large
