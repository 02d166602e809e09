"""Running a user's rules on the new-mail feed. Each run is a change in the outbox, with undo."""

import logging
from collections.abc import Sequence
from weakref import WeakKeyDictionary
from zoneinfo import ZoneInfo

from index.clock import HOUR
from index.errors import Invalid
from index.labels import INBOX, STARRED, TRASH, UNREAD
from index.search.query import Query
from index.search.syntax import parse
from index.state import rules
from index.state.outbox import Outbox
from index.state.profiles import Profiles
from index.state.rules import Rule, RuleStore
from ingest.provider import Rejected
from workers.inboxes.mailbox import Mailbox
from workers.jobs.feed import Batch, NewMailFeed
from workers.mail.labels import ensure_label
from workers.mail.times import zone_of
from workers.outbox.label_changes import LabelChange, current
from workers.outbox.requester import Requester
from workers.rules.matching import Compiled, NewMessages

log = logging.getLogger(__name__)


class RuleRunner:
    """A consumer of the new-mail feed."""

    name = "rules"

    def __init__(
        self, store: RuleStore, outbox: Outbox, profiles: Profiles, feed: NewMailFeed
    ) -> None:
        feed.consumers.append(self)
        self._store = store
        self._outbox = outbox
        self._profiles = profiles
        self._compiled: WeakKeyDictionary[Mailbox, tuple[object, list[tuple[Rule, Compiled]]]]
        self._compiled = WeakKeyDictionary()

    def forget(self, mailbox: Mailbox) -> None:
        """Call when its user's rules have changed, while holding its sync lock."""
        self._compiled.pop(mailbox, None)

    def wanted_since(self, mailbox: Mailbox) -> float | None:
        return min((rule.saved_at for rule, _ in self._rules_of(mailbox)), default=None)

    def consume(self, batch: Batch) -> None:
        mailbox, runs = batch.mailbox, []
        new = NewMessages(mailbox.index, batch.mails)
        for rule, compiled in self._rules_of(mailbox):
            if ids := new.matching(compiled):
                client, actor = f"Rule: {rule.name}", f"rule:{rule.id}"
                requester = Requester(user_id=rule.user_id, client=client, actor=actor)
                change = LabelChange(self._outbox, requester, verb_of(rule))
                plan(change, rule, mailbox, ids)
                runs.append((rule, change, len(ids)))
        with self._outbox.writing() as writer:
            batch.acknowledge(writer.connection)
            for rule, change, count in runs:
                change.write(writer)
                rules.note_run(writer.connection, rule.id, count, mailbox.clock())

    def _rules_of(self, mailbox: Mailbox) -> list[tuple[Rule, Compiled]]:
        inbox, now = mailbox.inbox, mailbox.clock()
        zone = zone_of(self._profiles.of(inbox.user_id)) or ZoneInfo("UTC")
        # An age such as newer_than:1d is a fixed time once it is parsed.
        assumed = (zone, inbox.addresses, now // HOUR)
        if self._compiled.get(mailbox, (None,))[0] != assumed:
            compiled = [
                (rule, Compiled(query))
                for rule in self._store.of(inbox.user_id)
                if rule.enabled and rule.inbox_id in (None, inbox.id)
                if (query := _parsed(rule, zone, now, inbox.addresses))
            ]
            self._compiled[mailbox] = (assumed, compiled)
        return self._compiled[mailbox][1]


def verb_of(rule: Rule) -> str:
    return " and ".join(rule.actions)


def plan(change: LabelChange, rule: Rule, mailbox: Mailbox, ids: list[str]) -> None:
    """VIP mail is labelled and starred, but stays in the inbox and unread."""
    marks = _label_ids(rule, mailbox) | ({STARRED} if "star" in rule.actions else set())
    add = marks | ({TRASH} if "trash" in rule.actions else set())
    remove = {
        label for verb, label in (("archive", INBOX), ("read", UNREAD)) if verb in rule.actions
    }
    vips = {id for id, message in current(mailbox, ids).items() if message.is_vip}
    if add or remove:
        others = [id for id in ids if id not in vips]
        change.add(mailbox, others, frozenset(add), frozenset(remove))
    if marks:
        change.add(mailbox, sorted(vips), frozenset(marks))


def _label_ids(rule: Rule, mailbox: Mailbox) -> set[str]:
    """A label that this inbox lacks, or that was deleted since, is made."""
    ids = set()
    for label in rule.labels:
        find = mailbox.index.labels.find
        known = find(label.ids.get(mailbox.id, label.name)) or find(label.name)
        try:
            ids.add(known or ensure_label(mailbox, label.name).id)
        except Rejected:
            log.warning("Rule %s names a label that inbox %s refuses.", rule.id, mailbox.id)
    return ids


def _parsed(rule: Rule, zone: ZoneInfo, now: float, me: Sequence[str]) -> Query | None:
    try:
        return parse(rule.query, zone=zone, now=now, me=me)
    except Invalid:
        log.warning("Rule %s has a query that is no longer valid.", rule.id)
        return None
