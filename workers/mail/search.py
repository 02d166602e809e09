"""Searching: the index answers, and the provider is asked for what the index cannot know."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple
from zoneinfo import ZoneInfo

from index import labels
from index.clock import Clock
from index.errors import Invalid, Refusal, TooLarge
from index.notice import Notice
from index.records import Flag, Tier
from index.results import Found, Group, Hit, first_of_threads
from index.search.matching import Match
from index.search.query import EVERYTHING, SCHEDULED, SNOOZED, Judged, Query, Unanswerable
from index.search.syntax import parse
from index.sort_key import key_at, thread_key
from index.state.outbox import State
from index.state.profiles import Profiles
from workers.inboxes.mailbox import Mailbox
from workers.inboxes.mailboxes import Mailboxes
from workers.inboxes.provider_errors import calling_provider
from workers.mail import relevance
from workers.mail.coverage import Coverage, coverage_of, holds, note_unread_files
from workers.mail.listing import Entry, Listing, entries_of, merge, next_offset
from workers.mail.lookup import unknown_label
from workers.mail.times import zone_of

FETCHED_PER_SEARCH = 51
"""A page, and the row that shows if there is another. Each costs 1% of a minute's quota."""
MOST_LISTED = 10_000
NEAR = 5

Queries = dict[Mailbox, Query]
"""One query as each inbox reads it: `me` stands for that inbox's addresses."""
Order = Literal["date", "relevance"]


class Search(NamedTuple):
    query: str
    sort: Order = "date"
    group: Group = "message"
    passages: bool = False
    """A relevance search always has them."""
    time_zone: str | None = None


class Results(NamedTuple):
    listing: Listing
    matches: list[Match | None]
    """One for each entry."""
    near: "Results | None"


@dataclass(frozen=True)
class Searcher:
    """Searches a user's inboxes with Gmail's syntax."""

    mailboxes: Mailboxes
    profiles: Profiles
    clock: Clock

    def page(self, user_id: str, inbox: str | None, search: Search, page: slice) -> Results:
        """A page of the matches. If plain words match nothing, the nearest mail comes with it."""
        by_relevance = search.sort == "relevance"
        mailboxes = self.mailboxes.of(user_id, inbox)
        coverage = coverage_of(mailboxes, None)
        text = _as_prose(search.query) if by_relevance else search.query
        queries = self.parse(user_id, text, coverage, time_zone=search.time_zone)
        query = next(iter(queries.values()), Query(EVERYTHING))
        if by_relevance and query.words:
            for mailbox, its in queries.items():
                _note_unranked(mailbox, its, coverage)
            results = self._best(queries, search.group, page, coverage)
        else:
            listing = self._newest(queries, search.group, page, coverage)
            results = Results(listing, _matches(listing.entries, query, search.passages), None)
            if not (listing.entries or page.start) and query.without_plain_words() != query:
                near = self._best(queries, search.group, slice(0, NEAR), coverage)
                results = results._replace(near=near)
        if query.words:
            note_unread_files(coverage)
        return results

    def _newest(self, queries: Queries, group: Group, page: slice, coverage: Coverage) -> Listing:
        count = page.stop + 1
        while True:
            notices = len(coverage.notices)
            found, total = find_messages(queries, count, coverage)
            hits = found if group == "message" else {m: first_of_threads(found[m]) for m in found}
            rows = sum(map(len, hits.values()))
            # An inbox whose matches are cut short must have filled the page by itself.
            if all(len(hits[m]) > page.stop or len(found[m]) < count for m in found):
                break
            del coverage.notices[notices:]
            count *= 4
        entries, total = merge(hits, page, self.clock()), None if total is None else rows
        if rows > page.stop:
            return Listing(entries, total, page.stop, coverage)
        # A match may have been deleted while it was being fetched, with more behind it.
        goes_on = entries and total is None and coverage.complete
        return Listing(entries, total, page.start + len(entries) if goes_on else None, coverage)

    def _best(self, queries: Queries, group: Group, page: slice, coverage: Coverage) -> Results:
        now = self.clock()
        ranked, matcher = relevance.rank(queries, now)
        is_all = len(ranked) < relevance.MOST_RESULTS
        if group == "thread":
            firsts = {(one.mailbox, one.card.thread_id): one for one in reversed(ranked)}
            ranked = [one for one in ranked if firsts[one.mailbox, one.card.thread_id] is one]
        shown = relevance.read(ranked[page], matcher)
        found = entries_of([(one.mailbox, one.card) for one in shown], now)
        entries = [entry for entry in found if entry]
        matches = [one.match() for one, entry in zip(shown, found, strict=True) if entry]
        listing = Listing(
            entries, len(ranked) if is_all else None, next_offset(page, len(ranked)), coverage
        )
        return Results(listing, matches, None)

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
            query = with_schedule(query, mailbox)
            queries[mailbox] = (
                query.in_inbox() if in_inbox and not for_anyone.wants(SNOOZED) else query
            )
        return queries


def with_schedule(query: Query, mailbox: Mailbox) -> Query:
    """Fill in which of an inbox's messages are snoozed or scheduled."""
    index, terms = mailbox.index, query.terms
    if SNOOZED in terms:
        keys = tuple(card.key for card in index.cards(mailbox.schedule.snoozed).values())
        name, snoozes = SNOOZED.spelling, mailbox.provider.capabilities.snoozes
        query = query.replacing(
            SNOOZED, Unanswerable(name, name, keys) if snoozes else Judged(name, keys=keys)
        )
    if SCHEDULED in terms:
        drafts = {one.draft_id for one in mailbox.schedule.sends if one.state == State.SCHEDULED}
        ids = [ref.message_id for ref in mailbox.provider.known_drafts() if ref.draft_id in drafts]
        keys = tuple(card.key for card in index.cards(ids).values())
        keys += tuple(one.key for one in index.mirror.with_label(labels.SCHEDULED))
        query = query.replacing(SCHEDULED, Judged(SCHEDULED.spelling, keys=keys))
    if query.split()[1].unanswerable:
        raise Invalid(
            f"{', '.join(query.unanswerable)} is answered by {mailbox.provider.name} and "
            f"{', '.join(query.judged)} by Mailpane, so they cannot share an OR or a bracket."
        )
    return query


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
                matches = mailbox.provider.search(query.split()[0], MOST_LISTED)
        except Refusal as refusal:
            coverage.lacks(_not_asked(mailbox, refusal))
        else:
            theirs = set(map(thread_key, matches.thread_ids))
            if (ours := query.split()[1]).judged:
                theirs &= mailbox.index.search.threads(ours)
            threads |= theirs
            if matches.has_more:
                coverage.lacks(_truncated(mailbox))
    return threads


def _as_prose(text: str) -> str:
    """In a question, a lone quotation mark or bracket is punctuation, as in a 27" screen."""
    if text.count("(") != text.count(")"):
        text = text.replace("(", " ").replace(")", " ")
    return text.replace('"', " ") if text.count('"') % 2 else text


def _matches(entries: list[Entry], query: Query, passages: bool) -> list[Match | None]:
    """Without `passages`, only mail with attachments is read, to name the file that matches."""
    wanted = [one for one in entries if passages or one.hit.flags & Flag.HAS_ATTACHMENTS]
    rows = [relevance.Ranked(one.mailbox, one.card, None) for one in wanted if query.words]
    found = {
        (one.mailbox, one.card.key): one.match()
        for one in (relevance.read(rows, relevance.exact_matcher(query)) if rows else ())
    }
    return [found.get((one.mailbox, one.card.key)) for one in entries]


def _note_unranked(mailbox: Mailbox, query: Query, coverage: Coverage) -> None:
    """The provider cannot rank, so it is not asked."""
    if _complete_from(mailbox, query) != 0:
        name, server = mailbox.inbox.name, mailbox.provider.name
        lacking = ", ".join(query.unanswerable) or f"older mail that only {server} has"
        text = f"A search of {name} by best match leaves out {lacking}."
        coverage.lacks(Notice("not_searched", text, f"With sort: date, {server} is asked."))


def _unknown_labels(query: Query, mailboxes: list[Mailbox]) -> dict[str, bool]:
    """The `label:` names that none of these inboxes has, and whether each is negated."""
    each = [query.unknown_labels(mailbox.index.labels) for mailbox in mailboxes] or [{}]
    return {name: each[0][name] for name in each[0] if all(name in one for one in each)}


def _find_in(mailbox: Mailbox, query: Query, count: int, fetch: bool, coverage: Coverage) -> Found:
    found = mailbox.index.search.messages(query, count, now=mailbox.clock())
    complete_from = _complete_from(mailbox, query)
    if complete_from == 0:
        return found
    if query.judged and not query.unanswerable:
        name, server = mailbox.inbox.name, mailbox.provider.name
        text = f"{', '.join(query.judged)} does not cover mail of {name} that only {server} has."
        coverage.lacks(Notice("not_searched", text, "Add in:inbox, or a later date."))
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
    theirs, ours = query.split()
    remote = _ask_provider(mailbox, theirs, MOST_LISTED if ours.judged else wanted, fetch, coverage)
    if ours.judged:
        kept = set(mailbox.index.search.keys(ours))
        remote = remote._replace(hits=[hit for hit in remote.hits if hit.key in kept])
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
    if isinstance(query.tree, Judged) and query.tree.keys is not None:
        return 0
    if holds(mailbox, Tier.INBOX if query.only_inbox else Tier.BEYOND, query.earliest or 0):
        return 0
    if holds(mailbox, Tier.WINDOW):
        return math.ceil(mailbox.provider.progress().window_start)
    return None


def _can_ask(mailbox: Mailbox, query: Query, coverage: Coverage) -> bool:
    """Whether the provider can be searched. Notes in `coverage` what its answer would miss."""
    name, searches = mailbox.inbox.name, mailbox.provider.capabilities.searches
    only_gmail = f"Only Gmail can answer {', '.join(query.unanswerable)}"
    if not searches and not query.unanswerable:
        text = f"{name} is still being synced, so some of its matches may be missing."
        coverage.lacks(Notice("syncing", text))
    elif not searches:
        what = "an import" if mailbox.inbox.is_import else f"at {mailbox.provider.name}"
        text = f"{only_gmail}, and {name} is {what}. Mail that matches only by that is missing."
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
