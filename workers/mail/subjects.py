"""Naming messages and drafts to a person, who knows them by subject and not by id."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import NamedTuple

from index.errors import NewerFormat, Unreadable
from workers.inboxes.mailbox import Mailbox


class Mail(NamedTuple):
    """A message or a draft."""

    id: str
    subject: str


def by_subject(mail: Mail) -> str:
    return f"“{' '.join(mail.subject.split())[:100] or 'no subject'}”"


def drafts_named(mailbox: Mailbox, draft_ids: Collection[str]) -> list[Mail]:
    message_ids = {}
    with suppress(Unreadable, NewerFormat):
        message_ids = {one.draft_id: one.message_id for one in mailbox.provider.known_drafts()}
    subjects = dict(messages_named(mailbox, (message_ids.get(id, "") for id in draft_ids)))
    return [Mail(id, subjects[message_ids.get(id, "")]) for id in draft_ids]


def messages_named(mailbox: Mailbox, ids: Iterable[str]) -> list[Mail]:
    """The subjects are empty if the inbox's files do not open."""
    ids, cards = sorted(ids), {}
    with suppress(Unreadable, NewerFormat):
        cards = mailbox.index.cards(ids)
    return [Mail(id, cards[id].subject if id in cards else "") for id in ids]
