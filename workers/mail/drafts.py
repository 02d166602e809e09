"""Reading drafts. A person may be editing one in Gmail, so the mirror catches up first."""

from contextlib import suppress
from typing import NamedTuple

from index.errors import NotFound, Refusal
from index.records import Address
from ingest.compose import Letter, read_letter
from ingest.gmail.records import DraftRef
from ingest.gmail.sync.state import drafts_of, state_of
from workers.accounts.mailbox import Mailbox
from workers.accounts.mailboxes import NO_INBOX, only
from workers.accounts.provider_errors import asking_gmail
from workers.jobs.sync import catch_up
from workers.mail.coverage import opening
from workers.mail.lookup import Originals, find_message
from workers.outbox.draft_changes import require_gmail


class FoundDraft(NamedTuple):
    mailbox: Mailbox
    ref: DraftRef

    def letter(self, originals: Originals) -> Letter:
        return read_letter(originals.of(find_message([self.mailbox], self.ref.message_id)))


def freshen(mailbox: Mailbox) -> str | None:
    """Returns why the drafts may be out of date, if they may."""
    if not mailbox.is_gmail:
        return None
    try:
        with asking_gmail(mailbox):
            is_current = catch_up(mailbox)
            state = state_of(mailbox.index)
            if not is_current or state.drafts_stale or state.listings:
                mailbox.mirror.refresh_drafts()
    except Refusal as refusal:
        return f"Drafts in {mailbox.inbox.name} are shown as last seen. {refusal}"
    return None


def find_draft(mailboxes: list[Mailbox], draft_id: str, *, fresh: bool) -> FoundDraft:
    reach = opening(mailboxes)

    def known() -> dict[Mailbox, DraftRef]:
        refs = ((one, ref) for one in reach.opened for ref in drafts_of(one.index))
        return {mailbox: ref for mailbox, ref in refs if ref.draft_id == draft_id}

    found = known()
    if fresh or not found:
        for mailbox in found or reach.opened:
            freshen(mailbox)
        found = known()
    if found:
        mailbox = only(list(found))
        return FoundDraft(mailbox, found[mailbox])
    reach.raise_if_unread()
    if not mailboxes:
        raise NotFound(NO_INBOX)
    if len(mailboxes) == 1:
        require_gmail(mailboxes[0])
    raise NotFound(f"There is no draft {draft_id[:100]!r}. It may have been sent or discarded.")


def senders_of(mailbox: Mailbox) -> tuple[Address, ...]:
    """The addresses that the inbox can send as, its own first."""
    if not mailbox.inbox.send_as:
        with suppress(Refusal), asking_gmail(mailbox):
            mailbox.update(send_as=tuple(mailbox.gmail.aliases(urgent=True)))
    return mailbox.inbox.send_as or (Address("", mailbox.inbox.address),)
