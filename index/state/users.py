"""The people whose mail is kept. A user's id is the name that they began with, in lower case.

It never changes, so it need not be their address any more: see `User.address`.
"""

from collections.abc import Collection
from contextlib import suppress
from itertools import count
from typing import Any

from msgspec import Struct
from sqlalchemy import (
    Column,
    ColumnElement,
    Double,
    Engine,
    ForeignKey,
    Index,
    String,
    Table,
    delete,
    insert,
    select,
    update,
)
from sqlalchemy.exc import IntegrityError

from index.clock import Clock
from index.errors import Conflict, Invalid
from index.state.database import metadata

MAX_NAME_LENGTH = 254
LOCAL_USER = "me"
"""Whom the command line acts for, unless it is told otherwise."""

users = Table(
    "users",
    metadata,
    Column("id", String, primary_key=True),
    Column("created_at", Double, nullable=False),
    Column("google_sign_in_at", Double),
    Column("google_sub", String),
    Column("address", String),
    Column("hosted_domain", String),
    Column("suspended_at", Double),
    Column("unlisted_at", Double),
    Index("users_by_google_sub", "google_sub", unique=True),
    Index("users_by_address", "address", unique=True),
)


class User(Struct, frozen=True):
    id: str
    created_at: float
    google_sign_in_at: float | None
    google_sub: str | None
    """Google's lasting id for the person. It is learned when they sign in."""
    address: str | None
    """Of their last Google sign-in. None once someone else has signed in with it."""
    hosted_domain: str | None
    """The organisation that manages their Google account."""
    suspended_at: float | None
    """When an admin suspended them."""
    unlisted_at: float | None
    """When they were found to be off the operator's lists."""


def owner_column(*, primary_key: bool = False) -> Column[str]:
    user = ForeignKey(users.c.id, ondelete="CASCADE")
    return Column("user_id", String, user, nullable=False, primary_key=primary_key)


def id_of(name: str) -> str:
    user_id = name.strip().lower()
    if not 0 < len(user_id) <= MAX_NAME_LENGTH or not user_id.isprintable():
        raise Invalid(f"A user's name is 1 to {MAX_NAME_LENGTH} printable characters.")
    return user_id


class Users:
    """The table of users. `workers.membership` decides who of them may use the server."""

    def __init__(self, engine: Engine, clock: Clock) -> None:
        self._engine = engine
        self._clock = clock

    def ensure(self, name: str) -> str:
        """The id of the user with this name, who is created if there is none."""
        user_id = id_of(name)
        with suppress(IntegrityError), self._engine.begin() as connection:
            if connection.scalar(select(users.c.id).where(users.c.id == user_id)) is None:
                connection.execute(insert(users).values(id=user_id, created_at=self._clock()))
        return user_id

    def get(self, user_id: str) -> User | None:
        return next(iter(self._find(users.c.id == user_id)), None)

    def with_sub(self, sub: str) -> User | None:
        return next(iter(self._find(users.c.google_sub == sub)), None)

    def with_address(self, address: str) -> User | None:
        return next(iter(self._find(users.c.address == address)), None)

    def among(self, user_ids: Collection[str]) -> list[User]:
        return self._find(users.c.id.in_(user_ids))

    def all(self) -> list[User]:
        return self._find()

    def joined(self) -> list[str]:
        """Those who have signed in with Google."""
        return [user.id for user in self._find(users.c.google_sign_in_at.is_not(None))]

    def join(self, user_id: str | None, sub: str, address: str, hosted_domain: str | None) -> str:
        """Record a Google sign-in, as a new user if there is no id. The address becomes theirs."""
        now = self._clock()
        values = {"google_sub": sub, "address": address, "hosted_domain": hosted_domain}
        try:
            with self._engine.begin() as connection:
                if user_id is None:
                    namesakes = select(users.c.id).where(
                        users.c.id.startswith(address, autoescape=True)
                    )
                    taken = set(connection.scalars(namesakes))
                    names = (f"{address}#{n}" if n > 1 else address for n in count(1))
                    user_id = next(name for name in names if name not in taken)
                    connection.execute(insert(users).values(id=user_id, created_at=now))
                holder = update(users).where(users.c.address == address)
                connection.execute(holder.values(address=None))
                unbound_or_same = users.c.google_sub.is_(None) | (users.c.google_sub == sub)
                theirs = update(users).where(users.c.id == user_id, unbound_or_same)
                if not connection.execute(theirs.values(google_sign_in_at=now, **values)).rowcount:
                    raise Conflict("This account changed while you signed in. Try again.")
        except IntegrityError:
            raise Conflict("Another sign-in came at the same moment. Try again.") from None
        return user_id

    def change(self, user_id: str, **values: Any) -> None:
        with self._engine.begin() as connection:
            connection.execute(update(users).where(users.c.id == user_id).values(values))

    def delete(self, user_id: str) -> None:
        """Every row that is theirs goes too, by its foreign key."""
        with self._engine.begin() as connection:
            connection.execute(delete(users).where(users.c.id == user_id))
        if self._engine.dialect.name == "sqlite":
            with self._engine.connect() as connection:
                # The log would go on holding the deleted rows.
                connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def _find(self, *tests: ColumnElement[bool]) -> list[User]:
        with self._engine.connect() as connection:
            rows = connection.execute(select(users).where(*tests).order_by(users.c.id))
            return [User(*row) for row in rows]
