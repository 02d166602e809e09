"""The provider of an imported inbox. There is no server, so the index holds the only copy."""

import threading
from collections.abc import Callable, Iterable
from typing import NoReturn

from index.errors import Refusal
from index.labels import Delta, Labels, pack, unpack
from index.mail_index import MailIndex
from index.records import Label
from index.state.inboxes import Inbox
from ingest.provider import Capabilities, DraftRef, Drafts, Progress, Throttle


class ArchiveProvider:
    """Has nothing to sync, changes labels in the index, and refuses what needs an account."""

    name = "The import"
    capabilities = Capabilities()
    polled_at = None

    def __init__(self, index: MailIndex, inbox: Callable[[], Inbox]) -> None:
        self.lock = threading.RLock()
        self._index = index
        self._inbox = inbox

    @property
    def drafts(self) -> Drafts:
        self._refuse()

    def progress(self) -> Progress:
        return Progress(synced_at=self._inbox().created_at)

    def throttle(self) -> Throttle:
        return Throttle()

    def known_drafts(self) -> list[DraftRef]:
        return []

    def unfetched(self, ids: Iterable[str]) -> dict[str, int]:
        return {}

    def displaced(self, add: Labels, labels: Labels) -> Labels:
        return frozenset()

    def catch_up(self) -> bool:
        return True

    def label_id(self, name: str, *, create: bool) -> str | None:
        return self.create_label(name).id if create else self._index.labels.find(name)

    def create_label(self, name: str) -> Label:
        with self.lock:
            labels = self._index.labels
            if id := labels.find(name):
                return Label(id, labels.names().get(id, id), "user")
            self._index.save_labels(local=(*labels.local, made := Label(name, name, "user")))
            return made

    def change_labels(self, delta: Delta) -> None:
        with self._index.changing() as change:
            for message in change.held(delta.ids).values():
                message.mirror = pack(delta.applied_to(unpack(message.mirror)))

    def _nothing(self, *_arguments: object, **_options: object) -> None:
        return None

    def _refuse(self, *_arguments: object, **_options: object) -> NoReturn:
        raise Refusal(f"{self._inbox().name} is an import, with no Gmail account behind it.")

    arrivals = changed_threads = resync = sync_step = fetch = _nothing
    refresh_labels = refresh_stale_drafts = close = _nothing
    check = added_since = download = search = start_watch = stop_watch = _refuse
