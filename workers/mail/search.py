"""Searching: the index answers, and Gmail is asked for what the index cannot know."""

import math
from collections.abc import Callable
from typing import NamedTuple

from index.errors import Refusal
from index.notice import Notice
from index.query import lists
from index.query.lists import Hit
from index.search import Found, Query, matching_threads, search
from index.store.backlog import Tier
from index.store.messages import Mark
from index.store.sort_key import key_at, thread_key
from ingest.gmail.sync.progress import progress_of
from workers.accounts.mailbox import Mailbox
from workers.accounts.provider_errors import asking_gmail
from workers.mail.coverage import Coverage, coverage_of, holds

FETCHED_PER_SEARCH = 51
"""A page, and the row that shows if there is another. Each costs 1% of a minute's quota."""
MOST_LISTED = 10_000

_LISTED_ENOUGH = Notice(
    "truncated", f"Only Gmail's newest {MOST_LISTED:,} matches were considered."
)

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
    readable = coverage.readable()
    answers = {one: _find_in(one, query_for(one), count, fetch, coverage) for one in readable}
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
                coverage.lacks(_LISTED_ENOUGH)
    return threads


def _find_in(mailbox: Mailbox, query: Query, count: int, fetch: bool, coverage: Coverage) -> Found:
    found = search(mailbox.index, query, count)
    sure_from = _sure_from(mailbox, query)
    if sure_from == 0:
        return found
    wanted = count
    if sure_from is not None:
        # Gmail reads mail a little differently, so it is asked only about what is not held.
        wanted -= sum(hit.key >= key_at(sure_from) for hit in found.hits)
        query = query.before(sure_from)
    if not wanted:
        return Found(found.hits, None)
    if not _can_ask(mailbox, query, coverage):
        return found
    theirs = _found_by_gmail(mailbox, query, wanted, fetch, coverage)
    hits = sorted({hit.key: hit for hit in found.hits + theirs.hits}.values(), reverse=True)
    is_all = found.total is not None and theirs.total is not None and len(hits) <= count
    return Found(hits[:count], len(hits) if is_all else None)


def _found_by_gmail(
    mailbox: Mailbox, query: Query, count: int, fetch: bool, coverage: Coverage
) -> Found:
    """Those of Gmail's newest matches that are held, or can be fetched now."""
    # The index has judged these by changes that Gmail has yet to get.
    changed = set() if query.unanswerable else _pending(mailbox)
    ids: list[str] = []
    is_all = False
    try:
        listed, more = _listed(mailbox, query, min(count + len(changed), MOST_LISTED))
        ids = [id for id, _ in listed if id not in changed]
        if more and len(ids) < count:
            coverage.lacks(_LISTED_ENOUGH)
        more, ids = more or len(ids) > count, ids[:count]
        held = mailbox.index.cards(ids)
        lacking = [id for id in ids if id not in held]
        fetched = lacking[: FETCHED_PER_SEARCH * fetch]
        with asking_gmail(mailbox):
            mailbox.mirror.fetch_now(fetched)
        if len(lacking) > len(fetched):
            coverage.lacks(
                Notice(
                    "not_fetched",
                    f"Gmail has more matches in {mailbox.inbox.name} than are fetched yet.",
                    "Each call of search_mailbox fetches another page of them.",
                )
            )
        is_all = not more and len(lacking) == len(fetched)
    except Refusal as refusal:
        coverage.lacks(_not_asked(mailbox, refusal))
    hits = lists.by_key(mailbox.index, (card.key for card in mailbox.index.cards(ids).values()))
    return Found(hits, len(hits) if is_all else None)


def _pending(mailbox: Mailbox) -> set[str]:
    if not mailbox.index.overlay:
        return set()
    with mailbox.index.reading() as files:
        rows = files.tables.query("SELECT id FROM messages WHERE marks & ? > 0", [Mark.PENDING])
    return {id for (id,) in rows}


def _sure_from(mailbox: Mailbox, query: Query) -> int | None:
    """The second from which on the index has every match, if there is one."""
    if query.unanswerable:
        return None
    if holds(mailbox, Tier.INBOX if query.only_inbox else Tier.BEYOND, query.earliest or 0):
        return 0
    if holds(mailbox, Tier.WINDOW):
        return math.ceil(progress_of(mailbox.index).state.window_start)
    return None


def _can_ask(mailbox: Mailbox, query: Query, coverage: Coverage) -> bool:
    if not mailbox.is_gmail:
        coverage.lacks(
            Notice(
                "not_searched",
                f"Only Gmail can answer {', '.join(query.unanswerable)}, and {mailbox.inbox.name} "
                "is an import. Mail that matches only by that is missing.",
            )
        )
    elif query.unanswerable and mailbox.index.overlay:
        coverage.lacks(
            Notice(
                "not_searched",
                f"Only Gmail can answer {', '.join(query.unanswerable)}, and it has yet to get the "
                f"latest changes to {mailbox.inbox.name}. Ask again in a moment.",
            )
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


def _not_asked(mailbox: Mailbox, refusal: Refusal) -> Notice:
    text = f"Matches that only Gmail has for {mailbox.inbox.name} may be missing."
    return Notice("not_searched", text, str(refusal))
