"""The people whose mail is kept. A user's id is their name, in lower case."""

from contextlib import suppress

from sqlalchemy import Column, Double, Engine, ForeignKey, String, Table, insert, select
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
