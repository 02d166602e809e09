"""An IMAP account as a provider. Folders are labels, and the whole mailbox is indexed."""

import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NoReturn

from index.clock import DAY, MINUTE, Clock
from index.errors import Invalid, Refusal
from index.labels import Delta, Labels
from index.mail_index import MailIndex
from index.records import Label, Tier
from index.search.query import Query
from index.sort_key import time_of
from ingest.imap import changes
from ingest.imap.account import Account, Network
from ingest.imap.bodies import Reserve
from ingest.imap.client import Imap
from ingest.imap.drafts import ImapDrafts
from ingest.imap.idle import Listener
from ingest.imap.parsing import Parse
from ingest.imap.presets import server_name
from ingest.imap.sync import ImapSync
from ingest.provider import Arrivals, Capabilities, DraftRef, Gone, Progress, Rejected, Throttle

CLOCKS_DIFFER_BY = 10 * MINUTE
"""A cursor is a time, and after a failover it comes from another node's clock."""


class ImapProvider:
    """One account on an IMAP server. Its cursor is a time in milliseconds."""

    capabilities = Capabilities(syncs=True, sends=True)

    def __init__(
        self,
        index: MailIndex,
        account: Account,
        network: Network,
        reserve: Reserve,
        parse: Parse,
        clock: Clock,
        on_change: Callable[[], None],
        may_listen: Callable[[], bool],
    ) -> None:
        self.name = server_name(account.imap.host)
        self.lock = threading.RLock()
        self._index = index
        self._imap = Imap(account, network)
        self._sync = ImapSync(index, self._imap, reserve, parse, clock)
        self._changer = changes.LabelChanger(index, self._imap, self._sync)
        self._listener = Listener(account, network, on_change, may_listen)
        self.drafts = ImapDrafts(account, network, index, self._imap, self._sync, self.lock, clock)

    @property
    def polled_at(self) -> float | None:
        return self._sync.polled_at

    def progress(self) -> Progress:
        return self._sync.progress()

    def throttle(self) -> Throttle:
        return Throttle()

    def known_drafts(self) -> list[DraftRef]:
        return self.drafts.known()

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
        keys = self._index.mirror.arrivals(int(after) - CLOCKS_DIFFER_BY * 1000)
        cursor = max(after, progress.cursor, key=int) if progress.lacking > Tier.INBOX else after
        return Arrivals({id: time_of(key) for id, key in keys.items()}, cursor, progress.synced_at)

    def added_since(self, cursor: str) -> set[str]:
        """IMAP shows a delivery and a move alike, so only mail of the last day counts."""
        found = self._index.locations.found_since(int(cursor), int(Tier.NEW))
        return {one.id for one in found if one.version - one.received_ms < DAY * 1000}

    def changed_threads(self, after: str) -> set[int] | None:
        cursor = self._sync.state.cursor
        if cursor is None or not after.isdecimal() or len(after) > 24 or int(after) > cursor:
            return None
        return self._index.threads.changed_since(int(after))

    def displaced(self, add: Labels, labels: Labels) -> Labels:
        return changes.displaced(add, labels)

    def resync(self) -> None:
        with self.lock:
            self._sync.resync()

    def close(self) -> None:
        self._listener.stop()
        self._imap.close()

    def check(self) -> None:
        with self.lock:
            self._imap.folders(with_status=False)

    def catch_up(self) -> bool:
        with self.lock:
            is_current = self._sync.catch_up()
            if is_current:
                with suppress(Rejected):  # A second copy in Sent is no reason to stop syncing.
                    self.drafts.drop_second_copies()
            if self._imap.offers("IDLE"):
                self._listener.start()
            return is_current

    def sync_step(self, *, refetching: bool = False) -> float | None:
        with self.lock:
            return self._sync.step()

    def fetch(self, ids: Iterable[str]) -> None:
        if wanted := list(ids):
            with self.lock:
                for error in self._sync.fetcher.fetch(wanted).values():
                    if not isinstance(error, Gone):
                        raise error

    def download(self, message_id: str, size: int) -> bytes:
        with self.lock:
            return self._sync.download(message_id)

    def refresh_labels(self) -> None:
        with self.lock:
            self._sync.look_at(())

    def refresh_stale_drafts(self) -> None:
        """`catch_up` has listed them."""

    def label_id(self, name: str, *, create: bool) -> str | None:
        labels = self._index.labels.gmail
        found = next((one.id for one in labels if one.name.casefold() == name.casefold()), None)
        return found or (self.create_label(name).id if create else None)

    def create_label(self, name: str) -> Label:
        with self.lock:
            self._sync.look_at(())
            if not self._sync.scanner.folders.is_label_name(name):
                raise Invalid(f"Mail apps take “{name}” for a special folder. Choose another name.")
            try:
                folder = self._sync.make_folder(name)
            except Rejected as error:
                raise Invalid(str(error)) from None
            label_id = self._sync.scanner.folders.labels[folder]
            return next(label for label in self._index.labels.gmail if label.id == label_id)

    def change_labels(self, delta: Delta) -> None:
        if delta.ids:
            with self.lock:
                self._changer.change(delta)

    def search(self, query: Query, limit: int) -> NoReturn:
        raise Refusal(f"{self.name} is not searched, since all its mail is indexed.")

    def start_watch(self) -> NoReturn:
        raise Refusal(f"{self.name} needs no watch: Mailpane hears of its new mail by IMAP IDLE.")

    def stop_watch(self) -> None:
        """There is none to stop."""
