"""One inbox's sync, in bounded steps. It never sleeps: a step says when the next is due."""

import threading
from collections.abc import Collection, Iterable
from contextlib import suppress

from index.clock import Clock
from index.labels import DRAFT, SCHEDULED, SYSTEM, unpack
from index.mail_index import MailIndex
from index.records import Tier
from index.rows import Message
from index.transaction import Transaction
from ingest.gmail.client import MAX_FETCH, Gmail
from ingest.gmail.downloads import NEW_MAIL, READS
from ingest.gmail.records import HistoryPage
from ingest.gmail.sync import full_sync, history, label_list
from ingest.gmail.sync.backfill import Backfill
from ingest.gmail.sync.fetch import (
    FETCH,
    Fetcher,
    FetchResult,
    Reserve,
    new_mail,
    note_failures,
    store,
    store_result,
)
from ingest.gmail.sync.progress import progress_of
from ingest.gmail.sync.scheduled import ScheduledMail
from ingest.gmail.sync.sizes import Sizes
from ingest.gmail.sync.state import SyncState, drafts_of, save_drafts, save_state, state_of
from ingest.provider import (
    SAVE_TIME_EVERY,
    DownloadsSpent,
    DraftRef,
    Fetched,
    Gone,
    Rejected,
    RetryLater,
)
from ingest.write_lock import turn_to_write

FIRST_SCREEN = 100
"""Unread mail is fetched before anything else is listed, until the index holds this many."""


class GmailSync:
    """Keeps one index equal to its Gmail account."""

    def __init__(
        self, index: MailIndex, gmail: Gmail, reserve: Reserve, clock: Clock, backfill_days: int
    ) -> None:
        self.lock = threading.RLock()
        """Held from asking Gmail until the answer is stored, so answers are stored in order."""
        self.polled_at: float | None = None
        self._index = index
        self._gmail = gmail
        self._clock = clock
        self._backfill_days = backfill_days
        self._sizes = Sizes(gmail)
        self._fetcher = Fetcher(gmail, reserve)
        self._backfill = Backfill(index, gmail, self._sizes, self._fetcher)
        self._scheduled = ScheduledMail(index, gmail, clock)
        self._history_page: tuple[int, str] | None = None
        self._labels_stale = False
        self._unlisted_labels: set[str] = set()

    def step(self) -> float | None:
        """Do the most pressing piece of work. Returns the seconds until there is more, if any."""
        with self.lock:
            progress, now = progress_of(self._index), self._clock()
            state = progress.state
            can_fetch = progress.next_due is not None and progress.next_due <= now
            if not can_fetch:
                self._gmail.quota.downloads.backlog_waits_until = 0
            if state.cursor is None:
                self._begin_full_sync(now)
            elif can_fetch and self._fetch_pressing():
                pass
            elif state.listings:
                full_sync.list_page(self._index, self._gmail)
            elif state.settling:
                full_sync.settle(self._index)
                self._scheduled.after_full_sync()
                self.catch_up()
            elif self._scheduled.is_due:
                self._scheduled.refresh()
            elif self._labels_stale:
                self.refresh_labels()
            elif state.drafts_stale:
                self.refresh_drafts()
            elif state.backfill_days != self._backfill_days:
                full_sync.widen(self._index, self._backfill_days, now)
            elif not (can_fetch and self._fetch()):
                return None if progress.next_due is None else max(0, progress.next_due - now)
            return 0

    def catch_up(self) -> bool:
        """Apply all history up to now. False if that must wait for a full sync."""
        with self.lock:
            while True:
                state, began = state_of(self._index), self._clock()
                if state.cursor is None or state.settling:
                    return False
                paused, self._history_page = self._history_page, None
                token = paused[1] if paused and paused[0] == state.cursor else None
                try:
                    page = self._gmail.history(state.cursor, token, urgent=True)
                except RetryLater:
                    self._history_page = paused
                    raise
                except Gone:
                    # Gmail has discarded history this old, which can happen within hours.
                    # Jumping to the newest cursor would lose the changes in between.
                    self._begin_full_sync(began)
                    return False
                self._apply(page, state, began)
                if page.next_token:
                    self._history_page = (state.cursor, page.next_token)
                    continue
                self.polled_at = began
                self._scheduled.after_poll()
                return True

    def resync(self) -> None:
        with self.lock:
            full_sync.request(self._index)

    def refresh_labels(self) -> None:
        with self.lock:
            label_list.refresh(self._index, self._gmail, self._unlisted_labels)
            self._labels_stale = False

    def refresh_drafts(self) -> list[DraftRef]:
        with self.lock:
            page = self._gmail.list_drafts(urgent=True)
            drafts = list(page.drafts)
            while page.next_token:
                page = self._gmail.list_drafts(page.next_token, urgent=True)
                drafts += page.drafts
            with self._index.changing() as change:
                save_drafts(change, drafts)
                save_state(change, state_of(self._index), drafts_stale=False)
            return drafts

    def note_draft(self, draft_id: str, message: Fetched | None) -> None:
        """Show a draft as Gmail has just given or taken it; None if it is gone."""
        with self.lock, self._index.changing() as change:
            drafts = {draft.draft_id: draft for draft in drafts_of(self._index)}
            old = drafts.pop(draft_id, None)
            if old and (message is None or message.id != old.message_id):
                stale = change.held([old.message_id]).values()
                history.forget(change, [one for one in stale if DRAFT in unpack(one.mirror)])
            if message:
                store(change, [new_mail(message)])
                drafts[draft_id] = DraftRef(draft_id, message.id, message.thread_id)
            save_drafts(change, list(drafts.values()))

    def fetch_now(self, ids: Iterable[str]) -> None:
        """Fetch mail that a user is waiting for. What was fetched before a failure is kept."""
        wanted = list(ids)
        for start in range(0, len(wanted), MAX_FETCH):
            with self.lock:
                some = wanted[start : start + MAX_FETCH]
                self._fetch_all(self._lacking(some))

    def _lacking(self, ids: Collection[str]) -> list[str]:
        held = self._index.cards(ids)
        lacking = [id for id in ids if id not in held]
        chats = self._index.backlog.chats_among(lacking) if lacking else ()
        return [id for id in lacking if id not in chats]

    def _begin_full_sync(self, now: float) -> None:
        full_sync.begin(self._index, self._gmail, self._backfill_days, now)
        self._backfill.forget_large()

    def _fetch_all(self, ids: list[str]) -> None:
        quota = self._gmail.quota
        while ids:
            room = quota.affordable(FETCH, urgent=True)
            if not room:
                raise quota.refusal(quota.wait(FETCH, urgent=True))
            some = self._sizes.fitting(ids[:room], READS)
            result = self._fetcher.fetch(some, urgent=True)
            ids = [id for id in ids if id not in some]
            gone = [id for id, error in result.errors.items() if isinstance(error, Gone)]
            with self._index.changing() as change:
                self._notice(change, state_of(self._index), store_result(change, result))
                # Gmail can announce a message before it can be fetched. The backfill tries again.
                change.backlog.remove_unless_new(gone)
            for error in result.errors.values():
                if not isinstance(error, Gone):
                    raise error

    def _fetch_pressing(self) -> bool:
        """New mail and the first screen come before all else, unless they must wait for hours."""
        progress = progress_of(self._index)
        is_first_screen = progress.left(Tier.UNREAD) and self._index.size() < FIRST_SCREEN
        with suppress(DownloadsSpent):
            return bool(progress.left(Tier.NEW) or is_first_screen) and self._fetch()
        return False

    def _fetch(self) -> bool:
        now = self._clock()
        result, failures = self._backfill.fetch_next(now)
        if not failures:
            return False
        with self._index.changing() as change:
            touched = [*store_result(change, result), *change.held(result.held).values()]
            change.backlog.remove(result.held)
            self._notice(change, state_of(self._index), touched)
            note_failures(change, result.errors, failures, now)
        errors = [error for error in result.errors.values() if isinstance(error, RetryLater)]
        if errors and not result.mails:
            raise errors[0]
        return True

    def _apply(self, page: HistoryPage, state: SyncState, began: float) -> None:
        assert state.cursor is not None
        cursor = state.cursor if page.next_token else max(state.cursor, page.history_id)
        is_saved = cursor == state.cursor and abs(began - (state.synced_at or 0)) < SAVE_TIME_EVERY
        if is_saved and not page.changes:
            return
        result = self._fetch_arrivals(page)
        with turn_to_write(), self._index.changing() as change:
            touched = store_result(change, result) + history.apply(change, page)
            note_failures(change, result.errors, {}, began)
            state = self._notice(change, state, touched)
            save_state(change, state, cursor=cursor, synced_at=began)

    def _fetch_arrivals(self, page: HistoryPage) -> FetchResult:
        """New mail commits with its history, to show sooner. What fails goes to the backlog."""
        if ids := self._lacking(history.arrivals(page))[: self._backfill.room(urgent=True)]:
            with suppress(RetryLater, Rejected, Gone):
                return self._fetcher.fetch(self._sizes.fitting(ids, NEW_MAIL), urgent=True)
        return FetchResult()

    def _notice(self, change: Transaction, state: SyncState, touched: list[Message]) -> SyncState:
        """Note what must be listed again, if these suggest it: drafts, labels, scheduled mail."""
        self._scheduled.mark(touched)
        labels = set().union(*(unpack(message.mirror) for message in touched)) - {SCHEDULED}
        if labels - SYSTEM - self._unlisted_labels - self._index.labels.names().keys():
            self._labels_stale = True
        return save_state(change, state, drafts_stale=True) if DRAFT in labels else state
