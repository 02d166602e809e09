"""Saving, previewing, listing and deleting rules."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import Connection

from index.clock import Clock
from index.errors import Invalid, NotFound
from index.labels import DONE, PLACES, READ_ONLY, UNREAD
from index.search.query import Query
from index.state import feed, rules
from index.state.outbox import Outbox, Writer
from index.state.rules import Rule, RuleAction, RuleLabel, RuleStore
from workers.inboxes.mailbox import Mailbox
from workers.inboxes.mailboxes import Mailboxes, no_inbox
from workers.inboxes.provider_errors import calling_provider
from workers.jobs.feed import NewMailFeed
from workers.mail.coverage import Coverage, coverage_of, open_mailboxes
from workers.mail.listing import Entry, merge
from workers.mail.lookup import unknown_label
from workers.mail.search import Searcher
from workers.outbox.label_changes import LabelChange
from workers.outbox.requester import Requester
from workers.outbox.triage import MAX_MESSAGES
from workers.rules.running import RuleRunner, plan, verb_of

MAX_RULES = 500
SAMPLE = 5


class RuleOrder(NamedTuple):
    """A rule as it was typed. In an edit, what is None stays as it was."""

    rule_id: str | None
    name: str | None
    query: str | None
    actions: list[RuleAction] | None
    labels: list[str] | None
    inbox: str | None
    enabled: bool | None


class Proposal(NamedTuple):
    """A rule that is not saved yet, and the mail that it matches today."""

    rule: Rule
    matches: int
    sample: list[Entry]
    coverage: Coverage
    change: LabelChange | None
    """What it does to that mail, if it is to be applied now."""


@dataclass(frozen=True)
class Rules:
    """A user's rules."""

    mailboxes: Mailboxes
    store: RuleStore
    search: Searcher
    runner: RuleRunner
    feed: NewMailFeed
    outbox: Outbox
    clock: Clock

    def of(self, user_id: str) -> list[Rule]:
        """With their labels' present names."""
        found = self.store.of(user_id)
        for mailbox in open_mailboxes(self.mailboxes.of(user_id)).opened if found else ():
            names = mailbox.index.labels.names()
            for label in (label for rule in found for label in rule.labels):
                label.name = names.get(label.ids.get(mailbox.id, ""), label.name)
        return found

    def propose(self, requester: Requester, order: RuleOrder, *, apply_now: bool) -> Proposal:
        rule, now = self._rule(requester, order), self.clock()
        coverage = coverage_of(self.mailboxes.of(rule.user_id, rule.inbox_id), None)
        queries = self.search.parse(rule.user_id, rule.query, coverage)
        for mailbox, query in queries.items():
            _check_query(query, mailbox, coverage.opened)
        matches = sum(len(one.index.search.keys(query)) for one, query in queries.items())
        hits = {m: m.index.search.messages(q, SAMPLE, now=now).hits for m, q in queries.items()}
        change = None
        if apply_now:
            change = LabelChange(self.outbox, requester, verb_of(rule))
            chosen, coverage = self.search.select(
                rule.user_id, rule.inbox_id, rule.query, in_inbox=False, limit=MAX_MESSAGES
            )
            for mailbox, ids in chosen.items():
                awake = [id for id in ids if id not in mailbox.schedule.snoozed]
                with calling_provider(mailbox):
                    plan(change, rule, mailbox, awake)
        return Proposal(rule, matches, merge(hits, slice(SAMPLE), now), coverage, change)

    def save(self, requester: Requester, proposal: Proposal, result_json: str) -> None:
        rule, change = proposal.rule, proposal.change
        with self._changing(requester, result_json) as writer:
            rules.save(writer.connection, rule)
            if change and (count := sum(map(len, change.chosen.values()))):
                change.write(writer)
                rules.note_run(writer.connection, rule.id, count, self.clock())

    def delete(self, requester: Requester, rule_id: str, to_json: Callable[[Rule], str]) -> Rule:
        rule = self._find(requester.user_id, rule_id)
        with self._changing(requester, to_json(rule)) as writer:
            rules.erase(writer.connection, rule.id)
        return rule

    @contextmanager
    def _changing(self, requester: Requester, result_json: str) -> Iterator[Writer]:
        mailboxes = self.mailboxes.of(requester.user_id)
        idle = [mailbox for mailbox in mailboxes if self.runner.wanted_since(mailbox) is None]
        with self.outbox.writing() as writer:
            yield writer
            self._restart_feed(writer.connection, idle)
            if requester.claim:
                requester.claim.record(writer.connection, result_json)
        for mailbox in mailboxes:
            with mailbox.working_on("sync"):
                self.runner.forget(mailbox)
                self.feed.begin(mailbox)
            mailbox.wake()

    def _restart_feed(self, connection: Connection, idle: list[Mailbox]) -> None:
        """Mail that came while no rule was on must not meet the next rule as new mail."""
        for mailbox in idle:
            feed.erase(connection, mailbox.id, self.runner.name)

    def _find(self, user_id: str, rule_id: str) -> Rule:
        if rule := next((one for one in self.of(user_id) if one.id == rule_id), None):
            return rule
        raise NotFound("There is no rule with this id.", hint="list_rules lists them.")

    def _rule(self, requester: Requester, order: RuleOrder) -> Rule:
        user_id, now = requester.user_id, self.clock()
        old = self._find(user_id, order.rule_id) if order.rule_id else None
        if not old and len(self.of(user_id)) >= MAX_RULES:
            raise Invalid(f"A user can have {MAX_RULES} rules. Delete one first.")
        name = " ".join((order.name or (old.name if old else "")).split())
        query = (order.query or (old.query if old else "")).strip()
        actions = list(dict.fromkeys(order.actions or (old.actions if old else [])))
        if not (name and query and actions):
            raise Invalid("A rule needs `name`, `query` and `actions`.")
        kept = old.labels if old and "label" in actions else []
        if ("label" in actions) != bool(order.labels or kept):
            raise Invalid("`labelIds` goes with the action label, which needs it.")
        inbox_id = old.inbox_id if old else None
        if order.inbox:
            is_all = order.inbox.strip().lower() == "all" and not self.mailboxes.is_name_taken(
                user_id, "all"
            )
            inbox_id = None if is_all else self.mailboxes.one(user_id, order.inbox).id
        if not (mailboxes := self.mailboxes.of(user_id, inbox_id)):
            raise no_inbox()
        rule = Rule(
            user_id=user_id,
            inbox_id=inbox_id,
            name=name,
            query=query,
            actions=actions,
            labels=[_label(one, mailboxes) for one in order.labels or ()] or kept,
            enabled=(old.enabled if old else True) if order.enabled is None else order.enabled,
            made_by=requester.client,
            by_agent=requester.method != "session",
            created_at=old.created_at if old else now,
            saved_at=now,
        )
        rule.id = old.id if old else rule.id
        return rule


def _check_query(query: Query, mailbox: Mailbox, mailboxes: list[Mailbox]) -> None:
    if not query.terms:
        raise Invalid("This query would match all mail.")
    if query.unanswerable:
        only = ", ".join(query.unanswerable)
        raise Invalid(f"A rule cannot use {only}, which only {mailbox.provider.name} can answer.")
    for name in query.unknown_labels(mailbox.index.labels):
        if all(name in query.unknown_labels(other.index.labels) for other in mailboxes):
            raise unknown_label(name, mailboxes)


def _label(typed: str, mailboxes: list[Mailbox]) -> RuleLabel:
    for labels in (mailbox.index.labels for mailbox in mailboxes):
        if id := labels.find(typed):
            name = labels.names().get(id, id)
            if id in PLACES | READ_ONLY | {UNREAD} or name == DONE:
                raise Invalid(f"A rule cannot add the label {name}. Use one of its other actions.")
            ids = {one.id: its for one in mailboxes if (its := one.index.labels.find(name))}
            return RuleLabel(name, ids)
    raise unknown_label(typed, mailboxes)
