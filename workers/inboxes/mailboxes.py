"""The mailboxes of this node. A user's mail is reached only through that user's id."""

import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

from index.clock import Clock
from index.engine import start_engine
from index.errors import Invalid, NotFound, Refusal, Unavailable
from index.mail_index import MailIndex
from index.notice import Notice
from index.state.inboxes import Inbox
from index.state.outbox import UNDER_WAY, Kind
from index.state.stores import Stores
from workers.inboxes.links import Links
from workers.inboxes.mailbox import Job, Mailbox, OpenProvider
from workers.inboxes.replay import replay_local_changes
from workers.options import NodeOptions

NO_INBOX = Notice(
    "no_inbox",
    "No inbox is connected.",
    "Link one with gmail_connect or in Settings, or run `mailpane import`.",
)
MAX_NAME_LENGTH = 100


class Mailboxes:
    """Loads, finds and removes mailboxes."""

    def __init__(
        self,
        stores: Stores,
        links: Links,
        open_provider: OpenProvider,
        announce: Callable[[Job, str], None],
        is_suspended: Callable[[str], bool],
        options: NodeOptions,
        clock: Clock,
    ) -> None:
        self.changing = threading.RLock()
        """Held while deciding to add or rename an inbox, so that names and accounts stay unique."""
        self._stores = stores
        self._is_suspended = is_suspended
        self._folder = options.home / "inboxes"
        self._engine = start_engine(options.home / "scratch" / "duckdb")
        self._new_mailbox = partial(
            Mailbox,
            stores=stores,
            links=links,
            open_provider=open_provider,
            announce=announce,
            poll_seconds=options.poll_seconds,
            clock=clock,
        )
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
        hint = f"Choose from: {choices(mine)}." if mine else str(NO_INBOX)
        raise NotFound(f"There is no inbox {wanted[:100]!r}.", hint=hint)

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
            self._stores.inboxes.add(inbox)
            return self.load(inbox)

    def remove(self, mailbox: Mailbox) -> None:
        """Delete an inbox and all its mail. The files go first, so that a crash strands none."""
        user_id = mailbox.inbox.user_id
        mailbox.is_removed = True
        with self.changing:
            self._by_id.pop(mailbox.id, None)
            self._by_user[user_id] = tuple(one for one in self.of(user_id) if one is not mailbox)
        with mailbox.working_on("drain", "sync"):
            mailbox.provider.close()
            mailbox.index.close(delete=True)
            self._stores.inboxes.delete(mailbox.id)

    def unload(self, user_id: str) -> None:
        """Let go of a user's inboxes once the work in hand is done. Their files stay."""
        with self.changing:
            leaving = self._by_user.pop(user_id, ())
            for mailbox in leaving:
                mailbox.is_removed = True
                del self._by_id[mailbox.id]
        for mailbox in leaving:
            with mailbox.working_on("drain", "sync"):
                mailbox.provider.close()
                mailbox.index.close()

    def close(self) -> None:
        for mailbox in self.all():
            mailbox.provider.close()
            mailbox.index.close()
        self._engine.close()

    def load(self, inbox: Inbox, *, awaits: str | None = None, refetching: bool = False) -> Mailbox:
        profile = self._stores.profiles.of(inbox.user_id)
        index = MailIndex(self._engine, self._folder / inbox.id, inbox.addresses, profile)
        index.corrections = self._stores.curations.corrections(inbox.id)
        for action in self._stores.outbox.in_state(inbox.id, UNDER_WAY, Kind.LABELS):
            index.overlay.put(action.seq, action.detail.deltas)
        mailbox = self._new_mailbox(inbox, index)
        mailbox.awaits, mailbox.is_refetching = awaits, refetching
        with suppress(Unavailable):  # The repair job does it then.
            replay_local_changes(mailbox)
        with self.changing:
            mailbox.is_suspended = self._is_suspended(inbox.user_id)
            mailbox.reload_troubles()
            self._by_id[inbox.id] = mailbox
            self._by_user[inbox.user_id] = (*self.of(inbox.user_id), mailbox)
        return mailbox


def no_inbox() -> NotFound:
    return NotFound(NO_INBOX.text, hint=NO_INBOX.hint)


def only(mailboxes: list[Mailbox]) -> Mailbox:
    if not mailboxes:
        raise no_inbox()
    if len(mailboxes) > 1:
        raise Refusal(f"Say which inbox, with `inbox`: {choices(mailboxes)}.")
    return mailboxes[0]


def choices(mailboxes: Iterable[Mailbox]) -> str:
    def described(inbox: Inbox) -> str:
        address = f"{inbox.address}, " if inbox.address not in ("", inbox.name) else ""
        return f"{inbox.name} ({address}id {inbox.id})"

    return ", ".join(described(mailbox.inbox) for mailbox in mailboxes)


def inbox_name(typed: str) -> str:
    name = " ".join(typed.split())
    if not 0 < len(name) <= MAX_NAME_LENGTH or not name.isprintable():
        raise Invalid(f"An inbox's name is 1 to {MAX_NAME_LENGTH} printable characters.")
    return name
