"""How far each consumer has read each inbox's new mail. `workers.jobs.feed` does the reading."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    Double,
    Engine,
    String,
    Table,
    delete,
    insert,
    select,
)

from index.state.database import metadata
from index.state.inboxes import inbox_column

cursors = Table(
    "feed_cursors",
    metadata,
    inbox_column(primary_key=True),
    Column("consumer", String, primary_key=True),
    Column("since", Double, nullable=False),
    Column("position", String, nullable=False),
)
seen = Table(
    "feed_seen",
    metadata,
    inbox_column(primary_key=True),
    Column("consumer", String, primary_key=True),
    Column("message_id", String, primary_key=True),
    Column("at", Double, nullable=False),
)


class FeedCursor(NamedTuple):
    since: float
    """A message received after this time is new, unless it is recorded as seen."""
    position: str
    """The provider's sync cursor, up to which every message has been consumed."""


def erase(connection: Connection, inbox_id: str, consumer: str | None = None) -> None:
    """Forget one consumer's place in an inbox, or every consumer's."""
    for table in (cursors, seen):
        theirs = [table.c.consumer == consumer] if consumer else []
        connection.execute(delete(table).where(table.c.inbox_id == inbox_id, *theirs))


class FeedRecord:
    """The stored cursor and the seen messages of one consumer in one inbox."""

    def __init__(self, engine: Engine, inbox_id: str, consumer: str) -> None:
        self._engine = engine
        self._key = {"inbox_id": inbox_id, "consumer": consumer}

    def cursor(self) -> FeedCursor | None:
        query = select(cursors.c.since, cursors.c.position).where(*self._mine(cursors))
        with self._engine.connect() as connection:
            row = connection.execute(query).first()
        return FeedCursor(*row) if row else None

    def move(self, cursor: FeedCursor) -> None:
        with self._engine.begin() as connection:
            connection.execute(delete(cursors).where(*self._mine(cursors)))
            connection.execute(insert(cursors), self._key | cursor._asdict())
            connection.execute(delete(seen).where(*self._mine(seen), seen.c.at < cursor.since))

    def seen_among(self, message_ids: Collection[str]) -> set[str]:
        query = select(seen.c.message_id).where(*self._mine(seen))
        with self._engine.connect() as connection:
            return set(connection.scalars(query.where(seen.c.message_id.in_(message_ids))))

    def mark_seen(self, times: Mapping[str, float], connection: Connection) -> None:
        """A message that was seen before breaks the primary key, and so fails the transaction."""
        rows = [self._key | {"message_id": id, "at": at} for id, at in times.items()]
        connection.execute(insert(seen), rows)

    def _mine(self, table: Table) -> list[ColumnElement[bool]]:
        return [table.c[name] == value for name, value in self._key.items()]
