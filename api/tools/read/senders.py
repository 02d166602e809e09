"""Who writes to the user."""

from collections import defaultdict
from datetime import datetime
from typing import Annotated, Any

from api.tool import Caller, tool
from api.tools.common.fields import ANY_CASE, Camel, InboxName, Paging, moment
from api.tools.common.rows import Paged, paged
from api.tools.common.tables import footer, table
from index.query.correspondents import Correspondent, correspondents
from index.records import Kind
from index.store.backlog import Tier
from index.store.messages import Mark, kind_of
from index.store.sort_key import time_of
from workers.accounts.mailbox import Mailbox
from workers.mail.coverage import coverage_of


class ListSenders(Paging):
    inbox: InboxName = None
    kind: Annotated[Kind | None, ANY_CASE] = None


class SenderEntry(Camel):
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


class SenderPage(Paged):
    senders: list[SenderEntry]


def senders_text(page: SenderPage) -> str:
    headings = "sender kind count inInbox unread last canUnsubscribe inboxId messageId".split()
    rows = (
        [
            *(f"{one.name[:60]} <{one.address}>", one.kind, one.count, one.in_inbox),
            *(f"{one.unread_share:.0%}", f"{one.last_date:%Y-%m-%d}"),
            *("yes" if one.can_unsubscribe else "no", one.inbox_id, one.message_id),
        ]
        for one in page.senders
    )
    listed = table(headings, rows) if page.senders else "No senders here."
    return f"{listed}\n\n{footer(page, len(page.senders))}"


@tool(text=senders_text)
def list_senders(caller: Caller, request: ListSenders) -> SenderPage:
    """List senders, busiest first, with the share unread and a message to unsubscribe by."""
    mailboxes = caller.node.mailboxes.of(caller.user_id, request.inbox)
    coverage = coverage_of(mailboxes, Tier.WINDOW)
    by_address = defaultdict(list)
    for mailbox in coverage.readable():
        for one in correspondents(mailbox.index, request.kind):
            by_address[one.address].append((mailbox, one))
    order = sorted(by_address, key=lambda a: (-sum(one.messages for _, one in by_address[a]), a))
    entries = (_entry(by_address[address]) for address in order[request.offset : request.end])
    page = paged(request, len(order), coverage)
    return SenderPage.model_validate(page | {"senders": list(filter(None, entries))})


def _entry(seen: list[tuple[Mailbox, Correspondent]]) -> dict[str, Any] | None:
    count = sum(one.messages for _, one in seen)
    last = max((one for _, one in seen), key=lambda one: one.last_key)
    mailbox, best = max(seen, key=lambda pair: (pair[1].offer_key or 0, pair[1].last_key))
    key = best.offer_key or best.last_key
    with mailbox.index.folder.opened() as files:
        card = files.bodies.cards([key]).get(key)
    return card and {
        "address": best.address,
        "name": card.sender_name,
        "kind": kind_of(last.last_marks),
        "vip": bool(last.last_marks & Mark.VIP),
        "count": count,
        "in_inbox": sum(one.in_inbox for _, one in seen),
        "unread_share": round(sum(one.unread for _, one in seen) / count, 3),
        "last_date": moment(time_of(last.last_key)),
        "can_unsubscribe": best.offer_key is not None,
        "inbox_id": mailbox.id,
        "message_id": card.id,
    }
