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
    bindparam,
    delete,
    insert,
    select,
    update,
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


def _own(table: Table) -> list[ColumnElement[bool]]:
    return [table.c.inbox_id == bindparam("inbox"), table.c.consumer == bindparam("reader")]


# These run for every new message, and building one takes longer than running it.
_CURSOR = select(cursors.c.since, cursors.c.position).where(*_own(cursors))
_MOVE = update(cursors).where(*_own(cursors))
_FORGET = delete(seen).where(*_own(seen), seen.c.at < bindparam("before"))
_SEEN = select(seen.c.message_id).where(
    *_own(seen), seen.c.message_id.in_(bindparam("ids", expanding=True))
)
_MARK_SEEN = insert(seen)


class FeedRecord:
    """The stored cursor and the seen messages of one consumer in one inbox."""

    def __init__(self, engine: Engine, inbox_id: str, consumer: str) -> None:
        self._engine = engine
        self._key = {"inbox_id": inbox_id, "consumer": consumer}
        self._own = {"inbox": inbox_id, "reader": consumer}

    def cursor(self) -> FeedCursor | None:
        with self._engine.connect() as connection:
            row = connection.execute(_CURSOR, self._own).first()
        return FeedCursor(*row) if row else None

    def move(self, cursor: FeedCursor) -> None:
        with self._engine.begin() as connection:
            if not connection.execute(_MOVE, self._own | cursor._asdict()).rowcount:
                connection.execute(insert(cursors), self._key | cursor._asdict())
            connection.execute(_FORGET, {**self._own, "before": cursor.since})

    def seen_among(self, message_ids: Collection[str]) -> set[str]:
        with self._engine.connect() as connection:
            return set(connection.scalars(_SEEN, {**self._own, "ids": list(message_ids)}))

    def mark_seen(self, times: Mapping[str, float], connection: Connection) -> None:
        """A message that was seen before breaks the primary key, and so fails the transaction."""
        rows = [self._key | {"message_id": id, "at": at} for id, at in times.items()]
        connection.execute(_MARK_SEEN, rows)
