"""API keys. Only a hash is stored, and a key in use is answered from memory."""

import re
import secrets
import threading
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Literal
from weakref import WeakKeyDictionary

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Connection,
    Double,
    Engine,
    Integer,
    String,
    Table,
    false,
    func,
    insert,
    select,
    update,
)

from index.clock import Clock
from index.errors import Conflict, Forbidden, Invalid, NotFound, Unauthorized
from index.state import webhooks
from index.state.database import metadata
from index.state.secret import digest_of
from index.state.users import owner_column

PREFIX = "sk_live_"
READ, WRITE, EXECUTE, ADMIN = "services:read", "services:write", "services:execute", "*"
ASK_FIRST = "services:ask_first"
"""It may send, but mail to someone whom the user has never written to waits for the user."""
LEVELS = (READ, WRITE, ASK_FIRST, EXECUTE)
"""Each includes those before it. WRITE is everything but sending."""
TEMPLATES = {
    "read_only": (READ,),
    "no_send": (WRITE,),
    "ask_first": (ASK_FIRST,),
    "standard": (EXECUTE,),
    "admin": (ADMIN,),
}
Template = Literal["read_only", "no_send", "ask_first", "standard", "admin"]
MAX_DAYS = 36_500
MAX_LIVE_KEYS = 1000
MAX_NAME_LENGTH = 100
MAX_ID = 2**31 - 1

_REVOKED = "This key was revoked. Make a new one with `mailpane key create`."
_SCOPE = re.compile(r"\*|[a-z_]{1,30}:(\*|[a-z_]{1,30})")

api_keys = Table(
    "api_keys",
    metadata,
    Column("id", Integer, primary_key=True),
    owner_column(),
    Column("digest", String, nullable=False, unique=True),
    Column("prefix", String, nullable=False),
    Column("name", String, nullable=False),
    Column("scopes", JSON, nullable=False),
    Column("revoked", Boolean, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("expires_at", Double),
    Column("last_used_at", Double),
    Column("made_by", Integer),
    Column("by_owner", Boolean, nullable=False, server_default=false()),
)
_SELECT = select(*(column for column in api_keys.c if column.name != "digest"))


@dataclass
class ApiKey:
    id: int
    user_id: str
    prefix: str
    name: str
    scopes: list[str]
    revoked: bool
    created_at: float
    expires_at: float | None
    last_used_at: float | None
    made_by: int | None
    """The key that it was made with."""
    by_owner: bool = False
    """It came from the data folder's owner, directly or through other keys."""

    def works_at(self, now: float) -> bool:
        return not self.revoked and (self.expires_at is None or self.expires_at > now)


def covers(granted: Sequence[str], scope: str) -> bool:
    return (
        scope in granted
        or ADMIN in granted
        or scope.partition(":")[0] + ":*" in granted
        or (scope in LEVELS and any(level in granted for level in LEVELS[LEVELS.index(scope) :]))
    )


def includes(granted: Sequence[str], scopes: Sequence[str]) -> bool:
    sends_freely = covers(scopes, EXECUTE) and not asks_first(scopes)
    if sends_freely and asks_first(granted):
        return False
    return all(covers(granted, scope) for scope in scopes)


def asks_first(granted: Sequence[str]) -> bool:
    """Naming ASK_FIRST narrows a wildcard, so `mailpane mcp` can have the admin tools and ask."""
    return ASK_FIRST in granted and EXECUTE not in granted


def require_unrevoked(connection: Connection, key_id: int | None) -> None:
    """Call it last in the transaction that stores what a key made, so that a revocation of that
    key either sees the new row, or refuses it."""
    this = select(api_keys.c.revoked).where(api_keys.c.id == key_id)
    if connection.scalar(this.with_for_update()):
        raise Unauthorized(_REVOKED)


@dataclass
class _InUse:
    by_digest: dict[str, ApiKey] = field(default_factory=dict)
    lock: threading.Lock = field(default_factory=threading.Lock)


# One cache per database, so that a revocation holds whichever `Keys` object made it.
_IN_USE: WeakKeyDictionary[Engine, _InUse] = WeakKeyDictionary()


class ApiKeys:
    def __init__(self, engine: Engine, clock: Clock) -> None:
        self._engine = engine
        self._clock = clock
        self.on_narrowed: list[Callable[[str], None]] = []
        """Called with the user's id after a revocation is committed."""
        self._in_use = _IN_USE.setdefault(engine, _InUse())

    def create(
        self,
        user_id: str,
        name: str = "Default",
        scopes: Sequence[str] = TEMPLATES["standard"],
        expires_at: float | None = None,
        made_by: int | None = None,
        *,
        by_owner: bool = False,
    ) -> tuple[str, ApiKey]:
        """The secret, which cannot be had again, and its record."""
        name = name.strip()
        if not 0 < len(name) <= MAX_NAME_LENGTH or not name.isprintable():
            raise Invalid(f"A key's name is 1 to {MAX_NAME_LENGTH} printable characters.")
        if not scopes or not all(_SCOPE.fullmatch(scope) for scope in scopes):
            raise Invalid(f"A key needs scopes of the form {', '.join(LEVELS)} or {ADMIN}.")
        secret = PREFIX + secrets.token_hex(24)
        prefix, now = secret[: len(PREFIX) + 4], self._clock()
        key = ApiKey(
            0, user_id, prefix, name, [*scopes], False, now, expires_at, None, made_by, by_owner
        )
        row = asdict(key) | {"digest": digest_of(secret)}
        del row["id"]
        live = select(func.count()).where(
            api_keys.c.user_id == user_id,
            ~api_keys.c.revoked,
            api_keys.c.expires_at.is_(None) | (api_keys.c.expires_at > now),
        )
        with self._in_use.lock, self._engine.begin() as connection:
            if connection.execute(live).scalar_one() >= MAX_LIVE_KEYS:
                raise Conflict(f"A user can have {MAX_LIVE_KEYS:,} keys. Revoke one first.")
            key.id = connection.execute(insert(api_keys).returning(api_keys.c.id), row).scalar_one()
            require_unrevoked(connection, made_by)
        return secret, key

    def list(
        self, user_id: str, limit: int | None = None, before: int = MAX_ID
    ) -> Sequence[ApiKey]:
        """Newest first, from the id below `before`."""
        self.save_last_use(user_id)
        query = _SELECT.where(api_keys.c.user_id == user_id, api_keys.c.id < before)
        with self._engine.connect() as connection:
            rows = connection.execute(query.order_by(api_keys.c.id.desc()).limit(limit))
            return [ApiKey(**row) for row in rows.mappings()]

    def revoke(self, user_id: str, key_id: int, by: int | None = None) -> None:
        """End a key, with the keys and webhooks that came from it. `by` is the key that asks.

        A key that is ended by itself, or by one that came from it, is being replaced, and ends
        alone.
        """
        change = update(api_keys).where(api_keys.c.id == key_id, api_keys.c.user_id == user_id)
        theirs = _SELECT.where(api_keys.c.user_id == user_id).order_by(api_keys.c.id)
        with self._in_use.lock:
            with self._engine.begin() as connection:
                if not (
                    0 < key_id <= MAX_ID and connection.execute(change, {"revoked": True}).rowcount
                ):
                    raise NotFound("This user has no key with that id. List the keys to see them.")
                keys = {row.id: row for row in connection.execute(theirs)}
                if by is not None and not includes(keys[by].scopes, keys[key_id].scopes):
                    raise Forbidden("A key cannot revoke a key with wider scopes than its own.")
                ended = {key_id}
                for row in keys.values():  # A key comes after its maker.
                    if row.made_by in ended:
                        ended.add(row.id)
                if by in ended:
                    ended = {key_id}
                else:
                    live = [id for id in ended if not keys[id].revoked]
                    connection.execute(
                        update(api_keys).where(api_keys.c.id.in_(live)), {"revoked": True}
                    )
                    webhooks.end_those_made_by(connection, user_id, ended)
            for key in self._in_use.by_digest.values():
                key.revoked |= key.id in ended
        for listener in self.on_narrowed:
            listener(user_id)

    def remembered(self, secret: str) -> ApiKey | None:
        """As `authenticate`, but None where that would have to ask the database."""
        key = self._in_use.by_digest.get(digest_of(secret))
        return key and self._admit(key)

    def authenticate(self, secret: str) -> ApiKey:
        if key := self.remembered(secret):
            return key
        digest = digest_of(secret)
        # Under the lock, a revocation cannot fall between reading the row and remembering it.
        with self._in_use.lock, self._engine.connect() as connection:
            row = connection.execute(_SELECT.where(api_keys.c.digest == digest)).mappings().first()
            if row is None:
                raise Unauthorized("This key is not known. Make one with `mailpane key create`.")
            key = self._in_use.by_digest.setdefault(digest, ApiKey(**row))
        return self._admit(key)

    def save_last_use(self, user_id: str | None = None) -> None:
        """Write down when keys were last used, which a request notes only in memory."""
        with self._in_use.lock:
            keys = [
                key for key in self._in_use.by_digest.values() if user_id in (None, key.user_id)
            ]
        if not keys:
            return
        with self._engine.begin() as connection:
            # In one order, or two nodes could deadlock.
            for key in sorted(keys, key=lambda key: key.id):
                # Another node may have seen a later use.
                earlier = func.coalesce(api_keys.c.last_used_at, 0) < (key.last_used_at or 0)
                change = update(api_keys).where(api_keys.c.id == key.id, earlier)
                connection.execute(change, {"last_used_at": key.last_used_at})

    def revoke_all(self, user_id: str) -> None:
        with self._engine.begin() as connection:
            change = update(api_keys).where(api_keys.c.user_id == user_id)
            connection.execute(change, {"revoked": True})
        self.forget(user_id)

    def forget(self, user_id: str) -> None:
        """Read this user's keys from the database again, which may know of a revocation."""
        self.save_last_use(user_id)
        with self._in_use.lock:
            remembered = self._in_use.by_digest
            for digest in [digest for digest, key in remembered.items() if key.user_id == user_id]:
                del remembered[digest]

    def _admit(self, key: ApiKey) -> ApiKey:
        now = self._clock()
        if key.revoked:
            raise Unauthorized(_REVOKED)
        if key.expires_at is not None and key.expires_at <= now:
            raise Unauthorized("This key has expired. Make a new one with `mailpane key create`.")
        key.last_used_at = now
        return key
