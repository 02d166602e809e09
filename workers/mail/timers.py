"""What a thread or a draft waits for, and the inbox view's lists of those that wait."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from index.clock import Clock
from index.records import Card
from index.state.outbox import WAKE, Kind, State
from workers.inboxes.mailbox import Mailbox
from workers.mail.drafts import Drafts
from workers.mail.listing import Listing, entries_of, next_offset
from workers.mail.pending import ONE_THREAD, Pending, PendingItem, PendingKind
from workers.mail.thread_rows import WholeThread

LISTS: dict[str, tuple[PendingKind, ...]] = {
    "snoozed": ("snooze", "follow_up"),
    "scheduled": ("send",),
    "approvals": ("approval",),
}


class Reminder(NamedTuple):
    kind: Literal["snooze", "follow_up"]
    at: float | None
    undo_id: str
    """It cancels the reminder for this thread alone."""


class OpenSend(NamedTuple):
    """A send that waits for its time or for approval, or that went wrong."""

    state: State
    at: float | None
    undo_id: str
    approval_url: str | None


class DraftLine(NamedTuple):
    inbox_id: str
    draft_id: str
    card: Card
    send: OpenSend | None


@dataclass(frozen=True)
class WaitingLists:
    """Pages of drafts, and of what is snoozed, scheduled or to approve."""

    pending: Pending
    drafts: Drafts
    clock: Clock

    def sizes(self, user_id: str, inbox: str | None) -> dict[str, int]:
        items, _ = self.pending.of(user_id, inbox)
        return {name: len(_distinct(items, kinds)) for name, kinds in LISTS.items()}

    def page(
        self, user_id: str, inbox: str | None, name: str, page: slice
    ) -> tuple[Listing, list[DraftLine]]:
        """`name` is "drafts" or one of `LISTS`. Threads are in the listing, and drafts apart."""
        if name == "drafts":
            newest, coverage = self.drafts.newest(user_id, inbox, page.stop + 1)
            opened = {mailbox.id: mailbox for mailbox in coverage.opened}
            lines = [_line(opened[one.inbox_id], one.draft_id, one.card) for one in newest[page]]
            total = sum(len(mailbox.provider.known_drafts()) for mailbox in coverage.opened)
            return Listing([], total, next_offset(page, len(newest)), coverage), lines
        items, coverage = self.pending.of(user_id, inbox)
        found = _distinct(items, LISTS[name])
        threads = [(mailbox, card) for mailbox, draft_id, card in found[page] if not draft_id]
        entries = list(filter(None, entries_of(threads, self.clock())))
        lines = [_line(mailbox, id, card) for mailbox, id, card in found[page] if id]
        return Listing(entries, len(found), next_offset(page, len(found)), coverage), lines


def reminder_of(thread: WholeThread) -> Reminder | None:
    """Its snooze, or else its follow-up."""
    schedule, thread_id = thread.entry.mailbox.schedule, thread.entry.card.thread_id
    snoozes = filter(None, map(schedule.snoozed.get, thread.message_ids))
    if not (action := next(snoozes, None) or schedule.follow_ups.get(thread_id)):
        return None
    undo_id = f"{action.id}{ONE_THREAD}{thread_id}"
    return Reminder("snooze" if action.verb == WAKE else "follow_up", action.due_at, undo_id)


def drafts_of(thread: WholeThread) -> tuple[str | None, OpenSend | None]:
    """The draft that its row stands for, if it does, and the open send of any of its drafts."""
    mailbox, card = thread.entry.mailbox, thread.entry.card
    known = mailbox.provider.known_drafts() if thread.has_draft else []
    ids = {ref.message_id: ref.draft_id for ref in known if ref.thread_id == card.thread_id}
    return ids.get(card.id), next(filter(None, (_send(mailbox, id) for id in ids.values())), None)


def _line(mailbox: Mailbox, draft_id: str, card: Card) -> DraftLine:
    return DraftLine(mailbox.id, draft_id, card, _send(mailbox, draft_id))


def _send(mailbox: Mailbox, draft_id: str) -> OpenSend | None:
    waiting = [
        one for one in mailbox.schedule.sends if one.state in (State.SCHEDULED, State.AWAITING)
    ]
    for send in (*waiting, *reversed(mailbox.troubles)):
        if send.kind == Kind.SEND and send.draft_id == draft_id:
            url = mailbox.links.approval(send) if send.state == State.AWAITING else None
            return OpenSend(send.state, send.due_at, send.id, url)
    return None


def _distinct(
    items: list[PendingItem], kinds: tuple[PendingKind, ...]
) -> list[tuple[Mailbox, str | None, Card]]:
    """Each draft with its id, and each thread once, though it is both snoozed and followed up."""
    found = {
        (mailbox, action.draft_id or card.thread_id): (mailbox, action.draft_id, card)
        for kind, mailbox, action, card, _ in items
        if card and kind in kinds
    }
    return list(found.values())
