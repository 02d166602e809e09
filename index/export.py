"""Writing indexes as Parquet, with names and values that need no knowledge of our bits and keys."""

from collections.abc import Iterator, Sequence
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
from index.store.files import Files
from index.store.tables import append

_FLAGS = {
    "in_inbox": Flag.IN_INBOX,
    "from_me": Flag.MINE,
    "vip": Flag.VIP,
    "reply_owed": Flag.OWED,
    "awaits_answer": Flag.WAITING,
    "has_attachments": Flag.HAS_ATTACHMENTS,
}
TABLES = {
    "inboxes": "user_id VARCHAR, name VARCHAR, address VARCHAR, source VARCHAR",
    "labels": "label_id VARCHAR, name VARCHAR, type VARCHAR",
    "senders": "address VARCHAR, received INTEGER, answered INTEGER, written INTEGER, "
    "newsletters INTEGER, automated INTEGER",
    "messages": "message_id VARCHAR, thread_id VARCHAR, date DOUBLE, sender VARCHAR, "
    "sender_name VARCHAR, to_addresses VARCHAR[], cc_addresses VARCHAR[], subject VARCHAR, "
    "snippet VARCHAR, kind VARCHAR, label_ids VARCHAR[], size BIGINT, unread BOOLEAN, "
    + ", ".join(f"{name} BOOLEAN" for name in _FLAGS),
}
_AT_ONCE = 2000


def export(indexes: Sequence[tuple[Inbox, MailIndex]], folder: Path) -> dict[str, int]:
    """Write TABLE.parquet for each table, replacing those there. Gives each one's rows."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    counts = dict.fromkeys(TABLES, 0)
    # Rows are staged in a file of their own, so that memory does not grow with the mailbox.
    with TemporaryDirectory(prefix=".export-", dir=folder) as scratch:
        config: dict[str, Any] = {
            "threads": 1,
            "memory_limit": "512MB",
            "autoinstall_known_extensions": False,
        }
        with duckdb.connect(Path(scratch, "rows.duckdb"), config=config) as db:
            for table, columns in TABLES.items():
                db.execute(f"CREATE TABLE {table} (inbox_id VARCHAR, {columns})")
            for inbox, index in indexes:
                with index.reader.open() as files:
                    for table, rows in _tables(inbox, index, files).items():
                        while some := [(inbox.id, *row) for row in islice(rows, _AT_ONCE)]:
                            append(db, table, some)
                            counts[table] += len(some)
            for table in TABLES:
                dated = "REPLACE (to_timestamp(date) AS date)" if table == "messages" else ""
                rows_of_table = db.sql(f"SELECT * {dated} FROM {table}")
                rows_of_table.write_parquet(
                    str(Path(scratch, table)), compression="zstd", row_group_size=16384
                )
        for table in TABLES:
            Path(scratch, table).chmod(0o600)
            Path(scratch, table).replace(folder / f"{table}.parquet")
    return counts


def _tables(inbox: Inbox, index: MailIndex, files: Files) -> dict[str, Iterator[Sequence[Any]]]:
    labels = {id: (id, id, "system") for id in sorted(SYSTEM)}
    for label in (*index.labels.local, *index.labels.gmail):
        labels[label.id] = (label.id, label.name, label.type)
    return {
        "inboxes": iter([(inbox.user_id, inbox.name, inbox.address, inbox.source)]),
        "labels": iter(labels.values()),
        "senders": files.tables.stream("FROM senders"),
        "messages": _messages(files),
    }


def _messages(files: Files) -> Iterator[Sequence[Any]]:
    rows = files.tables.stream(
        "SELECT key, to_addresses, cc_addresses, labels, flags, size FROM messages"
    )
    while some := list(islice(rows, _AT_ONCE)):
        cards = files.bodies.cards(row[0] for row in some)
        for key, to, cc, packed, flags, size in some:
            if card := cards.get(key):
                labels = unpack(packed)
                yield (
                    *(card.id, card.thread_id, time_of(key), card.sender, card.sender_name, to, cc),
                    *(card.subject, card.snippet, kind_of(flags), sorted(labels), size),
                    UNREAD in labels,
                    *(bool(flags & flag) for flag in _FLAGS.values()),
                )
