"""What waits for its time, or for the user: snoozes, follow-ups, scheduled sends and approvals."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from index.clock import Clock
from index.records import Card
from index.state.outbox import WAKE, Action, State
from workers.inboxes.mailbox import Mailbox
from workers.inboxes.mailboxes import Mailboxes
from workers.mail.coverage import Coverage, open_mailboxes
from workers.mail.drafts import draft_card

PendingKind = Literal["snooze", "follow_up", "send", "approval"]
ONE_THREAD = "."
"""In an undo id, it stands between the id of a request and that of one of its threads."""


class PendingItem(NamedTuple):
    kind: PendingKind
    mailbox: Mailbox
    action: Action
    card: Card | None
    """None for a message that is not in the index yet."""
    undo_id: str = ""
    """It cancels this item alone."""


@dataclass(frozen=True)
class Pending:
    """Lists what is pending, the soonest first. A snooze has an item for each of its threads."""

    mailboxes: Mailboxes
    clock: Clock

    def of(
        self, user_id: str, inbox: str | None, kinds: Collection[PendingKind] = ()
    ) -> tuple[list[PendingItem], Coverage]:
        coverage = open_mailboxes(self.mailboxes.of(user_id, inbox))
        items = [item for mailbox in coverage.readable() for item in pending_in(mailbox)]
        items.sort(key=lambda item: (item.action.due_at or 0, item.action.seq))
        shares = Counter(item.action.id for item in items)
        wanted = (item for item in items if not kinds or item.kind in kinds)
        return [one._replace(undo_id=_undo_id(one, shares)) for one in wanted], coverage


def _undo_id(item: PendingItem, shares: Counter[str]) -> str:
    action = item.action
    has_replaced = item.kind == "follow_up" and action.detail.follow_up_at
    if item.card and (shares[action.id] > 1 or has_replaced):
        return f"{action.id}{ONE_THREAD}{item.card.thread_id}"
    return action.id


def pending_in(mailbox: Mailbox) -> Iterator[PendingItem]:
    schedule = mailbox.schedule
    for send in schedule.sends:
        kind: PendingKind = "approval" if send.state == State.AWAITING else "send"
        yield PendingItem(kind, mailbox, send, draft_card(mailbox, send.draft_id))
    for reminder in schedule.waiting:
        kind = "snooze" if reminder.verb == WAKE else "follow_up"
        cards = sorted(mailbox.index.cards(reminder.message_ids).values())
        for card in {card.thread_id: card for card in cards}.values() or [None]:
            yield PendingItem(kind, mailbox, reminder, card)
