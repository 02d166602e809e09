"""Searching: the index answers, and the provider is asked for what the index cannot know."""

import math
from dataclasses import dataclass
from zoneinfo import ZoneInfo

from index.clock import Clock
from index.errors import Refusal, TooLarge
from index.notice import Notice
from index.records import Tier
from index.results import Found, Hit
from index.search.query import Query
from index.search.syntax import parse
from index.sort_key import key_at, thread_key
from index.state.profiles import Profiles
from workers.inboxes.mailbox import Mailbox
from workers.inboxes.mailboxes import Mailboxes
from workers.inboxes.provider_errors import calling_provider
from workers.mail.coverage import Coverage, coverage_of, holds
from workers.mail.listing import Listing, merge
from workers.mail.lookup import unknown_label
from workers.mail.times import zone_of

FETCHED_PER_SEARCH = 51
"""A page, and the row that shows if there is another. Each costs 1% of a minute's quota."""
MOST_LISTED = 10_000

Queries = dict[Mailbox, Query]
"""One query as each inbox reads it: `me` stands for that inbox's addresses."""


@dataclass(frozen=True)
class Searcher:
    """Searches a user's inboxes with Gmail's syntax."""

    mailboxes: Mailboxes
    profiles: Profiles
    clock: Clock

    def page(
        self, user_id: str, inbox: str | None, text: str, page: slice, time_zone: str | None = None
    ) -> Listing:
        """A page of the matches, newest first."""
        coverage = coverage_of(self.mailboxes.of(user_id, inbox), None)
        queries = self.parse(user_id, text, coverage, time_zone=time_zone)
        hits, total = find_messages(queries, page.stop + 1, coverage)
        entries = merge(hits, page, self.clock())
        if sum(map(len, hits.values())) > page.stop:
            return Listing(entries, total, page.stop, coverage)
        # A match may have been deleted while it was being fetched, with more behind it.
        goes_on = entries and total is None and coverage.complete
        return Listing(entries, total, page.start + len(entries) if goes_on else None, coverage)

    def select(
        self, user_id: str, inbox: str | None, text: str, *, in_inbox: bool, limit: int
    ) -> tuple[dict[Mailbox, list[str]], Coverage]:
        """The ids of all matches that are held, for a change. Refuses more than `limit`."""
        coverage = coverage_of(self.mailboxes.of(user_id, inbox), None)
        queries = self.parse(user_id, text, coverage, in_inbox=in_inbox)
        # Under a minus sign, a mistyped label would choose all mail.
        for query in queries.values():
            for name, is_negated in _unknown_labels(query, coverage.opened).items():
                if is_negated:
                    raise unknown_label(name, coverage.opened)
        hits, _ = find_messages(queries, limit + 1, coverage, fetch=False)
        if sum(map(len, hits.values())) > limit:
            raise TooLarge(
                f"More than {limit:,} messages match. Narrow the query, as with before:."
            )
        chosen: dict[Mailbox, list[str]] = {}
        for entry in merge(hits, slice(limit), self.clock()):
            chosen.setdefault(entry.mailbox, []).append(entry.card.id)
        return chosen, coverage

    def parse(
        self,
        user_id: str,
        text: str,
        coverage: Coverage,
        *,
        time_zone: str | None = None,
        in_inbox: bool = False,
    ) -> Queries:
        """The query for each readable inbox. A malformed one is refused, even with no inbox."""
        zone, now = zone_of(self.profiles.of(user_id), time_zone) or ZoneInfo("UTC"), self.clock()
        for_anyone, queries = parse(text, zone=zone, now=now), {}
        for name in _unknown_labels(for_anyone, coverage.readable()):
            coverage.notices.append(Notice("unknown_label", f"There is no label {name[:100]!r}."))
        for mailbox in coverage.readable():
            query = for_anyone
            if query.unanswerable:  # `me` is unanswerable until it is given addresses.
                query = parse(text, zone=zone, now=now, me=mailbox.inbox.addresses)
            queries[mailbox] = query.in_inbox() if in_inbox else query
        return queries


def find_messages(
    queries: Queries, count: int, coverage: Coverage, *, fetch: bool = True
) -> tuple[dict[Mailbox, list[Hit]], int | None]:
    """Each inbox's newest `count` matches, and the total unless there may be more."""
    found = {one: _find_in(one, query, count, fetch, coverage) for one, query in queries.items()}
    hits = {mailbox: one.hits for mailbox, one in found.items()}
    is_all = all(one.total is not None for one in found.values())
    return hits, sum(map(len, hits.values())) if is_all else None


def find_threads(mailbox: Mailbox, query: Query, coverage: Coverage) -> set[int]:
    """The keys of the threads with a match. The provider names them, so nothing is fetched."""
    threads = mailbox.index.search.threads(query)
    if query.unanswerable and _can_ask(mailbox, query, coverage):
        try:
            with calling_provider(mailbox):
                matches = mailbox.provider.search(query, MOST_LISTED)
        except Refusal as refusal:
            coverage.lacks(_not_asked(mailbox, refusal))
        else:
            threads = threads.union(map(thread_key, matches.thread_ids))
            if matches.has_more:
                coverage.lacks(_truncated(mailbox))
    return threads


def _unknown_labels(query: Query, mailboxes: list[Mailbox]) -> dict[str, bool]:
    """The `label:` names that none of these inboxes has, and whether each is negated."""
    each = [query.unknown_labels(mailbox.index.labels) for mailbox in mailboxes] or [{}]
    return {name: each[0][name] for name in each[0] if all(name in one for one in each)}


def _find_in(mailbox: Mailbox, query: Query, count: int, fetch: bool, coverage: Coverage) -> Found:
    found = mailbox.index.search.messages(query, count, now=mailbox.clock())
    complete_from = _complete_from(mailbox, query)
    if complete_from == 0:
        return found
    wanted = count
    if complete_from is not None:
        # Gmail reads mail a little differently, so it is asked only about what is not held.
        wanted -= sum(hit.key >= key_at(complete_from) for hit in found.hits)
        query = query.before(complete_from)
    if not wanted:
        return Found(found.hits, None)
    if not _can_ask(mailbox, query, coverage):
        return found
    remote = _ask_provider(mailbox, query, wanted, fetch, coverage)
    hits = sorted({hit.key: hit for hit in found.hits + remote.hits}.values(), reverse=True)
    is_all = found.total is not None and remote.total is not None and len(hits) <= count
    return Found(hits[:count], len(hits) if is_all else None)


def _ask_provider(
    mailbox: Mailbox, query: Query, count: int, fetch: bool, coverage: Coverage
) -> Found:
    """Those of the provider's newest matches that are held, or can be fetched at once."""
    index, provider = mailbox.index, mailbox.provider
    # The provider has not seen the pending changes, so the index decides for those messages.
    changed = index.lists.pending_ids() if index.overlay and not query.unanswerable else set()
    ids: list[str] = []
    is_all = False
    try:
        with calling_provider(mailbox):
            matches = provider.search(query, min(count + len(changed), MOST_LISTED))
            ids = [id for id in matches.ids if id not in changed]
            if matches.has_more and len(ids) < count:
                coverage.lacks(_truncated(mailbox))
            has_more, ids = matches.has_more or len(ids) > count, ids[:count]
            held = index.cards(ids)
            lacking = [id for id in ids if id not in held]
            fetched = lacking[:FETCHED_PER_SEARCH] if fetch else []
            provider.fetch(fetched)
        if len(lacking) > len(fetched):
            text = f"{provider.name} has more matches in {mailbox.inbox.name} than are fetched yet."
            hint = "Each call of search_mailbox fetches another page of them."
            coverage.lacks(Notice("not_fetched", text, hint))
        is_all = not has_more and len(lacking) == len(fetched)
    except Refusal as refusal:
        coverage.lacks(_not_asked(mailbox, refusal))
    hits = index.lists.by_key((card.key for card in index.cards(ids).values()), now=mailbox.clock())
    return Found(hits, len(hits) if is_all else None)


def _complete_from(mailbox: Mailbox, query: Query) -> int | None:
    """The time from which the index holds every match, if there is one."""
    if query.unanswerable:
        return None
    if holds(mailbox, Tier.INBOX if query.only_inbox else Tier.BEYOND, query.earliest or 0):
        return 0
    if holds(mailbox, Tier.WINDOW):
        return math.ceil(mailbox.provider.progress().window_start)
    return None


def _can_ask(mailbox: Mailbox, query: Query, coverage: Coverage) -> bool:
    """Whether the provider can be searched. Notes in `coverage` what its answer would miss."""
    name, searches = mailbox.inbox.name, mailbox.provider.capabilities.searches
    only_gmail = f"Only Gmail can answer {', '.join(query.unanswerable)}"
    if not searches:
        text = f"{only_gmail}, and {name} is an import. Mail that matches only by that is missing."
        coverage.lacks(Notice("not_searched", text))
    elif query.unanswerable and mailbox.index.overlay:
        text = f"{only_gmail}, and it has yet to get the latest changes to {name}."
        coverage.lacks(Notice("not_searched", f"{text} Ask again in a moment."))
    return searches and not mailbox.inbox.needs_reconnect


def _truncated(mailbox: Mailbox) -> Notice:
    text = f"Only {mailbox.provider.name}'s newest {MOST_LISTED:,} matches were considered."
    return Notice("truncated", text)


def _not_asked(mailbox: Mailbox, refusal: Refusal) -> Notice:
    text = f"Matches that only {mailbox.provider.name} has for {mailbox.inbox.name} may be missing."
    return Notice("not_searched", text, str(refusal))
