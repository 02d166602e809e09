"""What is due in an inbox: reminders that have come, and sends that need the user."""

from collections.abc import Iterator
from typing import NamedTuple

from index.clock import DAY
from index.labels import UNREAD, UNSENT
from index.records import Flag
from index.sort_key import key_at
from index.state.outbox import WAKE, Kind, State
from workers.inboxes.mailbox import Mailbox
from workers.inboxes.schedule import fired_at
from workers.mail.drafts import draft_card
from workers.mail.listing import Entry, entries_of

READ_SHOWN_FOR = 7 * DAY
"""A reminder that has been read, and left in the inbox, is due for this long."""
_SENDS = {
    State.AWAITING: "This send awaits approval.",
    State.HELD: "This send is held.",
    State.FAILED: "This send failed.",
    State.UNKNOWN: "It is not known whether this was sent.",
}
_BULK = Flag.NEWSLETTER | Flag.AUTOMATED


class Due(NamedTuple):
    entry: Entry
    at: float
    note: str
    is_send: bool = False
    url: str | None = None


def due_in(mailbox: Mailbox, now: float) -> list[Due]:
    """One for each thread."""
    found = sorted([*_reminders(mailbox, now), *_sends(mailbox, now)], key=lambda one: one.at)
    return list({one.entry.hit.thread: one for one in found}.values())


def _sends(mailbox: Mailbox, now: float) -> Iterator[Due]:
    awaiting = [one for one in mailbox.schedule.sends if one.state == State.AWAITING]
    troubled = [one for one in mailbox.troubles if one.kind == Kind.SEND]
    for send in (*awaiting, *(one for one in troubled if one.state != State.AWAITING)):
        card = draft_card(mailbox, send.draft_id)
        if card and send.state in _SENDS and (entry := entries_of([(mailbox, card)], now)[0]):
            is_awaiting = send.state == State.AWAITING
            note = _SENDS[send.state] + ("" if is_awaiting else f" {send.error or ''}")
            url = mailbox.links.approval(send) if is_awaiting else None
            yield Due(entry, send.created_at, note.strip(), True, url)


def _reminders(mailbox: Mailbox, now: float) -> Iterator[Due]:
    schedule = mailbox.schedule
    if not (fired := {id: one for one in schedule.fired for id in one.message_ids}):
        return
    cards = sorted(mailbox.index.cards(fired).values())
    entries = [
        entry
        for entry in entries_of([(mailbox, card) for card in cards], now)
        if entry and entry.hit.flags & (Flag.IN_INBOX | Flag.DONE) == Flag.IN_INBOX
    ]
    members = mailbox.index.threads.members({entry.hit.thread for entry in entries})
    for entry in entries:
        reminder = fired[entry.card.id]
        at, is_snooze = fired_at(reminder), reminder.verb == WAKE
        since = [
            one
            for one in members[entry.hit.thread]
            if one.key > max(key_at(at), entry.card.key) and one.labels.isdisjoint(UNSENT)
        ]
        is_settled = any(
            one.flags & Flag.MINE or not (is_snooze or one.flags & _BULK) for one in since
        )
        is_stale = UNREAD not in entry.hit.labels and now - at > READ_SHOWN_FOR
        if not (is_settled or is_stale or entry.card.thread_id in schedule.follow_ups):
            yield Due(entry, at, "The snooze has ended." if is_snooze else "Nobody has answered.")
