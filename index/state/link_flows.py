"""Sign-ins at Google that have begun and not come back yet."""

from sqlalchemy import Column, Double, Engine, String, Table, Text, delete, insert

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

    def take(self, state: str) -> tuple[str, str] | None:
        """The user and sealed flow of a live state. It can be taken once."""
        live = delete(link_flows).where(
            link_flows.c.state == state, link_flows.c.expires_at > self._clock()
        )
        with self._engine.begin() as connection:
            row = connection.execute(live.returning(link_flows)).first()
        return (row.user_id, row.sealed_flow) if row else None
