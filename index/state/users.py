"""The people whose mail is kept. A user's id is their name, in lower case."""

from contextlib import suppress

from sqlalchemy import (
    Column,
    Double,
    Engine,
    ForeignKey,
    String,
    Table,
    delete,
    insert,
    select,
    update,
)
from sqlalchemy.exc import IntegrityError

from index.clock import Clock
from index.errors import Invalid
from index.state.database import metadata

MAX_NAME_LENGTH = 254

users = Table(
    "users",
    metadata,
    Column("id", String, primary_key=True),
    Column("created_at", Double, nullable=False),
    Column("google_sign_in_at", Double),
)


def owner_column(*, primary_key: bool = False) -> Column[str]:
    user = ForeignKey(users.c.id, ondelete="CASCADE")
    return Column("user_id", String, user, nullable=False, primary_key=primary_key)


class Users:
    def __init__(self, engine: Engine, clock: Clock) -> None:
        self._engine = engine
        self._clock = clock

    def ensure(self, name: str) -> str:
        """The id of the user with this name, who is created on first use."""
        user_id = name.strip().lower()
        if not 0 < len(user_id) <= MAX_NAME_LENGTH or not user_id.isprintable():
            raise Invalid(f"A user's name is 1 to {MAX_NAME_LENGTH} printable characters.")
        with suppress(IntegrityError), self._engine.begin() as connection:
            if connection.scalar(select(users.c.id).where(users.c.id == user_id)) is None:
                connection.execute(insert(users).values(id=user_id, created_at=self._clock()))
        return user_id

    def join(self, address: str) -> str:
        """As `ensure`, for someone whom Google vouches for."""
        user_id = self.ensure(address)
        with self._engine.begin() as connection:
            change = update(users).where(users.c.id == user_id)
            connection.execute(change, {"google_sign_in_at": self._clock()})
        return user_id

    def joined(self) -> list[str]:
        """Those who have signed in with Google."""
        with self._engine.connect() as connection:
            query = select(users.c.id).where(users.c.google_sign_in_at.is_not(None))
            return list(connection.scalars(query))

    def delete(self, user_id: str) -> None:
        """Every row that is theirs goes too, by its foreign key."""
        with self._engine.begin() as connection:
            connection.execute(delete(users).where(users.c.id == user_id))
        if self._engine.dialect.name == "sqlite":
            with self._engine.connect() as connection:
                # The log would go on holding the deleted rows.
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
