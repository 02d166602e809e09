"""Turning "archive these" or "label all that match" into a label change."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, NamedTuple

from index.clock import Clock
from index.errors import Invalid, NotFound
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
    UNSENT,
    Labels,
)
from index.records import Flag
from index.sort_key import thread_key
from index.state.outbox import Outbox
from index.state.profiles import Profiles
from ingest.provider import ProviderError
from workers.inboxes.mailbox import Mailbox
from workers.inboxes.mailboxes import Mailboxes, no_inbox
from workers.mail.coverage import Coverage, open_mailboxes
from workers.mail.lookup import find_message, find_thread, unknown_label
from workers.mail.search import Searcher
from workers.mail.times import reminder_time, zone_of
from workers.outbox.label_changes import LabelChange
from workers.outbox.requester import Requester

MAX_MESSAGES = 10_000

ViewVerb = Literal["archive", "trash", "spam", "star", "unstar", "read", "unread", "label"]
Verb = Literal[ViewVerb, "unlabel", "snooze", "unsnooze", "done", "follow_up"]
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
        self, requester: Requester, order: Order, items: Iterable[tuple[str | None, str]]
    ) -> LabelChange:
        """Each item is an inbox, if it is known, and a message id."""
        until, chosen = self._check(requester, order), dict[Mailbox, list[str]]()
        for inbox, message_id in items:
            if not (mailboxes := self.mailboxes.of(requester.user_id, inbox)):
                raise no_inbox()
            holder = mailboxes[0]
            with suppress(NotFound):  # It is then reported as skipped.
                holder = find_message(mailboxes, message_id).mailbox if mailboxes[1:] else holder
            chosen.setdefault(holder, []).append(message_id)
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
        """Returns the time of a snooze or a follow-up."""
        if (order.verb in ("label", "unlabel")) != bool(order.labels):
            raise Invalid("`labelIds` goes with the actions label and unlabel, which need it.")
        if order.verb not in ("snooze", "follow_up"):
            if order.until:
                raise Invalid("`until` goes with the actions snooze and follow_up.")
            return None
        if not order.until:
            raise Invalid(f"{order.verb} needs `until`, such as 2026-03-25T09:00:00Z.")
        zone = zone_of(self.profiles.of(requester.user_id))
        return reminder_time(order.until, "until", zone, self.clock())

    def _plan(
        self,
        requester: Requester,
        order: Order,
        chosen: dict[Mailbox, list[str]],
        until: float | None,
    ) -> LabelChange:
        change = LabelChange(self.outbox, requester, order.verb)
        for mailbox, ids in chosen.items():
            if until:
                _reopen(change, mailbox, ids)
            if until and order.verb == "follow_up":
                change.follow_up(mailbox, ids, until)
                continue
            if order.verb == "done":
                _mark_done(change, mailbox, ids)
                continue
            if order.verb == "unsnooze":
                asleep = [
                    id for id in _with_threads(mailbox, ids) if id in mailbox.schedule.snoozed
                ]
                unknown = sorted(set(ids) - mailbox.index.cards(ids).keys())
                change.add(mailbox, [*asleep, *unknown], frozenset({INBOX}))
                continue
            add, remove = _labels(mailbox, order)
            hides = until is None and (INBOX in remove or not add.isdisjoint(DISCARDED))
            spare_vips = hides and not order.vip_confirmed
            change.add(mailbox, ids, add, remove, spare_vips=spare_vips, until=until)
        return change


def _with_threads(mailbox: Mailbox, ids: list[str]) -> list[str]:
    """These messages, and the other mail of their threads."""
    threads = {thread_key(card.thread_id) for card in mailbox.index.cards(ids).values()}
    members = mailbox.index.threads.members(threads).values()
    others = [one.id for thread in members for one in thread if one.labels.isdisjoint(UNSENT)]
    return list(dict.fromkeys([*ids, *others]))


def _mark_done(change: LabelChange, mailbox: Mailbox, ids: list[str]) -> None:
    done = mailbox.provider.label_id(DONE, create=False) or DONE  # The worker makes the label.
    change.add(mailbox, _with_threads(mailbox, ids), frozenset({done}))
    for thread_id in {card.thread_id for card in mailbox.index.cards(ids).values()}:
        change.dismiss(mailbox, thread_id)


def _reopen(change: LabelChange, mailbox: Mailbox, ids: list[str]) -> None:
    """A reminder of a thread that is marked done would never show."""
    if done := [
        one.id for one in mailbox.index.mirror.by_id(ids).values() if one.flags & Flag.DONE
    ]:
        labels = {DONE, mailbox.provider.label_id(DONE, create=False) or DONE}
        change.add(mailbox, _with_threads(mailbox, done), remove=frozenset(labels))


def _labels(mailbox: Mailbox, order: Order) -> tuple[Labels, Labels]:
    """The labels to add, and those to remove."""
    if order.verb in _ADDS:
        return frozenset({_ADDS[order.verb]}), _NONE
    if order.verb in _REMOVES:
        return _NONE, frozenset({_REMOVES[order.verb]})
    named = _label_ids(mailbox, order.labels)
    if fixed := named & READ_ONLY:
        raise Invalid(f"Only {mailbox.provider.name} can set or remove {min(fixed)}.")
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
