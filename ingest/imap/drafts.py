"""Drafts and sending on an IMAP account.

IMAP cannot edit a message, so each save adds a copy and then removes the one before.
"""

from collections.abc import Collection
from contextlib import AbstractContextManager, suppress

import msgspec

from index.clock import HOUR, MINUTE, Clock
from index.labels import DRAFT, SENT
from index.mail_index import MailIndex
from index.records import Alias
from index.results import Location, ThreadName
from ingest.imap import smtp
from ingest.imap.account import Account, Network
from ingest.imap.client import Imap
from ingest.imap.draft_ids import DraftIds
from ingest.imap.identity import identify
from ingest.imap.outgoing import outgoing, with_crlf, with_new_message_id
from ingest.imap.state import live
from ingest.imap.sync import ImapSync
from ingest.provider import DraftRef, Fetched, Gone, RetryLater, Sent

RECENT_SENDS = 50
FILED = "filed"
"""The note that lists the copies which we have lately put in Sent, each id with its time."""


class ImapDrafts:
    """Drafts and sending for one account."""

    def __init__(
        self,
        account: Account,
        network: Network,
        index: MailIndex,
        imap: Imap,
        sync: ImapSync,
        lock: AbstractContextManager[object],
        clock: Clock,
    ) -> None:
        self._account, self._network, self._index = account, network, index
        self._imap, self._sync, self._lock, self._clock = imap, sync, lock, clock
        self._ids = DraftIds(index)

    def senders(self) -> list[Alias]:
        account = self._account
        return [Alias(account.name, one) for one in (account.address, *account.aliases)]

    def known(self) -> list[DraftRef]:
        return [DraftRef(id, one.id, one.thread_id) for id, one in self._ids.copies().items()]

    def refresh(self) -> list[DraftRef]:
        with self._lock:
            self._look()
            return self.known()

    def get(self, draft_id: str, *, raw: bool = True) -> Fetched:
        with self._lock:
            copy = self._current(draft_id)
            content = self._content(copy) if raw else b""
        labels = frozenset({DRAFT})
        return Fetched(copy.id, copy.thread_id, labels, copy.version, copy.received_ms, content)

    def store(self, draft_id: str, message: Fetched | None) -> None:
        """Each call here ends with a look at the folder, so the index is up to date already."""

    def create(self, raw: bytes, thread_id: str | None) -> DraftRef:
        with self._lock:
            self._look()
            if identify(raw, 0).name in {copy.name for copy in self._ids.copies().values()}:
                raw = with_new_message_id(raw, self._account.address)
            return self._save(raw, thread_id)

    def update(self, draft_id: str, raw: bytes, thread_id: str | None) -> DraftRef:
        with self._lock:
            old = self._current(draft_id)
            if self._ids.of_name(identify(raw, 0).name) != draft_id:
                raw = with_new_message_id(raw, self._account.address)
                self._ids.give(identify(raw, 0).name, draft_id)
            saved = self._save(raw, thread_id)
            self.drop_replaced(old.id)
            return saved

    def drop_replaced(self, message_id: str) -> None:
        with self._lock:
            self._remove(message_id, DRAFT)

    def delete(self, draft_id: str) -> None:
        with self._lock:
            self._remove(self._current(draft_id).id, DRAFT)

    def server_id(self, draft_id: str) -> str:
        return draft_id

    def redirect(self, draft_id: str, server_id: str) -> None:
        raise NotImplementedError("Every draft here can be edited under its own id.")

    def delete_replaced(self, server_id: str) -> None:
        self.delete(server_id)

    def send(self, draft_id: str, raw: bytes | None, thread_id: str | None) -> Sent:
        try:
            draft = self.get(draft_id)
        except RetryLater as error:
            error.maybe_done = False  # Only the draft was being read.
            raise
        raw = raw or draft.raw
        if self._in_sent(identify(raw, 0).name):
            # It is sent again on purpose. Under the same id, it could be dropped as a duplicate.
            raw = with_new_message_id(raw, self._account.address)
        mail = outgoing(raw, self._account.address, self._clock())
        # Without the lock, as the answer may take minutes and sync must go on.
        smtp.submit(self._account, self._network, mail.sender, mail.recipients, mail.sent)
        return Sent(identify(mail.kept, len(mail.kept)).id, draft.thread_id, mail.kept)

    def file_sent(self, draft_message_id: str, copy: bytes) -> str | None:
        with self._lock:
            filed_as = None
            self._sync.look_at([SENT, DRAFT])
            self._ids.pin()
            if copy := copy and with_crlf(copy):
                mail = identify(copy, len(copy))
                in_sent = self._in_sent(mail.name)
                filed_as = in_sent[0].id if in_sent else mail.id
                if not in_sent:
                    folder, now = self._sync.folder_for(SENT), self._clock()
                    self._save_filed(self._filed() | {mail.id: now})
                    self._imap.append(folder, copy, "\\Seen", now)
            self._remove(draft_message_id, DRAFT)
            return filed_as

    def drop_second_copies(self) -> None:
        """Some servers file sent mail themselves, a moment later. Ours is then one too many."""
        filed = self._filed()
        left = {id: at for id, at in filed.items() if self._clock() - at < HOUR}
        for id, copies in (self._index.locations.of(filed) if filed else {}).items():
            in_sent = self._in_sent(copies[-1].name)
            ours = [one for one in in_sent if one.id == id]
            if ours and len(in_sent) > 1:
                self._remove_copies(ours[-1:], SENT)
                left.pop(id, None)
        if left != filed:
            self._save_filed(left)

    def fetch_sent_in(self, thread_id: str) -> None:
        with self._lock:
            self._sync.look_at([SENT])
            self._sync.fetcher.fetch(self._index.backlog.of_thread(thread_id))

    def sent_since(self, seconds: float, excluding: Collection[str | None]) -> list[bytes]:
        with self._lock:
            self._sync.look_at([SENT])
            folders, since = self._sync.state.with_label(SENT), int((seconds - MINUTE) * 1000)
            copies = live(self._index.locations.in_folders(folders, since))
            raws = []
            for copy in [one for one in copies if one.id not in excluding][-RECENT_SENDS:]:
                with suppress(Gone):
                    raws.append(self._sync.download(copy.id))
            return raws

    def _look(self) -> None:
        self._sync.look_at([DRAFT])
        self._ids.pin()

    def _current(self, draft_id: str) -> Location:
        self._look()
        if copy := self._ids.copies().get(draft_id):
            return copy
        raise Gone("The server no longer has this draft.")

    def _content(self, copy: Location) -> bytes:
        """What is at a UID never changes, so the index's copy serves."""
        for error in self._sync.fetcher.fetch([copy.id]).values():
            raise error
        card = self._index.cards([copy.id]).get(copy.id)
        return (card and self._index.original(card.key)) or self._sync.download(copy.id)

    def _save(self, raw: bytes, thread_id: str | None) -> DraftRef:
        name, before = identify(raw, 0).name, set(self._ids.copies().values())
        if thread_id and not self._index.locations.thread_names([name]):
            # A reply to mail that has no Message-ID refers to nothing.
            with self._index.changing() as change:
                change.locations.add_thread_names([ThreadName(name, thread_id, "")])
        self._imap.append(self._sync.folder_for(DRAFT), raw, "\\Draft \\Seen", self._clock())
        self._sync.look_at([DRAFT])
        draft_id = self._ids.of_name(name)
        saved = self._ids.copies().get(draft_id)
        if saved is None or saved in before:
            raise RetryLater("The server does not show the saved draft yet.", maybe_done=True)
        return DraftRef(draft_id, saved.id, saved.thread_id)

    def _in_sent(self, name: str) -> list[Location]:
        state = self._sync.state
        copies = live(self._index.locations.named(name)) if name else []
        return [one for one in copies if state.label_of(one) == SENT]

    def _remove(self, message_id: str, label: str) -> None:
        copies = live(self._index.locations.of([message_id]).get(message_id, ()))
        self._remove_copies(copies, label)

    def _remove_copies(self, copies: list[Location], label: str) -> None:
        state = self._sync.state
        for copy in copies:
            if state.label_of(copy) == label:
                self._sync.scanner.touch(copy.folder, [copy.uid])
                self._imap.remove(state.place(copy.folder), [copy.uid])
        self._sync.look_at([label])

    def _filed(self) -> dict[str, float]:
        return msgspec.json.decode(self._index.note(FILED) or "{}", type=dict[str, float])

    def _save_filed(self, filed: dict[str, float]) -> None:
        self._index.save_note(FILED, msgspec.json.encode(filed).decode())
