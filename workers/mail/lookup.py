"""Finding a message or a thread by its id: in the index, or else by fetching it."""

from typing import NamedTuple

from index.errors import NotFound, Refusal
from index.labels import SYSTEM
from index.notice import Notice
from index.records import Card, ParsedMail
from workers.inboxes.mailbox import Mailbox
from workers.inboxes.mailboxes import no_inbox, only
from workers.inboxes.provider_errors import calling_provider
from workers.mail.coverage import open_mailboxes


class StoredMessage(NamedTuple):
    """A message that an inbox's index holds."""

    mailbox: Mailbox
    card: Card

    def parsed(self) -> ParsedMail:
        if not (found := self.mailbox.index.parsed([self.card.key])):
            raise _missing("message", self.card.id)
        return found[self.card.key]


class Thread(NamedTuple):
    mailbox: Mailbox
    cards: list[Card]
    """Oldest first."""
    unfetched: list[str]


def find_message(mailboxes: list[Mailbox], message_id: str) -> StoredMessage:
    coverage = open_mailboxes(mailboxes)

    def cards() -> dict[Mailbox, Card]:
        return {m: card for m in coverage.opened for card in m.index.cards([message_id]).values()}

    if not (found := cards()):
        _fetch_from_any(coverage.opened, message_id)
        found = cards()
    if not found:
        coverage.raise_if_unread()
        raise _missing("message", message_id) if mailboxes else no_inbox()
    mailbox = _holder(list(found))
    return StoredMessage(mailbox, found[mailbox])


def find_thread(mailboxes: list[Mailbox], thread_id: str) -> Thread:
    """The thread as the index knows it. This makes no call to the provider."""
    coverage = open_mailboxes(mailboxes)
    threads = (
        Thread(one, one.index.threads.cards(thread_id), one.index.backlog.of_thread(thread_id))
        for one in coverage.opened
    )
    if not (found := {one.mailbox: one for one in threads if one.cards or one.unfetched}):
        coverage.raise_if_unread()
        raise _missing("thread", thread_id) if mailboxes else no_inbox()
    return found[_holder(list(found))]


def whole_thread(mailboxes: list[Mailbox], thread_id: str) -> tuple[Thread, list[Notice]]:
    """The thread with its older messages fetched, and a notice if some may be missing."""
    thread, notices = find_thread(mailboxes, thread_id), []
    mailbox = thread.mailbox
    if thread.unfetched:
        try:
            with calling_provider(mailbox):
                mailbox.provider.fetch(thread.unfetched)
        except Refusal as refusal:
            if not mailbox.index.threads.cards(thread_id):
                raise
            text = "Some messages of this thread could not be fetched."
            notices.append(Notice("not_fetched", text, str(refusal)))
        thread = find_thread([mailbox], thread_id)
    if mailbox.provider.progress().is_listing:
        text = f"{mailbox.inbox.name} is being listed, so this thread may have more mail."
        notices.append(Notice("syncing", text))
    return thread, notices


def unknown_label(name: str, mailboxes: list[Mailbox]) -> NotFound:
    where = " or ".join(mailbox.inbox.name for mailbox in mailboxes)
    names = {label.name for mailbox in mailboxes for label in mailbox.index.labels.visible()}
    known = ", ".join([*sorted(names - SYSTEM)[:100], *sorted(SYSTEM)])
    return NotFound(f"There is no label {name[:100]!r} in {where}. Choose from: {known}.")


def _holder(holders: list[Mailbox]) -> Mailbox:
    """An import can share ids with the account that it came from. The account is preferred."""
    return only([mailbox for mailbox in holders if not mailbox.inbox.is_import] or holders)


def _fetch_from_any(mailboxes: list[Mailbox], message_id: str) -> None:
    """An inbox whose provider is down must not hide a message that another inbox has."""
    failure = None
    for mailbox in mailboxes:
        if mailbox.provider.unfetched([message_id]):
            try:
                with calling_provider(mailbox):
                    mailbox.provider.fetch([message_id])
            except Refusal as refusal:
                failure = failure or refusal
            if mailbox.index.cards([message_id]):
                return
    if failure:
        raise failure


def _missing(what: str, id: str) -> NotFound:
    return NotFound(f"There is no {what} {id[:100]!r}. Take ids from a list or a search.")
