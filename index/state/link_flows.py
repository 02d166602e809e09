"""Attempts to connect a Gmail account: begun, taken up when Google answers, then ended."""

from sqlalchemy import (
    Column,
    ColumnElement,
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

from index.clock import MINUTE, Clock
from index.state.database import metadata
from index.state.users import owner_column

LIFETIME = 10 * MINUTE

link_flows = Table(
    "link_flows",
    metadata,
    Column("state", String, primary_key=True),
    owner_column(),
    Column("sealed_flow", Text, nullable=False),
    Column("expires_at", Double, nullable=False),
    Column("taken_at", Double),
    Column("outcome", Text),
)


class LinkFlows:
    def __init__(self, engine: Engine, clock: Clock) -> None:
        self._engine = engine
        self._clock = clock

    def add(self, state: str, user_id: str, sealed_flow: str) -> None:
        now = self._clock()
        with self._engine.begin() as connection:
            connection.execute(delete(link_flows).where(link_flows.c.expires_at <= now))
            row = {"state": state, "user_id": user_id, "sealed_flow": sealed_flow}
            connection.execute(insert(link_flows).values(**row, expires_at=now + LIFETIME))

    def user_of(self, state: str) -> str | None:
        with self._engine.connect() as connection:
            user_id: str | None = connection.scalar(
                select(link_flows.c.user_id).where(self._is_open(state))
            )
        return user_id

    def take(self, state: str) -> tuple[str, str] | None:
        """The user and sealed flow of an open state. It can be taken once."""
        now = self._clock()
        change = update(link_flows).where(self._is_open(state))
        change = change.values(taken_at=now, expires_at=now + LIFETIME)
        with self._engine.begin() as connection:
            row = connection.execute(change.returning(link_flows)).first()
        return (row.user_id, row.sealed_flow) if row else None

    def end(self, state: str, outcome: str) -> None:
        with self._engine.begin() as connection:
            change = update(link_flows).where(link_flows.c.state == state)
            connection.execute(change, {"outcome": outcome})

    def outcome(self, state: str) -> str | None:
        with self._engine.connect() as connection:
            outcome: str | None = connection.scalar(
                select(link_flows.c.outcome).where(link_flows.c.state == state)
            )
        return outcome

    def _is_open(self, state: str) -> ColumnElement[bool]:
        return (
            # PostgreSQL refuses a NUL, which no state of ours has.
            (link_flows.c.state == state.replace("\0", " "))
            & link_flows.c.taken_at.is_(None)
            & (link_flows.c.expires_at > self._clock())
        )
