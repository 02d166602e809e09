"""Who writes to the user."""

from datetime import datetime
from typing import Annotated

from api.tool import Caller, tool
from api.tools.common.fields import ANY_CASE, Camel, InboxName, Paging
from api.tools.common.rows import Paged, paged
from api.tools.common.tables import footer, table
from index.records import Kind
from workers.mail.coverage import Coverage
from workers.mail.listing import next_offset
from workers.mail.senders import Senders, SenderSummary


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
    unsubscribed_at: datetime | None
    unsubscribe_method: str | None
    wrote_since: bool | None


class SenderPage(Paged):
    senders: list[SenderEntry]


def senders_text(page: SenderPage) -> str:
    headings = "sender kind count inInbox unread last canUnsubscribe inboxId messageId".split()
    rows = (
        [
            *(f"{one.name[:60]} <{one.address}>", one.kind, one.count, one.in_inbox),
            *(f"{one.unread_share:.0%}", f"{one.last_date:%Y-%m-%d}"),
            *(_unsubscribing(one), one.inbox_id, one.message_id),
        ]
        for one in page.senders
    )
    listed = table(headings, rows) if page.senders else "No senders here."
    return f"{listed}\n\n{footer(page, len(page.senders))}"


def _unsubscribing(sender: SenderEntry) -> str:
    if not sender.unsubscribed_at:
        return "yes" if sender.can_unsubscribe else "no"
    how = "unsubscribed" if sender.unsubscribe_method == "one_click" else "began unsubscribing"
    since = "has written since" if sender.wrote_since else "silent since"
    return f"{how} {sender.unsubscribed_at:%Y-%m-%d}, {since}"


@tool(text=senders_text)
def list_senders(caller: Caller, request: ListSenders, senders: Senders) -> SenderPage:
    """List senders, busiest first, with the share unread and a message to unsubscribe by."""
    found = senders.page(caller.user_id, request.inbox, request.kind, request.page)
    return sender_page(*found, request.page)


def sender_page(
    senders: list[SenderSummary], total: int, coverage: Coverage, page: slice
) -> SenderPage:
    entries = [SenderEntry(**vars(one)) for one in senders]
    return SenderPage(senders=entries, **paged(total, next_offset(page, total), coverage))
