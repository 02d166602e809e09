"""What Gmail does not record about drafts: who has read them, and which were made anew."""

from sqlalchemy import (
    JSON,
    Column,
    ColumnElement,
    Connection,
    Double,
    String,
    Table,
    delete,
    insert,
    select,
)

from index.clock import DAY
from index.state.database import metadata
from index.state.inboxes import inbox_column

READS_KEPT_FOR = 30 * DAY

Fingerprints = dict[str, str]
"""A keyed hash of each field of a draft, by the field's name."""

draft_reads = Table(
    "draft_reads",
    metadata,
    inbox_column(primary_key=True),
    Column("draft_id", String, primary_key=True),
    Column("actor", String, primary_key=True),
    Column("fingerprints", JSON, nullable=False),
    Column("read_at", Double, nullable=False),
)

replaced_drafts = Table(
    "replaced_drafts",
    metadata,
    inbox_column(primary_key=True),
    Column("draft_id", String, primary_key=True),
    Column("gmail_id", String, nullable=False),
)


def last_read(connection: Connection, inbox_id: str, draft_id: str, actor: str) -> Fingerprints:
    """The draft as this key, app or browser last read or wrote it. Empty if it never did."""
    query = select(draft_reads.c.fingerprints).where(*_read_by(inbox_id, draft_id, actor))
    return connection.scalar(query) or {}


def note_read(
    connection: Connection, inbox_id: str, draft_id: str, actor: str, seen: Fingerprints, now: float
) -> None:
    """Fields that `seen` leaves out stay as they were last read."""
    earlier = connection.scalar(
        delete(draft_reads)
        .where(*_read_by(inbox_id, draft_id, actor))
        .returning(draft_reads.c.fingerprints)
    )
    key = {"inbox_id": inbox_id, "draft_id": draft_id, "actor": actor}
    values = {"fingerprints": (earlier or {}) | seen, "read_at": now}
    connection.execute(insert(draft_reads).values(key | values))


def replacements(connection: Connection, inbox_id: str) -> dict[str, str]:
    query = select(replaced_drafts).where(replaced_drafts.c.inbox_id == inbox_id)
    return {row.draft_id: row.gmail_id for row in connection.execute(query)}


def note_replacement(connection: Connection, inbox_id: str, draft_id: str, gmail_id: str) -> None:
    its = (replaced_drafts.c.inbox_id == inbox_id, replaced_drafts.c.draft_id == draft_id)
    connection.execute(delete(replaced_drafts).where(*its))
    row = {"inbox_id": inbox_id, "draft_id": draft_id, "gmail_id": gmail_id}
    connection.execute(insert(replaced_drafts).values(row))


def purge(connection: Connection, now: float) -> None:
    connection.execute(delete(draft_reads).where(draft_reads.c.read_at < now - READS_KEPT_FOR))


def _read_by(inbox_id: str, draft_id: str, actor: str) -> list[ColumnElement[bool]]:
    columns = draft_reads.c
    return [columns.inbox_id == inbox_id, columns.draft_id == draft_id, columns.actor == actor]
