"""Reading drafts. A person may be editing one in Gmail, so the index catches up first."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from msgspec.structs import replace

from index.errors import NotFound, Refusal
from index.notice import Notice
from index.records import Address, Alias, Card
from ingest.compose import Letter, read_letter
from ingest.provider import DraftRef
from workers.inboxes.mailbox import Mailbox
from workers.inboxes.mailboxes import Mailboxes, no_inbox, only
from workers.inboxes.provider_errors import calling_provider
from workers.mail.coverage import Coverage, open_mailboxes
from workers.mail.draft_reads import DraftReads
from workers.mail.lookup import find_message
from workers.mail.originals import Originals
from workers.mail.send_status import SendStatus, send_status

FETCHED_PER_LIST = 25


class FoundDraft(NamedTuple):
    mailbox: Mailbox
    ref: DraftRef


class OpenDraft(NamedTuple):
    mailbox: Mailbox
    ref: DraftRef
    letter: Letter
    left_out: Sequence[str] = ()
    """Of a reply that has just been made: addresses that mail cannot be sent to."""

    def status(self) -> SendStatus:
        return send_status(self.mailbox, self.ref.draft_id, self.letter.revision)

    def source(self) -> str | None:
        """The id of the message that it answers or forwards."""
        index, wanted = self.mailbox.index, self.letter.in_reply_to
        cards = index.threads.cards(self.ref.thread_id) if wanted else []
        for card in reversed(cards):
            if any(m.envelope.rfc_message_id == wanted for m in index.parsed([card.key]).values()):
                return card.id
        return None


class ListedDraft(NamedTuple):
    card: Card
    inbox_id: str
    draft_id: str
    to: list[Address]
    status: SendStatus


@dataclass(frozen=True)
class Drafts:
    """Finds, opens and lists a user's drafts."""

    mailboxes: Mailboxes
    originals: Originals
    reads: DraftReads

    def find(self, user_id: str, inbox: str | None, draft_id: str, *, fresh: bool) -> FoundDraft:
        """The provider is asked first if `fresh`, and otherwise only for an unknown draft."""
        mailboxes = self.mailboxes.of(user_id, inbox)
        coverage = open_mailboxes(mailboxes)

        def known() -> dict[Mailbox, DraftRef]:
            refs = ((one, ref) for one in coverage.opened for ref in one.provider.known_drafts())
            return {mailbox: ref for mailbox, ref in refs if ref.draft_id == draft_id}

        found = known()
        if fresh or not found:
            for mailbox in found or coverage.opened:
                refresh_drafts(mailbox)
            found = known()
        if found:
            mailbox = only(list(found))
            return FoundDraft(mailbox, found[mailbox])
        coverage.raise_if_unread()
        if not mailboxes:
            raise no_inbox()
        if len(mailboxes) == 1:
            require_sending(mailboxes[0])
        raise NotFound(f"There is no draft {draft_id[:100]!r}. It may have been sent or discarded.")

    def open(self, found: FoundDraft, reader: str = "") -> OpenDraft:
        """`reader` is the key, app or browser that is given all of it, and so may overwrite it."""
        mailbox, ref = found
        letter = read_letter(self.originals.of(find_message([mailbox], ref.message_id)))
        if reader:
            self.reads.record(mailbox, ref.draft_id, reader, letter)
        return OpenDraft(mailbox, ref, letter)

    def status(
        self, user_id: str, inbox: str | None, draft_id: str, revision: str | None
    ) -> tuple[str | None, SendStatus]:
        """The id of the draft's message, unless it has left, and where its sending stands."""
        try:
            mailbox, ref = self.find(user_id, inbox, draft_id, fresh=False)
        except NotFound:
            for mailbox in self.mailboxes.of(user_id, inbox):
                if (status := send_status(mailbox, draft_id)).state in ("sending", "sent"):
                    return None, status
            raise
        return ref.message_id, send_status(mailbox, draft_id, revision)

    def newest(
        self, user_id: str, inbox: str | None, limit: int
    ) -> tuple[list[ListedDraft], Coverage]:
        coverage, drafts = open_mailboxes(self.mailboxes.of(user_id, inbox)), []
        for mailbox in coverage.readable():
            if notice := refresh_drafts(mailbox):
                coverage.lacks(notice)
            drafts += _listed(mailbox, limit, coverage)
        return sorted(drafts, key=lambda one: one.card.key, reverse=True)[:limit], coverage


def draft_in_thread(mailbox: Mailbox, thread_id: str, message_id: str) -> FoundDraft | None:
    """The draft that has this message, or else another of its thread."""
    if all(ref.message_id != message_id for ref in mailbox.provider.known_drafts()):
        refresh_drafts(mailbox)  # History names a draft's message, but not the draft.
    refs = [ref for ref in mailbox.provider.known_drafts() if ref.thread_id == thread_id]
    refs.sort(key=lambda ref: ref.message_id != message_id)
    return FoundDraft(mailbox, refs[0]) if refs else None


def draft_card(mailbox: Mailbox, draft_id: str | None) -> Card | None:
    """As last synced."""
    ids = [ref.message_id for ref in mailbox.provider.known_drafts() if ref.draft_id == draft_id]
    return next(iter(mailbox.index.cards(ids).values()), None)


def refresh_drafts(mailbox: Mailbox) -> Notice | None:
    """Returns why the drafts may be out of date, if they may."""
    try:
        with calling_provider(mailbox):
            mailbox.catch_up()
            mailbox.provider.refresh_stale_drafts()
    except Refusal as refusal:
        text = f"Drafts in {mailbox.inbox.name} are shown as last seen."
        return Notice("stale", text, str(refusal))
    return None


def require_sending(mailbox: Mailbox) -> None:
    if not mailbox.provider.capabilities.sends:
        raise Refusal(
            f"{mailbox.inbox.name} is an imported inbox: with no Gmail account behind it, it "
            "cannot hold drafts or send.",
            hint="Connect the account with gmail_connect.",
        )
    if mailbox.inbox.needs_reconnect:
        raise mailbox.reconnect_refusal()


def senders_of(mailbox: Mailbox) -> tuple[Alias, ...]:
    """The addresses that the inbox can send as, its own first."""
    if not mailbox.inbox.send_as:
        with suppress(Refusal), calling_provider(mailbox):
            mailbox.update(send_as=tuple(mailbox.provider.drafts.senders()))
    aliases = mailbox.inbox.send_as or (Alias("", mailbox.inbox.address),)
    if all(alias.name for alias in aliases):
        return aliases
    # Gmail's API gives no name for an address that goes by the name of the account.
    name = aliases[0].name or mailbox.index.people.own_name(mailbox.inbox.address)
    return tuple(replace(alias, name=alias.name or name) for alias in aliases)


def _listed(mailbox: Mailbox, limit: int, coverage: Coverage) -> list[ListedDraft]:
    refs = {ref.message_id: ref for ref in mailbox.provider.known_drafts()}
    held = mailbox.index.cards(refs)
    if lacking := [id for id in refs if id not in held]:
        with suppress(Refusal), calling_provider(mailbox):
            mailbox.provider.fetch(lacking[:FETCHED_PER_LIST])
        held = mailbox.index.cards(refs)
    if left := len(refs) - len(held):
        text = f"{left:,} drafts of {mailbox.inbox.name} are still to fetch."
        coverage.lacks(Notice("not_fetched", text))
    cards = sorted(held.values(), reverse=True)[:limit]
    parsed = mailbox.index.parsed(card.key for card in cards)
    return [
        ListedDraft(
            card,
            mailbox.id,
            refs[card.id].draft_id,
            parsed[card.key].envelope.to,
            send_status(mailbox, refs[card.id].draft_id),
        )
        for card in cards
        if card.key in parsed
    ]
