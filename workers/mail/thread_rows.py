"""A list's rows as whole threads, which is how the inbox view shows them."""

from collections.abc import Set
from functools import reduce
from operator import or_
from typing import Literal, NamedTuple

from index.labels import DRAFT, INBOX, SPAM, TRASH, UNSENT
from index.mail_index import MailIndex
from index.records import Address, Flag, Label
from index.results import Member
from workers.mail.listing import Entry

PEOPLE_SHOWN = 3

Place = Literal["inbox", "archive", "trash", "spam"]


class WholeThread(NamedTuple):
    entry: Entry
    """The thread's first row in the list."""
    message_ids: list[str]
    labels: Set[str]
    flags: int
    """With `labels`, those of all its messages together."""
    user_labels: list[Label]
    people: list[Address]
    """Its latest senders, or if it is outgoing, those who were written to."""
    is_outgoing: bool
    place: Place
    has_draft: bool


def as_threads(entries: list[Entry]) -> list[WholeThread]:
    firsts: dict[tuple[str, int], Entry] = {}
    for entry in entries:
        firsts.setdefault((entry.mailbox.id, entry.hit.thread), entry)
    members = {
        mailbox: mailbox.index.threads.members(t for id, t in firsts if id == mailbox.id)
        for mailbox in {entry.mailbox for entry in entries}
    }
    rows = (_row(entry, members[entry.mailbox][entry.hit.thread]) for entry in firsts.values())
    return list(filter(None, rows))


def _row(entry: Entry, members: list[Member]) -> WholeThread | None:
    index, place = entry.mailbox.index, _place(entry.hit.labels)
    # What was thrown away is apart from the rest of its thread, as in Gmail.
    together = {place} if place in ("trash", "spam") else {"inbox", "archive"}
    held = [one for one in members if _place(one.labels) in together]
    mail = [one for one in held if one.labels.isdisjoint(UNSENT)] or held
    if not mail:
        return None
    labels = {label for one in mail for label in one.labels}
    others = [one.key for one in mail if not one.flags & Flag.MINE]
    is_outgoing = not others or bool(mail[-1].flags & Flag.WAITING)
    return WholeThread(
        entry,
        [one.id for one in mail],
        labels,
        reduce(or_, (one.flags for one in mail)),
        [one for one in index.labels.visible() if one.type == "user" and one.id in labels],
        (_recipients(index, mail[-1].key) if is_outgoing else _senders(index, others))[
            :PEOPLE_SHOWN
        ],
        is_outgoing,
        _place(labels),
        any(DRAFT in one.labels for one in held),
    )


def _place(labels: Set[str]) -> Place:
    if TRASH in labels:
        return "trash"
    return "spam" if SPAM in labels else "inbox" if INBOX in labels else "archive"


def _senders(index: MailIndex, keys: list[int]) -> list[Address]:
    cards = sorted(index.cards_by_key(keys[-3 * PEOPLE_SHOWN :]).values(), reverse=True)
    names = {card.sender: card.sender_name for card in cards}
    return [Address(name, address) for address, name in names.items()]


def _recipients(index: MailIndex, key: int) -> list[Address]:
    return [one for mail in index.parsed([key]).values() for one in mail.envelope.to]
