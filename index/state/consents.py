"""What each user has allowed an MCP client, and the codes and tokens that stand for it.

None of it is kept in memory, so a revocation holds at once on every node.
"""

import secrets
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import (
    Column,
    Connection,
    Double,
    Engine,
    ForeignKey,
    String,
    Table,
    Text,
    delete,
    insert,
    select,
    update,
)

from index.clock import DAY, HOUR, MINUTE, Clock
from index.errors import NotFound
from index.state.database import metadata
from index.state.secret import digest_of
from index.state.users import owner_column

Kind = Literal["code", "access", "refresh"]
LASTS: dict[Kind, int] = {"code": 5 * MINUTE, "access": HOUR, "refresh": 90 * DAY}
RETRY_WINDOW = MINUTE
"""A token that comes back this soon after it was spent is a client's retry, and not a thief's."""
ACCESS_PREFIX = "mp_access_"

consents = Table(
    "consents",
    metadata,
    Column("id", String, primary_key=True),
    owner_column(),
    Column("client_id", String, nullable=False),
    Column("name", String, nullable=False),
    Column("place", String, nullable=False),
    Column("scope", String, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("renewed_at", Double),
    Column("expires_at", Double, nullable=False),
)
tokens = Table(
    "oauth_tokens",
    metadata,
    Column("digest", String, primary_key=True),
    Column("consent_id", String, ForeignKey(consents.c.id, ondelete="CASCADE"), nullable=False),
    Column("kind", String, nullable=False),
    Column("detail", Text, nullable=False),
    Column("expires_at", Double, nullable=False),
    Column("spent_at", Double),
)
_WITH_CONSENT = select(consents, tokens.c.detail).join_from(tokens, consents)


@dataclass(frozen=True)
class Consent:
    id: str
    user_id: str
    client_id: str
    name: str
    place: str
    """Where the client had its code sent. Unlike its name, it cannot make that up."""
    scope: str
    created_at: float
    renewed_at: float | None
    """None until the client has exchanged its code."""
    expires_at: float


class Consents:
    def __init__(self, engine: Engine, clock: Clock) -> None:
        self._engine = engine
        self._clock = clock

    def give(
        self, user_id: str, client_id: str, name: str, place: str, scope: str, request: str
    ) -> str:
        """The authorization code. `request` comes back as its detail."""
        now = self._clock()
        consent = Consent(
            secrets.token_hex(8), user_id, client_id, name, place, scope, now, None, now + HOUR
        )
        with self._engine.begin() as connection:
            connection.execute(delete(consents).where(consents.c.expires_at <= now))
            connection.execute(insert(consents), vars(consent))
            return self._issue(connection, consent.id, "code", request)

    def find(self, secret: str, kind: Kind) -> tuple[Consent, str] | None:
        """The consent and detail of a token that has not expired, spent or not."""
        query = _WITH_CONSENT.where(
            tokens.c.digest == digest_of(secret),
            tokens.c.kind == kind,
            tokens.c.expires_at > self._clock(),
        )
        with self._engine.connect() as connection:
            row = connection.execute(query).first()
        return (Consent(*row[:-1]), row.detail) if row else None

    def exchange(self, consent: Consent, secret: str, scope: str) -> tuple[str, str] | None:
        """Spend a code or refresh token on an access token with this scope, and a refresh token.

        None if it was spent already. Then two parties may hold it, so the consent ends.
        """
        now, this = self._clock(), tokens.c.digest == digest_of(secret)
        its_consent = consents.c.id == consent.id
        with self._engine.begin() as connection:
            unspent = update(tokens).where(this, tokens.c.spent_at.is_(None))
            if not connection.execute(unspent, {"spent_at": now}).rowcount:
                spent_at = connection.scalar(select(tokens.c.spent_at).where(this))
                if spent_at is not None and now - spent_at > RETRY_WINDOW:
                    connection.execute(delete(consents).where(its_consent))
                return None
            renewal = {"renewed_at": now, "expires_at": now + LASTS["refresh"]}
            connection.execute(update(consents).where(its_consent), renewal)
            connection.execute(
                delete(tokens).where(tokens.c.consent_id == consent.id, tokens.c.expires_at <= now)
            )
            return (
                self._issue(connection, consent.id, "access", scope),
                self._issue(connection, consent.id, "refresh", ""),
            )

    def of(self, user_id: str) -> list[Consent]:
        """Those in force, newest first."""
        query = select(consents).where(
            consents.c.user_id == user_id,
            consents.c.renewed_at.is_not(None),
            consents.c.expires_at > self._clock(),
        )
        with self._engine.connect() as connection:
            rows = connection.execute(query.order_by(consents.c.created_at.desc(), consents.c.id))
            return [Consent(*row) for row in rows]

    def revoke(self, user_id: str, consent_id: str) -> None:
        theirs = delete(consents).where(consents.c.id == consent_id, consents.c.user_id == user_id)
        with self._engine.begin() as connection:
            if not (consent_id.isalnum() and connection.execute(theirs).rowcount):
                raise NotFound("This client is not connected to your account.")

    def revoke_all(self, user_id: str) -> None:
        with self._engine.begin() as connection:
            connection.execute(delete(consents).where(consents.c.user_id == user_id))

    def _issue(self, connection: Connection, consent_id: str, kind: Kind, detail: str) -> str:
        secret = f"mp_{kind}_{secrets.token_urlsafe(32)}"
        row = {"digest": digest_of(secret), "consent_id": consent_id, "kind": kind}
        row["detail"] = detail
        connection.execute(insert(tokens).values(**row, expires_at=self._clock() + LASTS[kind]))
        return secret
