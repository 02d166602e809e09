"""Searching: the index answers, and Gmail is asked for what the index cannot know."""

from collections.abc import Callable
from typing import NamedTuple

from index import pages
from index.backlog import Tier
from index.errors import Refusal
from index.keys import key_at, thread_key
from index.messages import Mark
from index.pages import Hit
from index.search import Found, Query, matching_threads, search
from ingest.sync.progress import progress_of
from workers.asking import asking_gmail
from workers.coverage import Coverage, coverage_of, holds
from workers.mailbox import Mailbox

FETCHED_PER_SEARCH = 50
"""A page at most: each message costs a hundredth of a minute's quota."""
MOST_LISTED = 10_000

QueryFor = Callable[[Mailbox], Query]
"""`me` means another person in each inbox."""


class Results(NamedTuple):
    hits: list[tuple[Mailbox, Hit]]
    """Newest first."""
    total: int | None
    coverage: Coverage


def find(
    mailboxes: list[Mailbox], query_for: QueryFor, count: int, *, fetch: bool = True
) -> Results:
    """The newest `count` matches. `total` is None if there may be more."""
    coverage = coverage_of(mailboxes, None)
    answers = {one: _find_in(one, query_for(one), count, fetch, coverage) for one in mailboxes}
    hits = [(mailbox, hit) for mailbox, found in answers.items() for hit in found.hits]
    hits.sort(key=lambda pair: (pair[1].key, pair[0].id), reverse=True)
    is_all = all(found.total is not None for found in answers.values())
    return Results(hits[:count], len(hits) if is_all else None, coverage)


def find_threads(mailbox: Mailbox, query: Query, coverage: Coverage) -> set[int]:
    """The keys of the threads with a match. Gmail's listing names them, so nothing is fetched."""
    threads = matching_threads(mailbox.index, query)
    if query.unanswerable and _can_ask(mailbox, query, coverage):
        try:
            listed, more = _listed(mailbox, query, MOST_LISTED)
        except Refusal as refusal:
            coverage.lacks(_not_asked(mailbox, refusal))
        else:
            threads.update(thread_key(thread_id) for _, thread_id in listed)
            if more:
                coverage.lacks(f"Only Gmail's newest {MOST_LISTED:,} matches were considered.")
    return threads


def _find_in(mailbox: Mailbox, query: Query, count: int, fetch: bool, coverage: Coverage) -> Found:
    found = search(mailbox.index, query, count)
    sure_from = _sure_from(mailbox, query)
    is_filled = len(found.hits) == count and sure_from is not None
    if sure_from == 0:
        return found
    if is_filled and found.hits[-1].key >= (sure_from or 0):
        return Found(found.hits, None)
    if not _can_ask(mailbox, query, coverage):
        return found
    ids: list[str] = []
    more = False
    try:
        listed, more = _listed(mailbox, query, min(count, MOST_LISTED))
        ids = [id for id, _ in listed]
        held = mailbox.index.cards(ids)
        lacking = [id for id in ids if id not in held]
        fetched = lacking[: FETCHED_PER_SEARCH * fetch]
        with asking_gmail(mailbox):
            mailbox.mirror.fetch_now(fetched)
        if len(lacking) > len(fetched) or (more and count > MOST_LISTED):
            coverage.lacks(
                f"Gmail has more matches in {mailbox.inbox.name} than are fetched yet. "
                "search_mailbox fetches them, a page at a time."
            )
    except Refusal as refusal:
        coverage.lacks(_not_asked(mailbox, refusal))
    theirs = pages.by_key(mailbox.index, (card.key for card in mailbox.index.cards(ids).values()))
    merged = {hit.key: hit for hit in found.hits}
    for hit in theirs:
        # Where the index is sure, or knows of a change that Gmail has yet to get, it decides.
        is_ours = sure_from is not None and hit.key >= sure_from
        if not is_ours and (query.unanswerable or not hit.verdict.marks & Mark.PENDING):
            merged[hit.key] = hit
    hits = sorted(merged.values(), reverse=True)
    is_all = found.total is not None and not more and len(hits) <= count
    return Found(hits[:count], len(hits) if is_all else None)


def _sure_from(mailbox: Mailbox, query: Query) -> int | None:
    """The key from which on the index has every match, if there is one."""
    if query.unanswerable:
        return None
    if holds(mailbox, Tier.INBOX if query.only_inbox else Tier.BEYOND, query.earliest or 0):
        return 0
    if holds(mailbox, Tier.WINDOW):
        return key_at(progress_of(mailbox.index).state.window_start)
    return None


def _can_ask(mailbox: Mailbox, query: Query, coverage: Coverage) -> bool:
    if not mailbox.is_gmail:
        coverage.lacks(
            f"Only Gmail can answer {', '.join(query.unanswerable)}, and {mailbox.inbox.name} is "
            "an import. Mail that matches only by that is missing."
        )
    return mailbox.is_gmail and not mailbox.inbox.needs_reconnect


def _listed(mailbox: Mailbox, query: Query, count: int) -> tuple[list[tuple[str, str]], bool]:
    """Gmail's newest matches, as message and thread ids, and whether it has more."""
    listed: list[tuple[str, str]] = []
    token = None
    with asking_gmail(mailbox):
        while True:
            page = mailbox.gmail.list_messages(
                query=query.for_gmail(),
                page_token=token,
                limit=min(500, count - len(listed)),
                include_spam_trash=query.includes_spam_trash,
                urgent=True,
            )
            listed += page.messages
            if not (token := page.next_token) or len(listed) >= count:
                return listed, token is not None


def _not_asked(mailbox: Mailbox, refusal: Refusal) -> str:
    return f"Matches that only Gmail has for {mailbox.inbox.name} may be missing. {refusal}"
