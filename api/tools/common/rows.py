"""Rows and pages: how the inbox family lists messages."""

from collections.abc import Iterable
from datetime import datetime
from itertools import groupby
from typing import Any

from pydantic import Field

from api.tools.common.fields import Camel, Paging, moment, moment_or_none
from index.labels import STARRED, UNREAD, unpack
from index.query import lists
from index.query.lists import Hit
from index.records import Kind
from index.store.bodies import Card
from index.store.messages import Mark, kind_of
from index.store.sort_key import time_of
from index.triage import ranking
from workers.accounts.mailbox import Mailbox
from workers.mail.coverage import Coverage


class Person(Camel):
    name: str
    address: str


class Row(Camel):
    inbox_id: str
    message_id: str
    thread_id: str
    sender: Person = Field(alias="from")
    subject: str
    snippet: str
    date: datetime
    unread: bool
    starred: bool
    vip: bool
    kind: Kind
    label_ids: list[str]
    has_attachments: bool
    score: float
    reasons: list[str]
    pending: bool


class Paged(Camel):
    total: int | None
    next_offset: int | None
    complete: bool
    synced_at: datetime | None
    warnings: list[str]


class Page(Paged):
    rows: list[Row]


def paged(paging: Paging, total: int | None, coverage: Coverage) -> dict[str, Any]:
    return {
        "total": total,
        "next_offset": paging.end if total is None or total > paging.end else None,
        "complete": coverage.complete,
        "synced_at": moment_or_none(coverage.synced_at),
        "warnings": coverage.warnings,
    }


def with_cards(hits: list[tuple[Mailbox, Hit]]) -> list[tuple[Mailbox, Card, Hit]]:
    by_inbox = groupby(sorted(hits, key=lambda pair: pair[0].id), lambda pair: pair[0])
    cards = {
        (mailbox, card.key): card
        for mailbox, pairs in by_inbox
        for card, _ in lists.entries(mailbox.index, [hit for _, hit in pairs])
    }
    return [(box, cards[box, hit.key], hit) for box, hit in hits if (box, hit.key) in cards]


def rows_of(hits: list[tuple[Mailbox, Hit]], now: float) -> list[dict[str, Any]]:
    return [row_of(mailbox, card, hit, now) for mailbox, card, hit in with_cards(hits)]


def row_of(mailbox: Mailbox, card: Card, hit: Hit, now: float) -> dict[str, Any]:
    """A `Row`'s fields. Pydantic builds a page fastest from plain values, all in one call."""
    labels, marks = unpack(hit.verdict.labels), hit.verdict.marks
    return {
        "inboxId": mailbox.id,
        "messageId": card.id,
        "threadId": card.thread_id,
        "from": {"name": card.sender_name, "address": card.sender},
        "subject": card.subject,
        "snippet": card.snippet,
        "date": moment(time_of(card.key)),
        "unread": UNREAD in labels,
        "starred": STARRED in labels,
        "vip": bool(marks & Mark.VIP),
        "kind": kind_of(marks),
        "labelIds": sorted(labels),
        "hasAttachments": bool(marks & Mark.HAS_ATTACHMENTS),
        "score": round(hit.score(now), 4),
        "reasons": ranking.reasons(hit.verdict.terms, hit.key, now),
        "pending": bool(marks & Mark.PENDING),
    }


def newest_first(hits: Iterable[tuple[Mailbox, Hit]]) -> list[tuple[Mailbox, Hit]]:
    return sorted(hits, key=lambda pair: (pair[1].key, pair[0].id), reverse=True)


def best_first(hits: Iterable[tuple[Mailbox, Hit]], now: float) -> list[tuple[Mailbox, Hit]]:
    return sorted(
        hits, key=lambda pair: (pair[1].score(now), pair[1].key, pair[0].id), reverse=True
    )
