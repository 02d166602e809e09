"""Turning "archive these" or "label all that match" into a label change."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC
from typing import Literal, NamedTuple

from index.clock import DAY, Clock
from index.errors import Invalid
from index.labels import (
    DISCARDED,
    DONE,
    INBOX,
    PLACES,
    READ_ONLY,
    SPAM,
    STARRED,
    TRASH,
    UNREAD,
    Labels,
)
from index.state.outbox import Outbox
from index.state.profiles import Profiles
from ingest.provider import ProviderError
from workers.inboxes.mailbox import Mailbox
from workers.inboxes.mailboxes import Mailboxes
from workers.mail.coverage import Coverage, open_mailboxes
from workers.mail.lookup import find_thread, unknown_label
from workers.mail.search import Searcher
from workers.mail.times import time_typed, zone_of
from workers.outbox.label_changes import LabelChange
from workers.outbox.requester import Requester

MAX_MESSAGES = 10_000
LONGEST_SNOOZE = 10 * 365 * DAY

ViewVerb = Literal["archive", "trash", "spam", "star", "unstar", "read", "unread", "label"]
Verb = Literal[ViewVerb, "unlabel", "snooze"]
ThreadVerb = Literal["read", "archive", "done", "not done"]

_ADDS = {"trash": TRASH, "spam": SPAM, "star": STARRED, "unread": UNREAD}
_REMOVES = {"archive": INBOX, "snooze": INBOX, "unstar": STARRED, "read": UNREAD}
_NONE = frozenset[str]()


class Order(NamedTuple):
    """What to do to some messages, as the user typed it."""

    verb: Verb
    labels: Sequence[str] = ()
    until: str | None = None
    vip_confirmed: bool = False


@dataclass(frozen=True)
class Triage:
    """Plans label changes. Nothing happens until the caller commits the `LabelChange`."""

    mailboxes: Mailboxes
    search: Searcher
    outbox: Outbox
    profiles: Profiles
    clock: Clock

    def messages(
        self, requester: Requester, order: Order, items: Iterable[tuple[str, str]]
    ) -> LabelChange:
        """Each item is an inbox and a message id."""
        until, chosen = self._check(requester, order), dict[Mailbox, list[str]]()
        for inbox, message_id in items:
            chosen.setdefault(self.mailboxes.one(requester.user_id, inbox), []).append(message_id)
        return self._plan(requester, order, chosen, until)

    def matching(
        self, requester: Requester, order: Order, inbox: str | None, query: str
    ) -> tuple[LabelChange, Coverage]:
        until, in_inbox = self._check(requester, order), order.verb in ("archive", "snooze")
        chosen, coverage = self.search.select(
            requester.user_id, inbox, query, in_inbox=in_inbox, limit=MAX_MESSAGES
        )
        return self._plan(requester, order, chosen, until), coverage

    def newsletters(self, requester: Requester, inbox: str | None, address: str) -> LabelChange:
        """Archive the newsletters from exactly this address."""
        # A search for from: would also take like addresses, and a list member's personal mail.
        items = [
            (mailbox.id, id)
            for mailbox in open_mailboxes(self.mailboxes.of(requester.user_id, inbox)).readable()
            for id in mailbox.index.lists.newsletters_in_inbox(address.strip().lower())
        ]
        return self.messages(requester, Order("archive"), items[:MAX_MESSAGES])

    def thread(
        self, requester: Requester, verb: ThreadVerb, inbox: str | None, thread_id: str
    ) -> tuple[LabelChange, str | None]:
        """A change to the messages that a thread has now, and the done label's id if it is used."""
        mailboxes = self.mailboxes.of(requester.user_id, inbox)
        mailbox, cards, unfetched = find_thread(mailboxes, thread_id)
        change, done = LabelChange(self.outbox, requester, verb), None
        if verb in ("done", "not done"):
            with suppress(ProviderError):  # The worker makes the label later.
                done = mailbox.provider.label_id(DONE, create=verb == "done")
        add = frozenset({done or DONE} if verb == "done" else ())
        remove = {"read": {UNREAD}, "archive": {INBOX}, "not done": {DONE, done or DONE}}
        ids = [card.id for card in cards]
        change.add(mailbox, ids, add, frozenset(remove.get(verb, ())), unfetched=unfetched)
        if verb in ("archive", "done"):
            change.dismiss(mailbox, thread_id)
        return change, done

    def _check(self, requester: Requester, order: Order) -> float | None:
        """Returns the end of a snooze."""
        if (order.verb in ("label", "unlabel")) != bool(order.labels):
            raise Invalid("`labelIds` goes with the actions label and unlabel, which need it.")
        if order.verb != "snooze":
            return None
        if not order.until:
            raise Invalid("A snooze needs `until`, such as 2026-03-25T09:00:00Z.")
        zone, now = zone_of(self.profiles.of(requester.user_id)) or UTC, self.clock()
        if not now < (until := time_typed(order.until, "until", zone)) < now + LONGEST_SNOOZE:
            raise Invalid("`until` must be in the future, by at most ten years.")
        return until

    def _plan(
        self,
        requester: Requester,
        order: Order,
        chosen: dict[Mailbox, list[str]],
        until: float | None,
    ) -> LabelChange:
        change = LabelChange(self.outbox, requester, order.verb)
        for mailbox, ids in chosen.items():
            add, remove = _labels(mailbox, order)
            hides = until is None and (INBOX in remove or not add.isdisjoint(DISCARDED))
            spare_vips = hides and not order.vip_confirmed
            change.add(mailbox, ids, add, remove, spare_vips=spare_vips, until=until)
        return change


def _labels(mailbox: Mailbox, order: Order) -> tuple[Labels, Labels]:
    """The labels to add, and those to remove."""
    if order.verb in _ADDS:
        return frozenset({_ADDS[order.verb]}), _NONE
    if order.verb in _REMOVES:
        return _NONE, frozenset({_REMOVES[order.verb]})
    named = _label_ids(mailbox, order.labels)
    if fixed := named & READ_ONLY:
        raise Invalid(f"Only Gmail can set or remove {min(fixed)}.")
    if order.verb == "label" and len(named & PLACES) > 1:
        raise Invalid("A message can be in only one of INBOX, SPAM and TRASH.")
    return (named, _NONE) if order.verb == "label" else (_NONE, named)


def _label_ids(mailbox: Mailbox, typed: Sequence[str]) -> Labels:
    if not all(map(mailbox.index.labels.find, typed)):
        with suppress(ProviderError):
            mailbox.provider.refresh_labels()  # It may have been made there a moment ago.
    found = {name: mailbox.index.labels.find(name) for name in typed}
    for name, label_id in found.items():
        if label_id is None:
            raise unknown_label(name, [mailbox])
    return frozenset(filter(None, found.values()))
