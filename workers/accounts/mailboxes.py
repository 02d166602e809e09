"""The mailboxes of this node. A user's mail is reached only through that user's id."""

import threading
from collections.abc import Callable, Iterable

from index.errors import NotFound, Refusal
from index.mail_index import MailIndex
from index.state.inboxes import Inbox
from index.state.outbox import UNDER_WAY, Kind
from index.store.tables import start_duckdb
from ingest.gmail.sync import adoption
from workers.accounts.mailbox import Mailbox, Services
from workers.imports.replay import replay_local_changes

NO_INBOX = "No inbox is connected. Link one with gmail_connect, or run `mailpane import`."


class Mailboxes:
    def __init__(self, services: Services) -> None:
        self.changing = threading.RLock()
        """Held while deciding to add or rename an inbox, so that names and accounts stay unique."""
        self._services = services
        self._duckdb = start_duckdb(services.options.home / "scratch" / "duckdb")
        self._by_id: dict[str, Mailbox] = {}
        self._by_user: dict[str, tuple[Mailbox, ...]] = {}

    def all(self) -> list[Mailbox]:
        return list(self._by_id.values())

    def get(self, inbox_id: str) -> Mailbox | None:
        """For workers, who are handed an inbox's id by the queue."""
        return self._by_id.get(inbox_id)

    def of(self, user_id: str, named: str | None = None) -> list[Mailbox]:
        """A user's inboxes, oldest first: all, or those with this id, name or address."""
        mine = self._by_user.get(user_id, ())
        wanted = " ".join((named or "").split()).casefold()
        if not wanted:
            return list(mine)
        spellings: tuple[Callable[[Inbox], Iterable[str]], ...] = (
            lambda inbox: (inbox.id, inbox.name.casefold()),
            lambda inbox: inbox.addresses,
        )
        for names in spellings:
            if found := [mailbox for mailbox in mine if wanted in names(mailbox.inbox)]:
                return found
        hint = f"Choose from: {choices(mine)}." if mine else NO_INBOX
        raise NotFound(f"There is no inbox {wanted[:100]!r}. {hint}")

    def one(self, user_id: str, named: str | None) -> Mailbox:
        return only(self.of(user_id, named))

    def is_name_taken(self, user_id: str, name: str) -> bool:
        mine = self.of(user_id)
        return any(name.casefold() in (one.inbox.name.casefold(), one.id) for one in mine)

    def free_name(self, user_id: str, wanted: str) -> str:
        name, number = wanted, 1
        while self.is_name_taken(user_id, name):
            number += 1
            name = f"{wanted} ({number})"
        return name

    def add(self, inbox: Inbox) -> Mailbox:
        with self.changing:
            self._services.inboxes.add(inbox)
            return self.load(inbox)

    def remove(self, mailbox: Mailbox) -> None:
        """Delete an inbox and all its mail. The files go first, so that a crash strands none."""
        user_id = mailbox.inbox.user_id
        mailbox.is_removed = True
        with self.changing:
            self._by_id.pop(mailbox.id, None)
            self._by_user[user_id] = tuple(one for one in self.of(user_id) if one is not mailbox)
        with mailbox.working["drain"], mailbox.working["sync"]:
            mailbox.index.folder.retire(delete=True)
            self._services.inboxes.delete(mailbox.id)

    def unload(self, user_id: str) -> None:
        """Let go of a user's inboxes once the work in hand is done. Their files stay."""
        with self.changing:
            leaving = self._by_user.pop(user_id, ())
            for mailbox in leaving:
                mailbox.is_removed = True
                del self._by_id[mailbox.id]
        for mailbox in leaving:
            with mailbox.working["drain"], mailbox.working["sync"]:
                mailbox.index.folder.retire()

    def close(self) -> None:
        for mailbox in self.all():
            mailbox.index.folder.retire()
        self._duckdb.close()

    def load(self, inbox: Inbox, *, awaits: str | None = None, refetching: bool = False) -> Mailbox:
        services = self._services
        path = services.options.home / "inboxes" / inbox.id
        index = MailIndex(self._duckdb, path, inbox.addresses, services.profiles.of(inbox.user_id))
        for action in services.outbox.in_state(inbox.id, UNDER_WAY):
            if action.kind == Kind.LABELS:
                index.overlay.put(action.seq, action.detail.deltas)
        if inbox.source == "import" and not awaits:
            adoption.finish_release(index)
        mailbox = Mailbox(inbox, index, services)
        mailbox.awaits, mailbox.is_refetching = awaits, refetching
        replay_local_changes(mailbox)
        with self.changing:
            mailbox.is_suspended = services.is_suspended(inbox.user_id)
            mailbox.troubles = services.outbox.troubles(inbox.id)
            self._by_id[inbox.id] = mailbox
            self._by_user[inbox.user_id] = (*self.of(inbox.user_id), mailbox)
        return mailbox


def only(mailboxes: list[Mailbox]) -> Mailbox:
    if not mailboxes:
        raise NotFound(NO_INBOX)
    if len(mailboxes) > 1:
        raise Refusal(f"Say which inbox, with `inbox`: {choices(mailboxes)}.")
    return mailboxes[0]


def choices(mailboxes: Iterable[Mailbox]) -> str:
    def described(inbox: Inbox) -> str:
        address = f"{inbox.address}, " if inbox.address not in ("", inbox.name) else ""
        return f"{inbox.name} ({address}id {inbox.id})"

    return ", ".join(described(mailbox.inbox) for mailbox in mailboxes)
