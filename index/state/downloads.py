"""The bytes that each Gmail account has sent us, by the hour, for about a day.

They are kept by account and not by inbox, as Gmail counts them: two users can link one account,
and disconnecting it resets nothing. Only a hash of the address is stored.
"""

from collections.abc import Mapping
from hashlib import sha256

from sqlalchemy import BigInteger, Column, Engine, String, Table, delete, select
from sqlalchemy.dialects import postgresql, sqlite

from index.state.database import metadata

downloads = Table(
    "downloads",
    metadata,
    Column("account", String, primary_key=True),
    Column("expires_at", BigInteger, primary_key=True),
    Column("bytes", BigInteger, nullable=False),
)


class Downloads:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._insert = sqlite.insert if engine.dialect.name == "sqlite" else postgresql.insert

    def of(self, address: str) -> dict[int, int]:
        """Bytes by the Unix time at which they stop counting."""
        query = select(downloads.c.expires_at, downloads.c.bytes)
        with self._engine.connect() as connection:
            rows = connection.execute(query.where(downloads.c.account == _account(address)))
            return {row.expires_at: row.bytes for row in rows}

    def add(self, address: str, sizes: Mapping[int, int]) -> None:
        with self._engine.begin() as connection:
            for expires_at, size in sizes.items():
                row = {"account": _account(address), "expires_at": expires_at, "bytes": size}
                statement = self._insert(downloads).values(row)
                connection.execute(
                    statement.on_conflict_do_update(
                        index_elements=list(downloads.primary_key),
                        set_={"bytes": downloads.c.bytes + size},
                    )
                )

    def prune(self, now: float) -> None:
        with self._engine.begin() as connection:
            connection.execute(delete(downloads).where(downloads.c.expires_at <= int(now)))


def _account(address: str) -> str:
    return sha256(address.lower().encode()).hexdigest()
