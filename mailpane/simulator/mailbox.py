"""One person's mail. Its methods are what that person, or a sender, does outside the API."""

import threading
from bisect import bisect_left, insort
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from email.message import Message
from itertools import count
from typing import Protocol

from index.clock import Clock
from index.records import Label
from mailpane.simulator import mime, outgoing
from mailpane.simulator.errors import GmailError
from mailpane.simulator.history import History
from mailpane.simulator.message import Position, Raw, StoredMessage
from mailpane.simulator.quota import Quota

FOLDERS = ("TRASH", "SPAM", "INBOX")
"""A message is in at most one of these."""
READ_ONLY_LABELS = ("SENT", "DRAFT", "CHAT")
SYSTEM_LABELS = (
    *FOLDERS,
    *READ_ONLY_LABELS,
    "UNREAD",
    "STARRED",
    "IMPORTANT",
    *(f"CATEGORY_{name}" for name in ("PERSONAL", "SOCIAL", "PROMOTIONS", "UPDATES", "FORUMS")),
)
_EVERYTHING = ""


class Mail(Protocol):
    """What `Mailbox.load` takes. A `size` attribute, if there is one, saves making the bytes."""

    @property
    def id(self) -> str: ...
    @property
    def thread_id(self) -> str: ...
    @property
    def received_ms(self) -> int: ...
    @property
    def labels(self) -> Iterable[str]: ...
    @property
    def raw(self) -> Raw: ...


class Mailbox:
    def __init__(
        self,
        address: str,
        name: str,
        aliases: Iterable[str],
        units_per_minute: int | None,
        clock: Clock,
        notify: Callable[[str, int], None],
    ) -> None:
        self.address = address
        self.name = name
        self.aliases = list(aliases)
        self.pending_aliases: list[str] = []
        self.send_as: dict[str, dict[str, object]] = {}
        """Settings that differ from the defaults, such as `signature`, by address."""
        self.units_per_minute = units_per_minute
        self.clock = clock

        self.units = 0
        self.calls: Counter[str] = Counter()
        """Calls by method, the refused ones included."""
        self.fetched: Counter[str] = Counter()
        """How often each message was fetched as full or raw."""
        self.throttled = 0
        """Calls refused for want of quota."""
        self.sent: list[bytes] = []
        """Each message that left, as the sender's copy has it, so with Bcc."""
        self.replace_message_id = False
        """Whether sending gives a message a new Message-ID."""
        self.sent_drafts_resolve = True
        """Whether the id of a sent draft goes on naming the sent message."""
        self.rewrites_drafts = False
        """Whether the plain part and the HTML of a draft are rewritten when the API stores it."""
        self.refuses_reply_updates = False
        """Whether drafts.update answers "Message not a draft" for a reply."""

        self.messages: dict[str, StoredMessage] = {}
        self.label_names = {label: label for label in SYSTEM_LABELS}
        self.history = History(clock)
        self.watch_topic = ""
        self.watch_expires = 0.0

        self._quota = Quota(clock)
        self._notify = notify
        self._lock = threading.RLock()
        self._depth = 0
        self._serial = count(1)
        self._label_serial = count(1)
        self._draft_serial = count(1)
        self._draft_ids: dict[str, str] = {}
        self._sent_drafts: dict[str, str] = {}
        self._threads: dict[str, list[StoredMessage]] = {}
        self._positions: defaultdict[str, list[Position]] = defaultdict(list)
        self._label_sets: dict[frozenset[str], frozenset[str]] = {}
        self._by_rfc_id: dict[str, str] = {}
        self._rfc_id_unread: list[str] = []

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Makes one step of what is done inside, with one notification after the lock is free."""
        with self._lock:
            before = self.history.id
            self._depth += 1
            try:
                yield
            finally:
                self._depth -= 1
            now = self.history.id
            announce = self._depth == 0 and now != before and self.watching
        if announce:
            self._notify(self.address, now)

    @property
    def history_id(self) -> int:
        return self.history.id

    @property
    def watching(self) -> bool:
        return self.clock() < self.watch_expires

    def labels(self, id: str) -> set[str]:
        return set(self.message(id).labels)

    def raw(self, id: str) -> bytes:
        return self.message(id).raw()

    def state(self) -> dict[str, tuple[str, frozenset[str]]]:
        with self._lock:
            return {id: (m.thread_id, m.labels) for id, m in self.messages.items()}

    def message(self, id: str) -> StoredMessage:
        if message := self.messages.get(id):
            return message
        raise GmailError(404)

    def thread(self, id: str) -> list[StoredMessage]:
        """Oldest first."""
        if thread := self._threads.get(id):
            return thread
        raise GmailError(404)

    @property
    def thread_count(self) -> int:
        return len(self._threads)

    def newest_first(
        self, labels: Collection[str] = (), before: Position | None = None
    ) -> Iterator[StoredMessage]:
        """Messages with all these labels. Hold the lock while reading."""
        positions = min((self._positions[label] for label in labels or [_EVERYTHING]), key=len)
        wanted = frozenset(labels)
        for index in reversed(range(bisect_left(positions, before) if before else len(positions))):
            message = self.messages[positions[index][1]]
            if wanted <= message.labels:
                yield message

    def charge(self, units: int) -> None:
        with self._lock:
            try:
                self._quota.charge(units, self.units_per_minute)
            except GmailError:
                self.throttled += 1
                raise
            self.units += units

    def deliver(
        self,
        raw: Raw,
        labels: Iterable[str] = ("INBOX", "UNREAD"),
        thread_id: str | None = None,
        received_ms: int | None = None,
        id: str | None = None,
        size: int | None = None,
    ) -> str:
        """Adds a message and returns its id. Without `thread_id`, its headers choose a thread."""
        with self.locked():
            if received_ms is None:
                received_ms = int(self.clock() * 1000)
            id = id or f"{(received_ms << 20) + next(self._serial):016x}"
            if thread_id is None:
                headers = mime.parse_headers(raw() if callable(raw) else raw)
                thread_id = self._thread_answered_by(headers)
            thread_id = thread_id or id
            earlier = self._threads.get(thread_id, [])[-1:]
            message = self._store(id, thread_id, received_ms, labels, raw, size)
            for label in (_EVERYTHING, *message.labels):
                insort(self._positions[label], message.position)
            for sibling in earlier:
                # Gmail's history also has records that name a message and no change.
                self.history.record("", sibling)
            self.history.record("messageAdded", message)
            return id

    def load(self, mail: Iterable[Mail], labels: Iterable[Label] = ()) -> None:
        """Adds mail that was always there: no history, no push."""
        with self._lock:
            self.label_names.update({label.id: label.name for label in labels})
            try:
                for one in mail:
                    size = getattr(one, "size", None)
                    message = self._store(
                        one.id, one.thread_id, one.received_ms, one.labels, one.raw, size
                    )
                    for label in (_EVERYTHING, *message.labels):
                        self._positions[label].append(message.position)
            finally:
                for positions in self._positions.values():
                    positions.sort()

    def modify(self, id: str, add: Iterable[str] = (), remove: Iterable[str] = ()) -> None:
        with self.locked():
            message = self.message(id)
            adding, removing = set(add), set(remove)
            if folder := next((folder for folder in FOLDERS if folder in adding), None):
                displaced = set(FOLDERS) - {folder}
                adding -= displaced
                removing |= displaced
            added = frozenset(adding - message.labels)
            removed = message.labels & (removing - adding)
            self._relabel(message, (message.labels | added) - removed)
            if added:
                self.history.record("labelAdded", message, added)
            if removed:
                self.history.record("labelRemoved", message, removed)

    def delete(self, id: str) -> None:
        """Deletes for good."""
        with self.locked():
            message = self.message(id)
            self.history.record("messageDeleted", message)
            self._unlist(message, (_EVERYTHING, *message.labels))
            del self.messages[id]
            self._draft_ids.pop(id, None)
            self._threads[message.thread_id].remove(message)
            if not self._threads[message.thread_id]:
                del self._threads[message.thread_id]

    @property
    def drafts(self) -> dict[str, str]:
        """Each draft's id, and the id of the message that it holds now."""
        with self._lock:
            return {draft_id: id for id, draft_id in self._draft_ids.items()}

    def draft(self, id: str) -> StoredMessage:
        return self.message(self.drafts.get(id, ""))

    def named_by_draft_id(self, id: str) -> StoredMessage:
        """What the API finds under a draft's id, which may be the message that it was sent as."""
        if self.sent_drafts_resolve and id in self._sent_drafts:
            return self.message(self._sent_drafts[id])
        return self.draft(id)

    def save_draft(
        self, raw: bytes, draft_id: str | None = None, thread_id: str | None = None
    ) -> str:
        """Each save adds a message and deletes the one before.

        Without `thread_id`, a draft keeps its thread and a new one is threaded by its headers.
        An empty `thread_id` starts a thread.
        """
        with self.locked():
            old = self.draft(draft_id) if draft_id else None
            if old and thread_id is None:
                thread_id = old.thread_id
            id = self.deliver(raw, ["DRAFT"], thread_id)
            if old:
                self._draft_ids[id] = self._draft_ids[old.id]
                self.delete(old.id)
            return self._draft_ids[id]

    def discard_draft(self, id: str) -> None:
        with self.locked():
            self.delete(self.draft(id).id)

    def send_draft(self, id: str) -> str:
        """Returns the id of the sent message, which is new."""
        with self.locked():
            draft = self.draft(id)
            sent_id = self.send(draft.raw(), draft.thread_id)
            self.delete(draft.id)
            self._sent_drafts[id] = sent_id
            return sent_id

    def send(self, raw: bytes, thread_id: str | None = None) -> str:
        with self.locked():
            own = [self.address, *self.aliases]
            to_self = outgoing.recipients(mime.parse_headers(raw)) & set(map(str.lower, own))
            raw = outgoing.stamp(raw, self.name, own, self.clock(), self.replace_message_id)
            self.sent.append(raw)
            return self.deliver(
                raw, ["SENT", "INBOX", "UNREAD"] if to_self else ["SENT"], thread_id
            )

    def create_label(self, name: str) -> str:
        with self.locked():
            ids = (f"Label_{number}" for number in self._label_serial)
            id = next(id for id in ids if id not in self.label_names)
            self._name_label(id, name)
            return id

    def rename_label(self, id: str, name: str) -> None:
        with self.locked():
            self._check_user_label(id)
            self._name_label(id, name)

    def delete_label(self, id: str) -> None:
        """Strips the label from every message. History has no record of that."""
        with self.locked():
            self._check_user_label(id)
            for message in list(self.newest_first([id])):
                self._relabel(message, message.labels - {id})
            del self.label_names[id]
            self.history.advance()

    def expire_history(self) -> None:
        """Every cursor given out so far now gets a 404."""
        with self._lock:
            self.history.expire()

    def _check_user_label(self, id: str) -> None:
        if id not in self.label_names:
            raise GmailError(404)
        if id in SYSTEM_LABELS:
            raise GmailError(400, "System labels cannot be changed")

    def _name_label(self, id: str, name: str) -> None:
        if not name.strip() or name.upper() in SYSTEM_LABELS:
            raise GmailError(400, "Invalid label name")
        if any(name.casefold() == n.casefold() for i, n in self.label_names.items() if i != id):
            raise GmailError(409)
        self.label_names[id] = name
        self.history.advance()

    def _store(
        self,
        id: str,
        thread_id: str,
        received_ms: int,
        labels: Iterable[str],
        raw: Raw,
        size: int | None,
    ) -> StoredMessage:
        if id in self.messages:
            raise ValueError(f"{self.address} already has a message with the id {id}")
        message = StoredMessage(
            id, thread_id, (received_ms, id), self._shared(labels), self.history.id, raw, size
        )
        self.messages[id] = message
        insort(self._threads.setdefault(thread_id, []), message, key=lambda m: m.position)
        self._rfc_id_unread.append(id)
        if "DRAFT" in message.labels:
            self._draft_ids[id] = f"r-{next(self._draft_serial):019}"
        return message

    def _shared(self, labels: Iterable[str]) -> frozenset[str]:
        """A large mailbox has few distinct sets of labels, and each takes 200 bytes."""
        frozen = frozenset(labels)
        return self._label_sets.setdefault(frozen, frozen)

    def _relabel(self, message: StoredMessage, labels: frozenset[str]) -> None:
        self._unlist(message, message.labels - labels)
        for label in labels - message.labels:
            insort(self._positions[label], message.position)
        message.labels = self._shared(labels)

    def _unlist(self, message: StoredMessage, labels: Iterable[str]) -> None:
        for label in labels:
            positions = self._positions[label]
            del positions[bisect_left(positions, message.position)]

    def _thread_answered_by(self, headers: Message) -> str | None:
        """Gmail joins a thread when a reference and the subject both match."""
        references = mime.message_ids(headers, "references")
        references += mime.message_ids(headers, "in-reply-to")
        for reference in reversed(references):
            parent = self._with_rfc_id(reference)
            if parent and mime.topic(parent.headers()) == mime.topic(headers):
                return parent.thread_id
        return None

    def _with_rfc_id(self, rfc_id: str) -> StoredMessage | None:
        # Latest first and only as far as needed, since messages may be made on demand.
        while self._by_rfc_id.get(rfc_id) not in self.messages and self._rfc_id_unread:
            if message := self.messages.get(self._rfc_id_unread.pop()):
                for own in mime.message_ids(message.headers(), "message-id"):
                    self._by_rfc_id[own] = message.id
        return self.messages.get(self._by_rfc_id.get(rfc_id, ""))
