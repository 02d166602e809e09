"""The curation ledger: what a user's own model has concluded about each thread."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

import msgspec
from msgspec import Struct
from sqlalchemy import (
    BigInteger,
    Column,
    Connection,
    Double,
    Engine,
    String,
    Table,
    Text,
    delete,
    insert,
    select,
    update,
)

from index.sort_key import key_at, thread_key
from index.state.cipher import Cipher
from index.state.database import fields_of, metadata
from index.state.inboxes import inbox_column
from index.triage.profile import Bucket, Correction

SuggestedAction = Literal["archive", "reply", "mark_done", "none"]
CurationState = Literal["pending", "curated", "acted", "dismissed"]

curations = Table(
    "curations",
    metadata,
    inbox_column(primary_key=True),
    Column("thread_id", String, primary_key=True),
    Column("bucket", String, nullable=False),
    Column("importance", Double),
    Column("sealed_notes", Text, nullable=False),
    Column("suggested_action", String, nullable=False),
    Column("draft_id", String),
    Column("confidence", Double),
    Column("state", String, nullable=False),
    Column("curator_version", String),
    Column("curated_history_id", String),
    Column("seen_key", BigInteger),
    Column("curated_at", Double, nullable=False),
    Column("updated_at", Double, nullable=False),
)


class Notes(NamedTuple):
    summary: str | None
    reasoning: str | None


class Curation(Struct, kw_only=True):
    inbox_id: str
    thread_id: str
    bucket: Bucket
    importance: float | None
    sealed_notes: str
    suggested_action: SuggestedAction
    draft_id: str | None
    confidence: float | None
    state: CurationState = "curated"
    curator_version: str | None
    curated_history_id: str | None
    seen_key: int | None
    """The key of the thread's last message when it was judged. A later one makes it stale."""
    curated_at: float
    updated_at: float


class Curations:
    def __init__(self, engine: Engine, secret_key: str) -> None:
        self._engine = engine
        self._cipher = Cipher(secret_key, "curation")

    def seal(self, notes: Notes) -> str:
        return self._cipher.seal(notes)

    def notes(self, curation: Curation) -> Notes:
        return self._cipher.unseal(curation.sealed_notes, Notes) or Notes(None, None)

    def of(self, inbox_id: str) -> dict[str, Curation]:
        """By thread id."""
        with self._engine.connect() as connection:
            rows = connection.execute(select(curations).where(curations.c.inbox_id == inbox_id))
            return {
                row["thread_id"]: msgspec.convert(fields_of(row), Curation)
                for row in rows.mappings()
            }

    def corrections(self, inbox_id: str) -> dict[int, Correction]:
        columns = curations.c
        query = select(columns.thread_id, columns.bucket, columns.seen_key, columns.curated_at)
        with self._engine.connect() as connection:
            rows = connection.execute(query.where(columns.inbox_id == inbox_id))
            return {
                thread_key(id): Correction(bucket, seen_key or key_at(at))
                for id, bucket, seen_key, at in rows
            }


def replace(connection: Connection, saved: Iterable[Curation]) -> None:
    for one in saved:
        this = (curations.c.inbox_id == one.inbox_id, curations.c.thread_id == one.thread_id)
        connection.execute(delete(curations).where(*this))
        connection.execute(insert(curations), msgspec.structs.asdict(one))


def advance(connection: Connection, inbox_id: str, thread_id: str, **values: Any) -> None:
    """Note what was done about a thread, if it has been judged."""
    this = (curations.c.inbox_id == inbox_id, curations.c.thread_id == thread_id)
    connection.execute(update(curations).where(*this).values(values))


def erase(connection: Connection, inbox_id: str) -> None:
    connection.execute(delete(curations).where(curations.c.inbox_id == inbox_id))
