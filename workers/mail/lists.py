"""Lists of a user's mail: by filter, by label and by rank."""

from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from index.clock import DAY, Clock
from index.labels import INBOX
from index.records import Flag, Tier
from index.results import Group, Sort
from index.state.profiles import Profiles
from index.triage import filters
from index.triage.filters import FILTERS, WAITING_LIMIT_DAYS, Condition, Filter
from workers.inboxes.mailboxes import Mailboxes
from workers.mail.coverage import Coverage, coverage_of
from workers.mail.listing import Listing, merge, next_offset
from workers.mail.lookup import unknown_label
from workers.mail.search import Searcher, find_messages, find_threads
from workers.mail.times import since_typed, zone_of


class FilterChoice(NamedTuple):
    """One of the inbox's filters, and how to show it. The times are as the user typed them."""

    filter: Filter
    since: str | None
    time_zone: str | None
    sort: Sort
    group: Group


class FilteredListing(NamedTuple):
    listing: Listing
    counts: Counter[Filter]
    """The size of every filter."""


@dataclass(frozen=True)
class Lists:
    """Lists mail across a user's inboxes. `inbox` narrows a list to one of them."""

    mailboxes: Mailboxes
    search: Searcher
    profiles: Profiles
    clock: Clock

    def filtered(
        self, user_id: str, inbox: str | None, choice: FilterChoice, page: slice
    ) -> FilteredListing:
        name, now, profile = choice.filter, self.clock(), self.profiles.of(user_id)
        zone = zone_of(profile, choice.time_zone)
        since = since_typed(choice.since, zone)
        tiers = {
            "needs": Tier.INBOX if profile.vips else Tier.UNREAD,
            "reply": Tier.CONTEXT,
            "waiting": Tier.BEYOND,
        }
        coverage = coverage_of(
            self.mailboxes.of(user_id, inbox),
            tiers.get(name, Tier.INBOX),
            since=now - WAITING_LIMIT_DAYS * DAY,
        )
        counts, hits = Counter(dict.fromkeys(FILTERS, 0)), {}
        for mailbox in coverage.readable():
            lists, triaged = mailbox.index.lists, mailbox.inbox.triaged_at
            conditions = filters.conditions(
                now, profile, since=since, zone=zone, triaged_at=triaged, woken=mailbox.woken()
            )
            counts.update(lists.counts(conditions, now, choice.group))
            hits[mailbox] = lists.top(
                conditions[name], page.stop, now=now, sort=choice.sort, group=choice.group
            )
        entries = merge(hits, page, now, choice.sort)
        total = counts[name]
        return FilteredListing(Listing(entries, total, next_offset(page, total), coverage), counts)

    def labelled(
        self, user_id: str, inbox: str | None, labels: list[str], since: str | None, page: slice
    ) -> Listing:
        """The messages that have all these labels, newest first. A label is an id or a name."""
        start, now = since_typed(since, zone_of(self.profiles.of(user_id))), self.clock()
        needed = Tier.INBOX if INBOX in map(str.upper, labels) else Tier.BEYOND
        coverage = coverage_of(self.mailboxes.of(user_id, inbox), needed, since=start or 0)
        mailboxes, hits, total = coverage.readable(), {}, 0
        for name in labels:
            if mailboxes and not any(mailbox.index.labels.find(name) for mailbox in mailboxes):
                raise unknown_label(name, mailboxes)
        for mailbox in mailboxes:
            ids = list(filter(None, map(mailbox.index.labels.find, labels)))
            if len(ids) == len(labels):
                hits[mailbox], count = mailbox.index.lists.labelled(ids, start, page.stop, now=now)
                total += count
        return Listing(merge(hits, page, now), total, next_offset(page, total), coverage)

    def newest(self, user_id: str, inbox: str | None, query: str | None, limit: int) -> Listing:
        """The newest messages in the inbox, or those of them that match a query."""
        coverage = coverage_of(self.mailboxes.of(user_id, inbox), None if query else Tier.INBOX)
        if query:
            queries = self.search.parse(user_id, query, coverage, in_inbox=True)
            hits, _ = find_messages(queries, limit, coverage)
        else:
            hits = {
                mailbox: mailbox.index.lists.top(Condition(Flag.IN_INBOX), limit, now=self.clock())
                for mailbox in coverage.readable()
            }
        return Listing(merge(hits, slice(limit), self.clock()), None, None, coverage)

    def ranked(
        self, user_id: str, inbox: str | None, query: str | None, page: slice, *, show_last: bool
    ) -> Listing:
        """The inbox's threads by score. The total is known only on the last page."""
        coverage, now, hits = (
            coverage_of(self.mailboxes.of(user_id, inbox), Tier.CONTEXT),
            self.clock(),
            {},
        )
        queries = self.search.parse(user_id, query, coverage, in_inbox=True) if query else {}
        for mailbox in coverage.readable():
            among = find_threads(mailbox, queries[mailbox], coverage) if query else None
            hits[mailbox] = mailbox.index.lists.ranked(page.stop + 1, now=now, threads=among)
        found = sum(map(len, hits.values()))
        total = found if found <= page.stop else None
        entries = merge(hits, page, now, "score", show_last=show_last)
        return Listing(entries, total, next_offset(page, total), coverage)


def count_ranked(coverage: Coverage) -> int:
    ranked: dict[Filter, Condition] = {"all": Condition(Flag.RANKED)}
    return sum(
        mailbox.index.lists.counts(ranked, mailbox.clock())["all"] for mailbox in coverage.opened
    )
