"""Who writes to a user, across their inboxes."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

from index.records import Flag, Kind, Tier, kind_of
from index.results import Correspondent
from index.sort_key import time_of
from index.state.unsubscribes import Unsubscribes
from workers.inboxes.mailbox import Mailbox
from workers.inboxes.mailboxes import Mailboxes
from workers.mail.coverage import Coverage, coverage_of
from workers.mail.times import moment


@dataclass(frozen=True)
class SenderSummary:
    address: str
    name: str
    kind: Kind
    vip: bool
    count: int
    in_inbox: int
    unread_share: float
    last_date: datetime
    can_unsubscribe: bool
    inbox_id: str
    message_id: str
    """Their latest message that offers a way to unsubscribe, or else their latest."""
    unsubscribed_at: datetime | None
    unsubscribe_method: str | None
    """With a link or a draft, the user had a step left, which Mailpane cannot see."""
    wrote_since: bool | None


@dataclass(frozen=True)
class Senders:
    """Lists senders, the busiest first."""

    mailboxes: Mailboxes
    unsubscribes: Unsubscribes

    def page(
        self, user_id: str, inbox: str | None, kind: Kind | None, page: slice
    ) -> tuple[list[SenderSummary], int, Coverage]:
        """One page of senders, and how many there are."""
        coverage = coverage_of(self.mailboxes.of(user_id, inbox), Tier.WINDOW)
        seen = defaultdict(list)
        for mailbox in coverage.readable():
            for one in mailbox.index.statistics.correspondents(kind):
                seen[one.address].append((mailbox, one))
        order = sorted(seen, key=lambda key: (-sum(one.messages for _, one in seen[key]), key))
        left = self.unsubscribes.of(user_id)
        summaries = (_summary(seen[address], left.get(address)) for address in order[page])
        return list(filter(None, summaries)), len(order), coverage


def _summary(
    seen: list[tuple[Mailbox, Correspondent]], left: tuple[str, float] | None
) -> SenderSummary | None:
    count = sum(one.messages for _, one in seen)
    last = max((one for _, one in seen), key=lambda one: one.last_key)
    mailbox, best = max(seen, key=lambda pair: (pair[1].offer_key or 0, pair[1].last_key))
    key = best.offer_key or best.last_key
    card = mailbox.index.cards_by_key([key]).get(key)
    return card and SenderSummary(
        address=best.address,
        name=card.sender_name,
        kind=kind_of(last.last_flags),
        vip=bool(last.last_flags & Flag.VIP),
        count=count,
        in_inbox=sum(one.in_inbox for _, one in seen),
        unread_share=round(sum(one.unread for _, one in seen) / count, 3),
        last_date=moment(time_of(last.last_key)),
        can_unsubscribe=best.offer_key is not None,
        inbox_id=mailbox.id,
        message_id=card.id,
        unsubscribed_at=moment(left[1]) if left else None,
        unsubscribe_method=left[0] if left else None,
        wrote_since=time_of(last.last_key) > left[1] if left else None,
    )
