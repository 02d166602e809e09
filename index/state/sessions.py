"""Signed-in browsers, and the one-time links that sign one in."""

import secrets
from typing import Literal, NamedTuple

from sqlalchemy import Column, Double, Engine, String, Table, delete, insert, select

from index.clock import DAY, HOUR, Clock
from index.state.database import metadata
from index.state.secret import digest_of
from index.state.users import owner_column

SESSION_LASTS = 14 * DAY
LINK_LASTS = HOUR

SignInMethod = Literal["google", "link"]

sessions = Table(
    "sessions",
    metadata,
    Column("digest", String, primary_key=True),
    owner_column(),
    Column("door", String, nullable=False),
    Column("expires_at", Double, nullable=False),
)
sign_in_links = Table(
    "sign_in_links",
    metadata,
    Column("digest", String, primary_key=True),
    owner_column(),
    Column("expires_at", Double, nullable=False),
)


class StoredSession(NamedTuple):
    user_id: str
    method: SignInMethod


class Sessions:
    """Stores only the digest of each cookie and link."""

    def __init__(self, engine: Engine, clock: Clock) -> None:
        self._engine = engine
        self._clock = clock

    def start(self, user_id: str, method: SignInMethod) -> str:
        """The secret for the cookie."""
        return self._add(sessions, SESSION_LASTS, user_id=user_id, door=method)

    def find(self, secret: str) -> StoredSession | None:
        live = select(sessions.c.user_id, sessions.c.door).where(
            sessions.c.digest == digest_of(secret), sessions.c.expires_at > self._clock()
        )
        with self._engine.connect() as connection:
            row = connection.execute(live).first()
        return StoredSession(*row) if row else None

    def end(self, secret: str) -> None:
        with self._engine.begin() as connection:
            connection.execute(delete(sessions).where(sessions.c.digest == digest_of(secret)))

    def end_all(self, user_id: str) -> None:
        with self._engine.begin() as connection:
            for table in (sessions, sign_in_links):
                connection.execute(delete(table).where(table.c.user_id == user_id))

    def end_links(self, user_id: str) -> None:
        """End a user's one-time links, and the sessions that began with one."""
        by_link = delete(sessions).where(sessions.c.user_id == user_id, sessions.c.door == "link")
        with self._engine.begin() as connection:
            connection.execute(delete(sign_in_links).where(sign_in_links.c.user_id == user_id))
            connection.execute(by_link)

    def new_link(self, user_id: str) -> str:
        return self._add(sign_in_links, LINK_LASTS, user_id=user_id)

    def take_link(self, token: str) -> str | None:
        """The user of a live link. It can be taken once."""
        live = delete(sign_in_links).where(
            sign_in_links.c.digest == digest_of(token), sign_in_links.c.expires_at > self._clock()
        )
        with self._engine.begin() as connection:
            user_id: str | None = connection.scalar(live.returning(sign_in_links.c.user_id))
        return user_id

    def _add(self, table: Table, lasts: float, **values: str) -> str:
        secret, now = secrets.token_urlsafe(32), self._clock()
        with self._engine.begin() as connection:
            connection.execute(delete(table).where(table.c.expires_at <= now))
            row = {"digest": digest_of(secret), "expires_at": now + lasts, **values}
            connection.execute(insert(table), row)
        return secret
