"""Writing indexes as Parquet, with names and values that need no knowledge of our bits and keys."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb

from index.labels import SYSTEM, UNREAD, unpack
from index.mail_index import MailIndex
from index.records import Flag, kind_of
from index.sort_key import time_of
from index.state.inboxes import Inbox
from index.state.outbox import Action
from index.store.files import Files
from index.store.tables import append
from index.triage.filters import to_the_minute
from index.triage.ranking import reasons, score_sql

_FLAGS = {
    "in_inbox": Flag.IN_INBOX,
    "from_me": Flag.MINE,
    "vip": Flag.VIP,
    "reply_owed": Flag.OWED,
    "awaits_answer": Flag.WAITING,
    "has_attachments": Flag.HAS_ATTACHMENTS,
}
_REPLY_STATES = {
    "owed": Flag.ASKED,
    "waiting": Flag.EXPECTED,
    "promised": Flag.PROMISED,
    "notice": Flag.NOTICE,
}
_MESSAGE = "message_id VARCHAR, thread_id VARCHAR"
# Dashboards rely on these. Add a column at the end, and never rename or remove one.
TABLES = {
    "inboxes": "user_id VARCHAR, name VARCHAR, address VARCHAR, source VARCHAR, exported_at DOUBLE",
    "labels": "label_id VARCHAR, name VARCHAR, type VARCHAR",
    "senders": "address VARCHAR, received INTEGER, answered INTEGER, written INTEGER, "
    "newsletters INTEGER, automated INTEGER",
    "messages": f"{_MESSAGE}, date DOUBLE, sender VARCHAR, "
    "sender_name VARCHAR, to_addresses VARCHAR[], cc_addresses VARCHAR[], subject VARCHAR, "
    "snippet VARCHAR, kind VARCHAR, label_ids VARCHAR[], size BIGINT, unread BOOLEAN, "
    + ", ".join(f"{name} BOOLEAN" for name in _FLAGS),
    "scores": f"{_MESSAGE}, score DOUBLE, reasons VARCHAR[], ranked BOOLEAN",
    "reply_state": f"{_MESSAGE}, state VARCHAR, since DOUBLE, person VARCHAR, sentence VARCHAR, "
    "due_at DOUBLE, bounced BOOLEAN, snoozed BOOLEAN",
    "actions": "action_id VARCHAR, action VARCHAR, client VARCHAR, state VARCHAR, changed INTEGER, "
    "draft_id VARCHAR, error VARCHAR, created_at DOUBLE, due_at DOUBLE, undone_at DOUBLE",
}
VIEWS_FILE = "views.sql"
_TIMES = ("date", "since", "created_at", "due_at", "undone_at", "exported_at")
"""Staged as Unix times, and written as timestamps."""
_AT_ONCE = 2000

Rows = Iterator[Sequence[Any]]


@dataclass(frozen=True)
class Source:
    """One inbox to export."""

    inbox: Inbox
    index: MailIndex
    actions: Iterable[Action]
    snoozed: Iterable[str]
    """Message ids."""


def export(sources: Iterable[Source], folder: Path, now: float) -> dict[str, int]:
    """Write TABLE.parquet for each table, and the views, replacing those there.

    Returns each table's number of rows.
    """
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    counts = dict.fromkeys(TABLES, 0)
    # Rows are staged in a file of their own, so that memory does not grow with the mailbox.
    with TemporaryDirectory(prefix=".export-", dir=folder) as name:
        scratch = Path(name)
        config: dict[str, Any] = {
            "threads": 1,
            "memory_limit": "256MB",
            "autoinstall_known_extensions": False,
        }
        with duckdb.connect(scratch / "rows.duckdb", config=config) as db:
            for table, columns in TABLES.items():
                db.execute(f"CREATE TABLE {table} (inbox_id VARCHAR, {columns})")
            for source in sources:
                with source.index.reader.open() as files:
                    for table, rows in _tables(source, files, now).items():
                        while some := [(source.inbox.id, *row) for row in islice(rows, _AT_ONCE)]:
                            append(db, table, some)
                            counts[table] += len(some)
            for table in TABLES:
                columns = ", ".join(
                    f"to_timestamp({one}) AS {one}" if one in _TIMES else one
                    for one in db.table(table).columns
                )
                db.sql(f"SELECT {columns} FROM {table}").write_parquet(
                    str(scratch / f"{table}.parquet"), compression="zstd", row_group_size=16384
                )
        views = (f"CREATE OR REPLACE VIEW {one} AS FROM '{one}.parquet';\n" for one in TABLES)
        (scratch / VIEWS_FILE).write_text("".join(views), "utf-8")
        for file in (*scratch.glob("*.parquet"), scratch / VIEWS_FILE):
            file.chmod(0o600)
            file.replace(folder / file.name)
    return counts


def _tables(source: Source, files: Files, now: float) -> dict[str, Rows]:
    inbox, index = source.inbox, source.index
    labels = {id: (id, id, "system") for id in sorted(SYSTEM)}
    for label in (*index.labels.local, *index.labels.gmail):
        labels[label.id] = (label.id, label.name, label.type)
    asleep = {card.thread_id for card in files.bodies.cards_by_id(source.snoozed).values()}
    return {
        "inboxes": iter([(inbox.user_id, inbox.name, inbox.address, inbox.source, now)]),
        "labels": iter(labels.values()),
        "senders": files.tables.stream("FROM senders"),
        "messages": _messages(files),
        "scores": _scores(files, to_the_minute(now)),
        "reply_state": _reply_state(files, asleep),
        "actions": map(_action, source.actions),
    }


def _with_cards(files: Files, columns: str, test: str = "true") -> Iterator[Any]:
    """Each message's card, followed by these columns."""
    rows = files.tables.stream(f"SELECT key, {columns} FROM messages WHERE {test}")
    while some := list(islice(rows, _AT_ONCE)):
        cards = files.bodies.cards(row[0] for row in some)
        yield from ((cards[key], *rest) for key, *rest in some if key in cards)


def _messages(files: Files) -> Rows:
    rows = _with_cards(files, "to_addresses, cc_addresses, labels, flags, size")
    for card, to, cc, packed, flags, size in rows:
        labels = unpack(packed)
        yield (
            *(card.id, card.thread_id, time_of(card.key), card.sender, card.sender_name, to, cc),
            *(card.subject, card.snippet, kind_of(flags), sorted(labels), size),
            UNREAD in labels,
            *(bool(flags & flag) for flag in _FLAGS.values()),
        )


def _scores(files: Files, now: float) -> Rows:
    test = f"flags & {Flag.IN_INBOX | Flag.RANKED} > 0"
    for card, score, terms, flags in _with_cards(files, f"{score_sql(now)}, terms, flags", test):
        why = reasons(terms, card.key, now)
        yield card.id, card.thread_id, score, why, bool(flags & Flag.RANKED)


def _reply_state(files: Files, asleep: set[str]) -> Rows:
    rows = _with_cards(files, "flags, to_addresses[1]", f"flags & {Flag.IN_BRIEF} > 0")
    for card, flags, first_to in rows:
        is_mine = flags & Flag.MINE
        for state in (name for name, flag in _REPLY_STATES.items() if flags & flag):
            is_promise = state == "promised" or (state == "waiting" and not is_mine)
            yield (
                *(card.id, card.thread_id, state, time_of(card.key)),
                first_to if is_mine else card.sender,
                (card.promise if is_promise else card.ask) or None,
                *(card.due or None, bool(flags & Flag.BOUNCED), card.thread_id in asleep),
            )


def _action(one: Action) -> Sequence[Any]:
    return (
        *(one.id, one.verb, one.client, one.shown_state, one.changed, one.draft_id, one.error),
        *(one.created_at, one.due_at, one.undone_at),
    )
