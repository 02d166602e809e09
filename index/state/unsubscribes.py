"""The senders that each user has unsubscribed from."""

from sqlalchemy import Column, Double, Engine, String, Table, delete, insert, select

from index.state.database import metadata
from index.state.users import owner_column

unsubscribes = Table(
    "unsubscribes",
    metadata,
    owner_column(primary_key=True),
    Column("address", String, primary_key=True),
    Column("method", String, nullable=False),
    Column("at", Double, nullable=False),
)


class Unsubscribes:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def of(self, user_id: str) -> dict[str, tuple[str, float]]:
        """The method and the time of the latest, by address."""
        query = select(unsubscribes).where(unsubscribes.c.user_id == user_id)
        with self._engine.connect() as connection:
            return {row.address: (row.method, row.at) for row in connection.execute(query)}

    def note(self, user_id: str, address: str, method: str, at: float) -> None:
        this = (unsubscribes.c.user_id == user_id, unsubscribes.c.address == address)
        with self._engine.begin() as connection:
            connection.execute(delete(unsubscribes).where(*this))
            row = {"user_id": user_id, "address": address, "method": method, "at": at}
            connection.execute(insert(unsubscribes), row)
