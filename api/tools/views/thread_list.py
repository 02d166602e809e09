"""The inbox view's list: a page of threads, with all that the view draws around it."""

from collections import Counter
from typing import Annotated, Any, Literal, Self

from pydantic import model_validator

from api.tool import Caller, tool
from api.tools.change.rules import RuleEntry, rule_entry
from api.tools.common.fields import ANY_CASE, Camel, Id, QueryText
from api.tools.common.rows import (
    Paged,
    Person,
    SearchRow,
    marks_of,
    match_of,
    paged,
    people,
    row_of,
)
from api.tools.read.inbox import ShowInbox
from api.tools.read.inboxes import InboxEntry, inbox_entry
from index.labels import DONE
from index.records import Card
from index.search.matching import Match
from workers.mail.brief import SECTIONS, Briefing, Item, Section
from workers.mail.inboxes import InboxDirectory
from workers.mail.listing import Listing
from workers.mail.lists import Lists, count_ranked
from workers.mail.pending import Pending, PendingKind
from workers.mail.search import Order, Search, Searcher
from workers.mail.thread_rows import Place, WholeThread, as_threads

_PENDING: dict[str, tuple[PendingKind, ...]] = {
    "snoozed": ("snooze", "follow_up"),
    "scheduled": ("send", "approval"),
}


class ListThreads(ShowInbox):
    of: Annotated[
        Literal["filter", "ranking", "search", "brief", "snoozed", "scheduled"], ANY_CASE
    ] = "filter"
    query: QueryText = None
    search_sort: Annotated[Order, ANY_CASE] = "date"

    @model_validator(mode="after")
    def _has_what_to_search_for(self) -> Self:
        if self.of == "search" and not self.query:
            raise ValueError("A search needs a query.")
        return self


class LabelName(Camel):
    id: Id
    name: str


class ThreadRow(SearchRow):
    """`unread`, `starred`, `vip`, `pending` and `hasAttachments` are the whole thread's."""

    message_ids: list[str]
    people: list[Person]
    """Its latest senders. If they are all the user, those who were written to."""
    outgoing: bool
    place: Place
    has_draft: bool
    labels: list[LabelName]
    section: Section | None = None
    note: str | None = None
    url: str | None = None
    """With `section` and `note`, as in get_brief. A thread can be in several sections."""


class Banner(Camel):
    text: str
    url: str | None
    """A page of this server that puts it right."""
    dismiss_id: str | None


class ThreadList(Paged):
    rows: list[ThreadRow]
    is_near: bool
    """No mail has all the words, so the rows are the nearest."""
    counts: dict[str, int]
    sections: dict[str, int]
    """The size of each section of the brief."""
    new_rules: list[RuleEntry]
    """Those that an agent has saved since the last triage. They count as due."""
    labels: list[LabelName]
    """The user's own, for the navigation."""
    inboxes: list[InboxEntry]
    notices: list[Banner]


@tool(app_only=True, text=lambda result: f"{len(result.rows)} threads.")
def inbox_view_threads(
    caller: Caller,
    request: ListThreads,
    lists: Lists,
    search: Searcher,
    directory: InboxDirectory,
    briefing: Briefing,
    pending: Pending,
) -> ThreadList:
    """A page of threads for the inbox view. In the brief, `limit` is for each section."""
    user_id, inbox, query, page = caller.user_id, request.inbox, request.query, request.page
    found, counts = lists.filtered(user_id, inbox, request.choice._replace(group="thread"), page)
    ranked, is_near = count_ranked(found.coverage), False
    matches: dict[Card, Match | None] = {}
    brief = briefing.brief(user_id, inbox, request.time_zone, request.limit)
    waiting = Counter(item.kind for item in pending.of(user_id, inbox)[0])
    if request.of == "brief":
        found = Listing([], brief.totals.total(), None, brief.coverage)
    elif request.of in _PENDING:
        found = pending.listing(user_id, inbox, _PENDING[request.of], page)
    elif request.of == "search":
        asked = Search(query or "", request.search_sort, "thread", True, request.time_zone)
        results = search.page(user_id, inbox, asked, page)
        shown = results.near or results
        found = results.listing._replace(entries=shown.listing.entries)
        matches = {one.card: match for one, match in zip(found.entries, shown.matches, strict=True)}
        is_near = bool(results.near and found.entries)
    elif request.of == "ranking":
        found = lists.ranked(user_id, inbox, query, page, show_last=False)
        if found.total is None and not query:
            found = found._replace(total=ranked)
    rows = [_row(one) | match_of(matches.get(one.entry.card)) for one in as_threads(found.entries)]
    if request.of == "brief":
        rows = [row for name in SECTIONS for row in _section_rows(name, brief.items[name])]
    sizes = {name: sum(waiting[kind] for kind in kinds) for name, kinds in _PENDING.items()}
    sizes |= {"ranked": ranked, "brief": brief.totals.total(), "approvals": waiting["approval"]}
    labels = {one.name: one for its in directory.labels(user_id, inbox)[0].values() for one in its}
    return ThreadList(
        **paged(found.total, found.next_offset, found.coverage),
        rows=list(map(ThreadRow.model_validate, rows)),
        is_near=is_near,
        counts={**counts, **sizes},
        sections={name: brief.totals[name] for name in SECTIONS},
        new_rules=list(map(rule_entry, brief.new_rules)),
        labels=[
            LabelName(id=one.id, name=name)
            for name, one in sorted(labels.items(), key=lambda pair: pair[0].casefold())
            if one.type == "user" and name != DONE
        ],
        inboxes=list(map(inbox_entry, directory.summaries(user_id)[0])),
        # Having no inbox is the list's empty state, and needs no banner.
        notices=[
            Banner(text=notice.text, url=notice.link, dismiss_id=notice.action_id)
            for notice in found.coverage.notices
            if notice.code != "no_inbox"
        ],
    )


def _section_rows(section: Section, items: list[Item]) -> list[dict[str, Any]]:
    why = {one.entry.card: {"note": one.note or None, "url": one.url} for one in items}
    threads = as_threads([one.entry for one in items])
    return [_row(one) | why[one.entry.card] | {"section": section} for one in threads]


def _row(thread: WholeThread) -> dict[str, Any]:
    return {
        **row_of(thread.entry),
        **marks_of(thread.labels, thread.flags),
        "message_ids": thread.message_ids,
        "people": people(thread.people),
        "outgoing": thread.is_outgoing,
        "place": thread.place,
        "has_draft": thread.has_draft,
        "labels": [LabelName(id=label.id, name=label.name) for label in thread.user_labels],
    }
