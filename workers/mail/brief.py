"""The brief: what the user owes, waits for and has promised, what is due, and notices."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple, get_args

from index.clock import DAY, Clock
from index.records import Card, Flag, Tier
from index.results import Hit
from index.sort_key import key_at, thread_key, time_of
from index.state.profiles import Profiles
from index.state.rules import Rule, RuleStore
from index.triage import filters, ranking
from index.triage.filters import WAITING_LIMIT_DAYS, Filter, to_the_minute
from workers.inboxes.mailbox import Mailbox
from workers.inboxes.mailboxes import Mailboxes
from workers.mail.coverage import Coverage, coverage_of
from workers.mail.due import Due, due_in
from workers.mail.listing import Entry
from workers.mail.times import zone_of

Section = Literal["owed", "waiting", "promised", "due", "notices"]
SECTIONS: tuple[Section, ...] = get_args(Section)

NOTICES_SHOWN_FOR = 14 * DAY
_SOON, _LONG_PAST = 3 * DAY, 7 * DAY
"""A day that a message names makes it pressing from this long before until this long after."""
_FLAGS: dict[Section, tuple[int, float | None]] = {
    "owed": (Flag.ASKED, None),
    "waiting": (Flag.EXPECTED, WAITING_LIMIT_DAYS * DAY),
    "promised": (Flag.PROMISED, WAITING_LIMIT_DAYS * DAY),
    "notices": (Flag.NOTICE, NOTICES_SHOWN_FOR),
}


class Item(NamedTuple):
    entry: Entry
    note: str = ""
    """Why it is here, where its section does not say."""
    url: str | None = None
    has_bounced: bool = False


class Brief(NamedTuple):
    items: dict[Section, list[Item]]
    totals: Counter[Section]
    new_rules: list[Rule]
    """They belong to `due`, and are counted in its total."""
    counts: Counter[Filter]
    coverage: Coverage


class _Candidate(NamedTuple):
    urgency: tuple[float, ...]
    entry: Entry


@dataclass(frozen=True)
class Briefing:
    """Makes a user's brief, across their inboxes."""

    mailboxes: Mailboxes
    profiles: Profiles
    rules: RuleStore
    clock: Clock

    def brief(self, user_id: str, inbox: str | None, time_zone: str | None, limit: int) -> Brief:
        now, profile = to_the_minute(self.clock()), self.profiles.of(user_id)
        zone, since = zone_of(profile, time_zone), now - WAITING_LIMIT_DAYS * DAY
        coverage = coverage_of(self.mailboxes.of(user_id, inbox), Tier.BEYOND, since=since)
        found: dict[Section, list[_Candidate]] = {name: [] for name in _FLAGS}
        totals, counts, due = Counter[Section](), Counter[Filter](), list[Due]()
        for mailbox in coverage.readable():
            candidates, sizes = mailbox.index.cached(
                ("brief", now, limit, mailbox.schedule.version),
                partial(_open_items, mailbox, limit, now),
            )
            totals.update(sizes)
            for name, its in candidates.items():
                found[name] += its
            due += due_in(mailbox, self.clock())
            conditions = filters.conditions(
                self.clock(),
                profile,
                zone=zone,
                triaged_at=mailbox.inbox.triaged_at,
                woken=mailbox.woken(),
            )
            counts.update(mailbox.index.lists.counts(conditions, now))
        items = {
            name: [
                _item(name, one.entry) for one in sorted(its, key=_urgency, reverse=True)[:limit]
            ]
            for name, its in found.items()
        }
        due.sort(key=lambda one: (one.is_send, one.at), reverse=True)
        items["due"] = [Item(one.entry, one.note, one.url) for one in due[:limit]]
        new_rules = self._new_rules(user_id, coverage.opened)
        totals["due"] = len(due) + len(new_rules)
        return Brief(items, totals, new_rules[: limit - len(items["due"])], counts, coverage)

    def _new_rules(self, user_id: str, mailboxes: list[Mailbox]) -> list[Rule]:
        """Mail can steer an agent into a rule that hides other mail, so the user is shown each."""
        triaged = {mailbox.id: mailbox.inbox.triaged_at or 0 for mailbox in mailboxes}
        return [
            rule
            for rule in self.rules.by_agents(user_id, min(triaged.values(), default=0))
            if any(rule.inbox_id in (None, id) and rule.saved_at > at for id, at in triaged.items())
        ]


def _open_items(
    mailbox: Mailbox, limit: int, now: float
) -> tuple[dict[Section, list[_Candidate]], Counter[Section]]:
    """An inbox's most pressing items of each section, and the sections' sizes."""
    index = mailbox.index
    hits, older = index.lists.open_items(limit, now)
    asleep = {thread_key(one.thread_id) for one in index.cards(mailbox.schedule.snoozed).values()}
    hits = [hit for hit in hits if hit.thread not in asleep]
    chosen, sizes = {}, Counter[Section]({"owed": older})
    for name, (flag, shown_for) in _FLAGS.items():
        start = key_at(now - shown_for) if shown_for else 0
        its = [hit for hit in hits if hit.flags & flag and hit.key >= start]
        sizes[name] += len(its)
        chosen[name] = list(_may_be_first(name, its, limit))
    cards = index.cards_by_key({hit.key for its in chosen.values() for hit in its})
    return {
        name: [
            _Candidate(
                (_by_date(card, now), *_rank(name, hit)),
                Entry(mailbox, card, hit, ranking.reasons(hit.terms, hit.key, now)),
            )
            for hit in its
            if (card := cards.get(hit.key))
        ]
        for name, its in chosen.items()
    }, sizes


def _may_be_first(section: Section, hits: list[Hit], limit: int) -> Iterator[Hit]:
    """The day that a message names is on its card, and only these need theirs looked up."""
    ranked = sorted(hits, key=lambda hit: _rank(section, hit), reverse=True)
    return (hit for place, hit in enumerate(ranked) if place < limit or hit.flags & Flag.DATED)


def _rank(section: Section, hit: Hit) -> tuple[float, ...]:
    """What has been awaited or promised for longest comes first."""
    if section in ("waiting", "promised"):
        return bool(hit.flags & Flag.BOUNCED), -time_of(hit.key)
    return hit.score, hit.key


def _by_date(card: Card, now: float) -> float:
    is_pressing = card.due and now - _LONG_PAST < card.due < now + _SOON
    return now + _SOON - card.due if is_pressing else 0


def _urgency(candidate: _Candidate) -> tuple[float, ...]:
    return bool(candidate.entry.hit.flags & Flag.BOUNCED), *candidate.urgency


def _item(section: Section, entry: Entry) -> Item:
    flags = entry.hit.flags
    if section == "waiting" and flags & Flag.BOUNCED:
        return Item(entry, "Bounced: it was not delivered.", has_bounced=True)
    is_promise = section == "promised" or (section == "waiting" and not flags & Flag.MINE)
    return Item(entry, entry.card.promise if is_promise else "")
