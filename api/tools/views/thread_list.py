"""The inbox view's list: a page of threads, with all that the view draws around it."""

import re
from collections.abc import Set
from functools import reduce
from operator import or_
from typing import Annotated, Literal, Self

from pydantic import model_validator

from api.arguments import validate
from api.tool import Caller, tool
from api.tools.common.fields import ANY_CASE, Arguments, Camel, Id, QueryText
from api.tools.common.rows import Page, Paged, Person, Row, best_first, paged, rows_of
from api.tools.read.inbox import ShowInbox, inbox_page
from api.tools.read.inboxes import InboxEntry, list_inboxes
from api.tools.read.search import Search, query_for, search_mailbox
from index.labels import DRAFT, INBOX, SPAM, STARRED, TRASH, UNREAD, UNSENT
from index.query import listings, lists
from index.query.listings import Member
from index.store.backlog import Tier
from index.store.files import Files
from index.store.messages import Mark
from index.store.sort_key import thread_key
from index.triage.filters import Condition
from workers.accounts.connect import RECONNECT_PATH
from workers.accounts.mailbox import Mailbox
from workers.mail.coverage import coverage_of, opening
from workers.mail.search import find_threads

PEOPLE_SHOWN = 3

Place = Literal["inbox", "archive", "trash", "spam"]


class ListThreads(ShowInbox):
    of: Annotated[Literal["filter", "ranking", "search"], ANY_CASE] = "filter"
    query: QueryText = None

    @model_validator(mode="after")
    def _has_what_to_search_for(self) -> Self:
        if self.of == "search" and not self.query:
            raise ValueError("A search needs a query.")
        return self


class LabelName(Camel):
    id: Id
    name: str


class ThreadRow(Row):
    """`unread`, `starred`, `vip`, `pending` and `hasAttachments` are the whole thread's."""

    message_ids: list[str]
    people: list[Person]
    """Its latest senders. If they are all the user, those who were written to."""
    outgoing: bool
    place: Place
    has_draft: bool
    labels: list[LabelName]


class Notice(Camel):
    text: str
    url: str | None
    """A page of this server that puts it right."""


class ThreadList(Paged):
    rows: list[ThreadRow]
    counts: dict[str, int]
    inboxes: list[InboxEntry]
    notices: list[Notice]


@tool(app_only=True, text=lambda result: f"{len(result.rows)} threads.")
def inbox_view_threads(caller: Caller, request: ListThreads) -> ThreadList:
    """A page of a filter, of the ranking or of a search, by thread, for the inbox view."""
    mailboxes = {one.id: one for one in caller.node.mailboxes.of(caller.user_id, request.inbox)}
    filtered = inbox_page(caller, request.model_copy(update={"group": "thread"}), request.inbox)
    ranked = sum(
        lists.counts(one.index, {"all": Condition(Mark.RANKED)}, "thread")["all"]
        for one in opening(mailboxes.values()).opened
    )
    page: Page = filtered
    if request.of == "search":
        given = request.model_dump(include={"query", "inbox", "offset", "limit", "time_zone"})
        page = search_mailbox(caller, validate(Search, given))
    elif request.of == "ranking":
        page = _ranking(caller, request, list(mailboxes.values()), ranked)
    firsts: dict[tuple[str, str], Row] = {}
    for row in page.rows:
        firsts.setdefault((row.inbox_id, row.thread_id), row)
    threads = {
        (id, row.thread_id): row
        for id, mailbox in mailboxes.items()
        for row in _as_threads(mailbox, [row for row in firsts.values() if row.inbox_id == id])
    }
    return ThreadList(
        **{name: getattr(page, name) for name in Paged.model_fields},
        rows=[threads[key] for key in firsts if key in threads],
        counts=filtered.counts | {"ranked": ranked},
        inboxes=list_inboxes(caller, Arguments()).inboxes,
        notices=_notices(caller, list(mailboxes.values()), page.warnings),
    )


def _ranking(caller: Caller, request: ListThreads, mailboxes: list[Mailbox], total: int) -> Page:
    now, coverage, hits = caller.node.clock(), coverage_of(mailboxes, Tier.CONTEXT), []
    query = query_for(caller, request.query, in_inbox=True) if request.query else None
    for mailbox in coverage.readable():
        among = find_threads(mailbox, query(mailbox), coverage) if query else None
        hits += [(mailbox, hit) for hit in lists.ranked(mailbox.index, now, request.end + 1, among)]
    rows = rows_of(best_first(hits, now)[request.offset : request.end], now)
    known = len(hits) if len(hits) <= request.end else None if query else total
    return Page.model_validate(paged(request, known, coverage) | {"rows": rows})


def _as_threads(mailbox: Mailbox, rows: list[Row]) -> list[ThreadRow]:
    if not rows:
        return []
    members = listings.members(mailbox.index, [thread_key(row.thread_id) for row in rows])
    names = {one.id: one.name for one in mailbox.index.labels.visible() if one.type == "user"}
    with mailbox.index.folder.opened() as files:
        threads = [_thread(files, row, members[thread_key(row.thread_id)], names) for row in rows]
    return [thread for thread in threads if thread]


def _thread(
    files: Files, row: Row, members: list[Member], label_names: dict[str, str]
) -> ThreadRow | None:
    place = _place(set(row.label_ids))
    # What was thrown away is apart from the rest of its thread, as in Gmail.
    together = {place} if place in ("trash", "spam") else {"inbox", "archive"}
    held = [one for one in members if _place(one.labels) in together]
    mail = [one for one in held if one.labels.isdisjoint(UNSENT)] or held
    if not mail:
        return None
    labels = {label for one in mail for label in one.labels}
    marks = reduce(or_, (one.marks for one in mail))
    others = [one.key for one in mail if not one.marks & Mark.MINE]
    outgoing = not others or bool(mail[-1].marks & Mark.WAITING)
    whole = {
        "unread": UNREAD in labels,
        "starred": STARRED in labels,
        "vip": bool(marks & Mark.VIP),
        "pending": bool(marks & Mark.PENDING),
        "has_attachments": bool(marks & Mark.HAS_ATTACHMENTS),
    }
    return ThreadRow(
        **dict(row) | whole,
        message_ids=[one.id for one in mail],
        people=_recipients(files, mail[-1].key) if outgoing else _senders(files, others),
        outgoing=outgoing,
        place=_place(labels),
        has_draft=any(DRAFT in one.labels for one in held),
        labels=[LabelName(id=id, name=name) for id, name in label_names.items() if id in labels],
    )


def _place(labels: Set[str]) -> Place:
    if TRASH in labels:
        return "trash"
    return "spam" if SPAM in labels else "inbox" if INBOX in labels else "archive"


def _senders(files: Files, keys: list[int]) -> list[Person]:
    cards = sorted(files.bodies.cards(keys[-3 * PEOPLE_SHOWN :]).values(), reverse=True)
    names = {card.sender: card.sender_name for card in cards}
    return [Person(name=name, address=address) for address, name in names.items()][:PEOPLE_SHOWN]


def _recipients(files: Files, key: int) -> list[Person]:
    people = [one for mail in files.bodies.parsed([key]).values() for one in mail.envelope.to]
    return [Person(name=one.name, address=one.address) for one in people[:PEOPLE_SHOWN]]


def _notices(caller: Caller, mailboxes: list[Mailbox], warnings: list[str]) -> list[Notice]:
    disconnected = [
        Notice(
            text=f"{one.inbox.name} is disconnected from Google, so its new mail is not arriving.",
            url=caller.node.linking.reconnect_url(one.inbox),
        )
        for one in mailboxes
        if one.inbox.needs_reconnect
    ]
    # Having no inbox is the list's empty state, and needs no notice.
    others = [warning for warning in warnings if mailboxes and RECONNECT_PATH not in warning]
    return disconnected + [_notice(caller, warning) for warning in others]


def _notice(caller: Caller, warning: str) -> Notice:
    """A link at the end becomes a button, but only our own: a warning can quote mail."""
    ours = re.escape(caller.node.options.public_url)
    if link := re.search(rf"(?::| at)? ({ours}/\S+?)\.?$", warning):
        return Notice(text=warning[: link.start()].rstrip(".") + ".", url=link[1])
    return Notice(text=warning, url=None)
