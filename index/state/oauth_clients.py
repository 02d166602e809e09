"""MCP clients that have registered. Anyone can, so those that no user let in are not kept long."""

from sqlalchemy import Column, Double, Engine, String, Table, Text, delete, insert, select, update

from index.clock import Clock
from index.state.database import metadata

MAX_WAITING = 10_000

oauth_clients = Table(
    "oauth_clients",
    metadata,
    Column("id", String, primary_key=True),
    Column("sealed_record", Text, nullable=False),
    Column("waiting_since", Double),
)


class OAuthClients:
    def __init__(self, engine: Engine, clock: Clock) -> None:
        self._engine = engine
        self._clock = clock

    def add(self, client_id: str, sealed_record: str) -> None:
        since = oauth_clients.c.waiting_since
        newest = select(oauth_clients.c.id).where(since.is_not(None)).order_by(since.desc())
        row = {"id": client_id, "sealed_record": sealed_record, "waiting_since": self._clock()}
        with self._engine.begin() as connection:
            connection.execute(insert(oauth_clients), row)
            surplus = oauth_clients.c.id.in_(newest.offset(MAX_WAITING))
            connection.execute(delete(oauth_clients).where(surplus))

    def get(self, client_id: str) -> str | None:
        if not client_id.isprintable():
            return None
        with self._engine.connect() as connection:
            sealed: str | None = connection.scalar(
                select(oauth_clients.c.sealed_record).where(oauth_clients.c.id == client_id)
            )
        return sealed

    def keep(self, client_id: str) -> None:
        with self._engine.begin() as connection:
            change = update(oauth_clients).where(oauth_clients.c.id == client_id)
            connection.execute(change, {"waiting_since": None})
