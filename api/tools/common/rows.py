"""Rows and pages: how the inbox family lists messages."""

from collections.abc import Iterable, Set
from datetime import datetime
from typing import Any

from pydantic import Field

from api.tools.common.fields import Camel, Snake
from index.labels import STARRED, UNREAD
from index.records import Address, Flag, Kind, kind_of
from index.search.matching import Match
from index.sort_key import time_of
from ingest.compose import format_addresses
from workers.mail.coverage import Coverage
from workers.mail.listing import Entry, Listing
from workers.mail.times import moment, moment_or_none


class Person(Camel):
    name: str
    address: str


class Row(Camel):
    inbox_id: str
    message_id: str
    thread_id: str
    sender: Person = Field(alias="from")
    to: list[Person]
    """The first three."""
    from_me: bool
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
    ask: str | None
    due_at: datetime | None
    wakes_at: datetime | None


class SearchRow(Row):
    passage: str | None = None
    """The text around its best match."""
    matched_in: str | None = None
    """The attached file that matches."""


class CamelCovered(Camel):
    complete: bool
    synced_at: datetime | None
    warnings: list[str]


class Paged(CamelCovered):
    total: int | None
    next_offset: int | None


class Page(Paged):
    rows: list[Row]


class Covered(Snake):
    complete: bool
    synced_at: datetime | None
    warnings: list[str]


def covered(coverage: Coverage) -> dict[str, Any]:
    return {
        "complete": coverage.complete,
        "synced_at": moment_or_none(coverage.synced_at),
        "warnings": coverage.warnings,
    }


def paged(total: int | None, next_offset: int | None, coverage: Coverage) -> dict[str, Any]:
    return {"total": total, "next_offset": next_offset, **covered(coverage)}


def page_of(listing: Listing) -> dict[str, Any]:
    """A `Page`'s fields. Pydantic builds a page fastest from plain values, all in one call."""
    rows = list(map(row_of, listing.entries))
    return {"rows": rows, **paged(listing.total, listing.next_offset, listing.coverage)}


def row_of(entry: Entry) -> dict[str, Any]:
    mailbox, card, hit, reasons = entry
    return {
        "inboxId": mailbox.id,
        "messageId": card.id,
        "threadId": card.thread_id,
        "from": {"name": card.sender_name, "address": card.sender},
        "to": [{"name": one.name, "address": one.address} for one in card.to],
        "fromMe": bool(hit.flags & Flag.MINE),
        "subject": card.subject,
        "snippet": card.snippet,
        "date": moment(time_of(card.key)),
        "ask": None if hit.flags & Flag.NEWSLETTER else card.ask or None,
        "dueAt": moment(card.due) if card.due and not hit.flags & Flag.NEWSLETTER else None,
        "wakesAt": moment_or_none(mailbox.schedule.wakes_at(card.id, card.thread_id)),
        "kind": kind_of(hit.flags),
        "labelIds": sorted(hit.labels),
        "score": round(hit.score, 4),
        "reasons": reasons,
        **marks_of(hit.labels, hit.flags),
    }


def match_of(match: Match | None) -> dict[str, Any]:
    return {"passage": match.passage, "matchedIn": match.filename} if match else {}


def marks_of(labels: Set[str], flags: int) -> dict[str, bool]:
    return {
        "unread": UNREAD in labels,
        "starred": STARRED in labels,
        "vip": bool(flags & Flag.VIP),
        "hasAttachments": bool(flags & Flag.HAS_ATTACHMENTS),
        "pending": bool(flags & Flag.PENDING),
    }


def people(addresses: Iterable[Address]) -> list[Person]:
    return [Person(name=one.name, address=one.address) for one in addresses]


def thread_fields(entry: Entry) -> dict[str, Any]:
    """What the snake_case lists show of a message or a thread."""
    card = entry.card
    return {
        "inbox_id": entry.mailbox.id,
        "thread_id": card.thread_id,
        "message_id": card.id,
        "subject": card.subject,
        "from": format_addresses([Address(card.sender_name, card.sender)]) or None,
        "snippet": card.snippet,
        "date": (date := moment(time_of(card.key))),
        "last_message_at": date,
    }
