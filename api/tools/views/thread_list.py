"""The inbox view's list: a page of threads, with all that the view draws around it."""

from typing import Annotated, Any, Literal, Self

from pydantic import model_validator

from api.tool import Caller, tool
from api.tools.change.rules import RuleEntry, rule_entry
from api.tools.common.fields import ANY_CASE, Camel, QueryText
from api.tools.common.rows import (
    Paged,
    match_of,
    paged,
)
from api.tools.read.inbox import ShowInbox
from api.tools.read.inboxes import InboxEntry, inbox_entry
from api.tools.views.rows import DraftRow, LabelName, ThreadRow, draft_row, thread_row
from index.labels import DONE
from index.records import Card
from index.search.matching import Match
from workers.mail.brief import SECTIONS, Briefing, Item, Section
from workers.mail.inboxes import InboxDirectory
from workers.mail.listing import Listing, next_offset
from workers.mail.lists import Lists, count_ranked
from workers.mail.search import Order, Search, Searcher
from workers.mail.thread_rows import as_threads
from workers.mail.timers import LISTS, DraftLine, WaitingLists

SHOWN_OF_EACH_SECTION = 5
DONE_QUERY = f'label:"{DONE}"'

Source = Literal[
    "filter", "ranking", "search", "brief", "snoozed", "drafts", "scheduled", "approvals"
]


class ListThreads(ShowInbox):
    of: Annotated[Source, ANY_CASE] = "filter"
    section: Section | None = None
    """A page of this section of the brief, in place of the top of each."""
    query: QueryText = None
    search_sort: Annotated[Order, ANY_CASE] = "date"

    @model_validator(mode="after")
    def _has_what_to_search_for(self) -> Self:
        if self.of == "search" and not self.query:
            raise ValueError("A search needs a query.")
        return self


class Banner(Camel):
    text: str
    url: str | None
    """A page of this server that puts it right."""
    dismiss_id: str | None


class ThreadList(Paged):
    rows: list[ThreadRow]
    drafts: list[DraftRow]
    """In place of `rows`, for drafts, scheduled sends and approvals."""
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
    waiting: WaitingLists,
) -> ThreadList:
    """A page of threads for the inbox view."""
    user_id, inbox, query, page = caller.user_id, request.inbox, request.query, request.page
    found, counts = lists.filtered(user_id, inbox, request.choice._replace(group="thread"), page)
    ranked, is_near = count_ranked(found.coverage), False
    matches: dict[Card, Match | None] = {}
    in_brief = page if request.section else slice(SHOWN_OF_EACH_SECTION)
    brief = briefing.brief(user_id, inbox, request.time_zone, in_brief.stop)
    drafts: list[DraftLine] = []
    if request.of == "brief":
        total = brief.totals[request.section] if request.section else brief.totals.total()
        goes_on = next_offset(page, total) if request.section else None
        found = Listing([], total, goes_on, brief.coverage)
    elif request.of == "drafts" or request.of in LISTS:
        found, drafts = waiting.page(user_id, inbox, request.of, page)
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
    rows = [
        thread_row(one) | match_of(matches.get(one.entry.card)) for one in as_threads(found.entries)
    ]
    if request.of == "brief":
        names = [request.section] if request.section else SECTIONS
        rows = [row for name in names for row in _section_rows(name, brief.items[name][in_brief])]
    sizes = waiting.sizes(user_id, inbox)
    sizes |= {"ranked": ranked, "brief": brief.totals.total()}
    labels = {one.name: one for its in directory.labels(user_id, inbox)[0].values() for one in its}
    return ThreadList(
        **paged(found.total, found.next_offset, found.coverage),
        rows=list(map(ThreadRow.model_validate, rows)),
        drafts=list(map(draft_row, drafts)),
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
        # Having no inbox, or nothing marked done yet, is a list's empty state and needs no banner.
        notices=[
            Banner(text=notice.text, url=notice.link, dismiss_id=notice.action_id)
            for notice in found.coverage.notices
            if notice.code != "no_inbox" and (notice.code, query) != ("unknown_label", DONE_QUERY)
        ],
    )


def _section_rows(section: Section, items: list[Item]) -> list[dict[str, Any]]:
    why = {one.entry.card: {"note": one.note or None, "bounced": one.has_bounced} for one in items}
    threads = as_threads([one.entry for one in items])
    return [thread_row(one) | why[one.entry.card] | {"section": section} for one in threads]
