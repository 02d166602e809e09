"""What each user has allowed an MCP client, and the codes and tokens that stand for it.

None of it is kept in memory, so a revocation holds at once on every node.
"""

import secrets
from collections.abc import Callable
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
from index.state.api_keys import LEVELS
from index.state.database import metadata
from index.state.secret import digest_of
from index.state.users import owner_column

Kind = Literal["code", "access", "refresh"]
LASTS: dict[Kind, int] = {"code": 5 * MINUTE, "access": HOUR, "refresh": 90 * DAY}
RETRY_WINDOW = MINUTE
"""A code that comes back this soon after it was spent is a client's retry, and not a thief's."""
REFRESH_GRACE = HOUR
"""How long a spent refresh token goes on working. Hosts refresh from several processes at once, or
from one that holds an old token, and sign the user out when that is refused."""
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
        self.on_narrowed: list[Callable[[str], None]] = []
        """Called with the user's id after a consent may have been ended or narrowed."""

    def give(
        self, user_id: str, client_id: str, name: str, place: str, scope: str, request: str
    ) -> str:
        """The authorization code. `request` comes back as its detail.

        What the user gave this app before is narrowed to `scope`, on each of their devices, which
        stay signed in. An app that registers anew is known by its name and place.
        """
        now = self._clock()
        consent = Consent(
            secrets.token_hex(8), user_id, client_id, name, place, scope, now, None, now + HOUR
        )
        with self._engine.begin() as connection:
            connection.execute(delete(consents).where(consents.c.expires_at <= now))
            narrow = update(consents).where(
                consents.c.user_id == user_id,
                (consents.c.client_id == client_id)
                | ((consents.c.name == name) & (consents.c.place == place)),
                consents.c.scope.in_(LEVELS[LEVELS.index(scope) + 1 :]),
            )
            connection.execute(narrow, {"scope": scope})
            connection.execute(insert(consents), vars(consent))
            code = self._issue(connection, consent.id, "code", request)
        self._narrowed(user_id)
        return code

    def find(self, secret: str, kind: Kind) -> tuple[Consent, str] | None:
        """The consent and detail of a token that has not expired, spent or not.

        An access token's detail is its scope, as far as the consent still allows it.
        """
        query = _WITH_CONSENT.where(
            tokens.c.digest == digest_of(secret),
            tokens.c.kind == kind,
            tokens.c.expires_at > self._clock(),
        )
        with self._engine.connect() as connection:
            row = connection.execute(query).first()
        if row is None:
            return None
        detail = min(row.detail, row.scope, key=LEVELS.index) if kind == "access" else row.detail
        return Consent(*row[:-1]), detail

    def exchange(self, consent: Consent, secret: str, scope: str) -> tuple[str, str] | None:
        """Spend a code or refresh token on an access token with this scope, and a refresh token.

        None if it was spent already, unless it is a refresh token within its grace. A code that
        comes back may have been stolen, so the consent ends. A stale refresh token fails alone.
        """
        pair = self._exchange(consent, secret, scope)
        if pair is None:
            self._narrowed(consent.user_id)
        return pair

    def _exchange(self, consent: Consent, secret: str, scope: str) -> tuple[str, str] | None:
        now, this = self._clock(), tokens.c.digest == digest_of(secret)
        its_consent = consents.c.id == consent.id
        with self._engine.begin() as connection:
            # The consent is locked before its tokens, in the order that a revocation takes them.
            lock = update(consents).where(its_consent).values(scope=consents.c.scope)
            if not connection.execute(lock).rowcount:
                return None
            token = connection.execute(select(tokens.c.kind, tokens.c.spent_at).where(this)).first()
            if token is None:
                return None
            if token.spent_at is None:
                connection.execute(update(tokens).where(this), {"spent_at": now})
            elif token.kind == "code":
                if now - token.spent_at > RETRY_WINDOW:
                    connection.execute(delete(consents).where(its_consent))
                return None
            elif now - token.spent_at > REFRESH_GRACE:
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
        self._narrowed(user_id)

    def revoke_all(self, user_id: str) -> None:
        with self._engine.begin() as connection:
            connection.execute(delete(consents).where(consents.c.user_id == user_id))

    def _narrowed(self, user_id: str) -> None:
        for listener in self.on_narrowed:
            listener(user_id)

    def _issue(self, connection: Connection, consent_id: str, kind: Kind, detail: str) -> str:
        secret = f"mp_{kind}_{secrets.token_urlsafe(32)}"
        row = {"digest": digest_of(secret), "consent_id": consent_id, "kind": kind}
        row["detail"] = detail
        connection.execute(insert(tokens).values(**row, expires_at=self._clock() + LASTS[kind]))
        return secret
