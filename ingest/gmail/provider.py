"""Gmail as a provider: the protocol's operations in terms of the API client and the sync."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import islice

from index.clock import Clock
from index.errors import Refusal
from index.labels import SENT, Delta, Labels, pack, unpack
from index.mail_index import MailIndex
from index.records import Alias, Label, Origin, Tier
from index.search.query import Query
from index.sort_key import time_of
from ingest.gmail.client import MAX_FETCH, MAX_MODIFY, Gmail
from ingest.gmail.downloads import READS
from ingest.gmail.quota import RESERVE
from ingest.gmail.sync.fetch import FETCH, Reserve
from ingest.gmail.sync.progress import progress_of
from ingest.gmail.sync.state import drafts_of, state_of
from ingest.gmail.sync.steps import GmailSync
from ingest.provider import (
    Arrivals,
    Capabilities,
    DraftRef,
    Fetched,
    Gone,
    Matches,
    Progress,
    ProviderError,
    Rejected,
    RetryLater,
    Sent,
    Throttle,
    Watch,
)

RECENT_SENDS = 100


class GmailProvider:
    """One linked Gmail account. Its cursor is a history id."""

    name = "Gmail"

    def __init__(
        self,
        index: MailIndex,
        client: Gmail,
        reserve: Reserve,
        clock: Clock,
        backfill_days: int,
        topic: str | None,
    ) -> None:
        self.capabilities = Capabilities(
            syncs=True,
            searches=True,
            sends=True,
            pushes=bool(topic),
            snoozes=True,
            send_consumes_draft=True,
        )
        self.client = client
        self._sync = GmailSync(index, client, reserve, clock, backfill_days)
        self.lock = self._sync.lock
        self.drafts = GmailDrafts(client, self._sync)
        self._index = index
        self._topic = topic

    @property
    def polled_at(self) -> float | None:
        return self._sync.polled_at

    def progress(self) -> Progress:
        progress = progress_of(self._index)
        state = progress.state
        return Progress(
            progress.lacking,
            progress.waiting,
            progress.stuck,
            progress.is_listing,
            state.window_start,
            state.synced_at,
            None if state.cursor is None else str(state.cursor),
        )

    def throttle(self) -> Throttle:
        quota = self.client.quota
        return Throttle(
            quota.pause_left(),
            quota.is_long_paused(),
            quota.downloads.backlog_waits_until,
            (1 - RESERVE) * quota.units_per_minute / max(1, quota.price(FETCH)),
            quota.used(),
            quota.units_per_minute,
        )

    def known_drafts(self) -> list[DraftRef]:
        return drafts_of(self._index)

    def unfetched(self, ids: Iterable[str]) -> dict[str, int]:
        index, lacking = self._index, set(ids)
        lacking -= index.cards(lacking).keys()
        if not lacking:
            return {}
        was_listing = self.progress().is_listing
        listed = index.backlog.tiers(lacking)
        if not (was_listing or self.progress().is_listing):
            # A message that was fetched a moment ago has left the backlog, but it is not gone.
            lacking = listed.keys() | index.cards(lacking).keys()
        return {id: listed.get(id, Tier.INBOX) for id in lacking}

    def arrivals(self, after: str | None) -> Arrivals | None:
        # Progress is read first, because what the index lacked then may arrive during the query.
        progress = self.progress()
        if progress.cursor is None:
            return None
        if after is None:
            return Arrivals({}, progress.cursor, progress.synced_at)
        ids = {id: time_of(key) for id, key in self._index.mirror.arrivals(int(after)).items()}
        cursor = max(after, progress.cursor, key=int) if progress.lacking > Tier.INBOX else after
        return Arrivals(ids, cursor, progress.synced_at)

    def changed_threads(self, after: str) -> set[int] | None:
        cursor = state_of(self._index).cursor
        if cursor is None or not after.isdecimal() or len(after) > 24 or int(after) > cursor:
            return None
        return self._index.threads.changed_since(int(after))

    def displaced(self, add: Labels, labels: Labels) -> Labels:
        return frozenset()

    def close(self) -> None:
        """Its connections belong to the threads that make the calls."""

    def resync(self) -> None:
        self._sync.resync()

    def check(self) -> None:
        self.client.profile(urgent=True)

    def catch_up(self) -> bool:
        return self._sync.catch_up()

    def sync_step(self, *, refetching: bool = False) -> float | None:
        self.client.quota.is_rationed = refetching and self.progress().lacking > Tier.CONTEXT
        return self._sync.step()

    def added_since(self, cursor: str) -> set[str]:
        added: set[str] = set()
        token = None
        with suppress(Gone):
            while True:
                page = self.client.history(int(cursor), token, urgent=True)
                added.update(one.message_id for one in page.changes if one.kind == "added")
                if not (token := page.next_token):
                    break
        return added

    def fetch(self, ids: Iterable[str]) -> None:
        self._sync.fetch_now(ids)

    def download(self, message_id: str, size: int) -> bytes:
        self.client.quota.downloads.require(size, READS)
        answer = self.client.fetch([message_id], urgent=True)[message_id]
        if isinstance(answer, ProviderError):
            raise answer
        return answer.raw

    def search(self, query: Query, limit: int) -> Matches:
        matches = self.client.all_messages(
            query.for_gmail(),
            include_spam_trash=query.includes_spam_trash,
            page_size=min(500, limit + 1),
        )
        found = dict(islice(matches, limit))
        return Matches(list(found), list(found.values()), next(matches, None) is not None)

    def refresh_labels(self) -> None:
        self._sync.refresh_labels()

    def refresh_stale_drafts(self) -> None:
        if self.progress().is_listing or state_of(self._index).drafts_stale:
            self.drafts.refresh()

    def label_id(self, name: str, *, create: bool) -> str | None:
        label = self._ensure_label(name, hidden=True) if create else self._label(name)
        return label.id if label else None

    def create_label(self, name: str) -> Label:
        return self._ensure_label(name, hidden=False)

    def _label(self, name: str) -> Label | None:
        labels = self._index.labels.gmail
        return next((one for one in labels if one.name.casefold() == name.casefold()), None)

    def _ensure_label(self, name: str, *, hidden: bool) -> Label:
        if label := self._label(name):
            return label
        with self.lock:
            try:
                label = self.client.create_label(name, hidden=hidden, urgent=True)
                self._index.save_labels(gmail=(*self._index.labels.gmail, label))
            except Rejected:
                self.refresh_labels()  # It may exist already.
                if not (label := self._label(name)):
                    raise
        return label

    def change_labels(self, delta: Delta) -> None:
        """Imported messages that Gmail does not have are changed in the index alone."""
        held = self._index.mirror.by_id(delta.ids).values()
        local = {message.id for message in held if message.origin == Origin.IMPORT}
        remote = [id for id in delta.ids if id not in local]
        for start in range(0, len(remote), MAX_MODIFY):
            some = remote[start : start + MAX_MODIFY]
            self.client.modify(some, delta.add, delta.remove, urgent=True)
        if local:
            with self._index.changing() as change:
                for message in change.held(local).values():
                    message.mirror = pack(delta.applied_to(unpack(message.mirror)))

    def start_watch(self) -> Watch:
        if not self._topic:
            raise Refusal(
                "This server has no Pub/Sub topic (MAILPANE_PUBSUB_TOPIC), so it polls for new "
                "mail."
            )
        return self.client.watch(self._topic, urgent=True)

    def stop_watch(self) -> None:
        self.client.stop_watch(urgent=True)


class GmailDrafts:
    """Drafts and sending for one Gmail account."""

    def __init__(self, client: Gmail, sync: GmailSync) -> None:
        self._client = client
        self._sync = sync

    def senders(self) -> list[Alias]:
        return self._client.aliases(urgent=True)

    def refresh(self) -> list[DraftRef]:
        return self._sync.refresh_drafts()

    def get(self, draft_id: str, *, raw: bool = True) -> Fetched:
        return self._client.get_draft(draft_id, raw, urgent=True)

    def store(self, draft_id: str, message: Fetched | None) -> None:
        self._sync.note_draft(draft_id, message)

    def create(self, raw: bytes, thread_id: str | None) -> DraftRef:
        return self._client.create_draft(raw, thread_id, urgent=True)

    def update(self, draft_id: str, raw: bytes, thread_id: str | None) -> DraftRef:
        return self._client.update_draft(draft_id, raw, thread_id, urgent=True)

    def drop_replaced(self, message_id: str) -> None:
        """Gmail replaces a draft in one step."""

    def delete(self, draft_id: str) -> None:
        self._client.delete_draft(draft_id, urgent=True)

    def server_id(self, draft_id: str) -> str:
        return self._client.gmail_id(draft_id)

    def redirect(self, draft_id: str, server_id: str) -> None:
        self._client.replaced_drafts = self._client.replaced_drafts | {draft_id: server_id}
        self.store(server_id, None)  # A sync may have listed the new draft under its own id.

    def delete_replaced(self, server_id: str) -> None:
        self._client.delete_draft_by_gmail_id(server_id, urgent=True)

    def send(self, draft_id: str, raw: bytes | None, thread_id: str | None) -> Sent:
        return self._client.send_draft(draft_id, raw, thread_id, urgent=True)

    def file_sent(self, draft_message_id: str, copy: bytes) -> None:
        """Gmail does this as it sends."""

    def fetch_sent_in(self, thread_id: str) -> None:
        recent = self._client.list_messages([SENT], limit=RECENT_SENDS, urgent=True)
        self._sync.fetch_now(id for id, thread in recent.messages if thread == thread_id)

    def sent_since(self, seconds: float, excluding: Collection[str | None]) -> list[bytes]:
        query = f"after:{int(seconds)}"
        listing = self._client.list_messages([SENT], query, limit=MAX_FETCH, urgent=True)
        ids = [id for id, _ in listing.messages if id not in excluding]
        answers = self._client.fetch(ids, urgent=True).values()
        for answer in answers:
            if isinstance(answer, RetryLater):
                raise answer
        return [answer.raw for answer in answers if isinstance(answer, Fetched)]
