"""Idempotency keys: a repeated request gets the first one's answer and changes nothing more.

A running request holds its key in memory only. The row is written by the transaction that makes
the change, so a crash leaves either both or neither.
"""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy import (
    Column,
    Connection,
    Double,
    Engine,
    String,
    Table,
    Text,
    bindparam,
    delete,
    insert,
    select,
)
from sqlalchemy.exc import OperationalError

from index.clock import DAY, HOUR, Clock
from index.errors import Conflict, Invalid, Refusal, Unavailable
from index.state.database import metadata
from index.state.users import owner_column

KEPT_FOR = DAY
MAX_KEY_LENGTH = 255

_STORAGE_FAILURES = (OperationalError, Unavailable)

idempotency_keys = Table(
    "idempotency_keys",
    metadata,
    owner_column(primary_key=True),
    Column("tool", String, primary_key=True),
    Column("key", String, primary_key=True),
    Column("fingerprint", String, nullable=False),
    Column("result", Text),
    Column("action_id", String),
    Column("created_at", Double, nullable=False),
)

_THIS_KEY = [idempotency_keys.c[name] == bindparam(name) for name in ("user_id", "tool", "key")]
_FIND = select(idempotency_keys).where(*_THIS_KEY)
_FORGET = delete(idempotency_keys).where(*_THIS_KEY)
_STORE = insert(idempotency_keys)


@dataclass
class Claim:
    """One request's hold on its key."""

    user_id: str
    tool: str
    key: str
    fingerprint: str
    created_at: float
    action_id: str | None = None
    """On entry, the action that an earlier attempt made. Wait for it; don't make another."""
    result_json: str | None = None
    may_have_row: bool = False

    @property
    def identity(self) -> dict[str, str]:
        return {"user_id": self.user_id, "tool": self.tool, "key": self.key}

    def record(
        self, connection: Connection, result_json: str | None = None, action_id: str | None = None
    ) -> None:
        """Store the key in the transaction that makes the change.

        `result_json` is the tool's result, dumped by alias. A tool that learns its result only
        later gives `action_id`.
        """
        if self.may_have_row:
            connection.execute(_FORGET, self.identity)
        self.may_have_row = True
        self.result_json = result_json
        self.action_id = action_id or self.action_id
        row = {
            "fingerprint": self.fingerprint,
            "result": result_json,
            "action_id": self.action_id,
            "created_at": self.created_at,
        }
        connection.execute(_STORE, self.identity | row)


class Idempotency:
    def __init__(self, engine: Engine, clock: Clock) -> None:
        self._engine = engine
        self._clock = clock
        self._lock = threading.Lock()
        self._running: dict[tuple[str, str, str], str] = {}
        self._next_purge = 0.0

    def once(
        self, user_id: str, tool: str, key: str, fingerprint: str, change: Callable[[Claim], str]
    ) -> str:
        """The JSON that `change` returns, or that it returned for this key before."""
        key = key.strip()
        if not 0 < len(key) <= MAX_KEY_LENGTH or not key.isprintable():
            raise Invalid(f"An idempotency key is 1 to {MAX_KEY_LENGTH} printable characters.")
        slot = (user_id, tool, key)
        with self._lock:
            if slot in self._running:
                _require_same(self._running[slot], fingerprint)
                raise Conflict(
                    "A request with this idempotency key is still running.", hint="Try again."
                )
            self._running[slot] = fingerprint
        try:
            return self._run(Claim(user_id, tool, key, fingerprint, self._clock()), change)
        finally:
            with self._lock:
                del self._running[slot]

    def _run(self, claim: Claim, change: Callable[[Claim], str]) -> str:
        self._purge_now_and_then()
        with self._engine.connect() as connection:
            earlier = connection.execute(_FIND, claim.identity).first()
        claim.may_have_row = earlier is not None
        if earlier and earlier.created_at > claim.created_at - KEPT_FOR:
            _require_same(earlier.fingerprint, claim.fingerprint)
            if earlier.result is not None:
                return str(earlier.result)
            if earlier.action_id is None:
                raise Conflict(
                    "An earlier request with this idempotency key failed, and may have taken "
                    "effect. Check whether it did, then use a new key."
                )
            claim.action_id = earlier.action_id
        try:
            result = change(claim)
        except Exception as error:
            # Here and below: a full disk or a lost database must not hide how the change went.
            with suppress(*_STORAGE_FAILURES):
                self._settle_failure(claim, error)
            raise
        if claim.result_json is None:
            with suppress(*_STORAGE_FAILURES), self._engine.begin() as connection:
                claim.record(connection, result)
        return result

    def _settle_failure(self, claim: Claim, error: Exception) -> None:
        status = error.status if isinstance(error, Refusal) else 500
        if isinstance(error, Refusal) and not claim.may_have_row:
            return
        with self._engine.begin() as connection:
            # Only the database knows whether the transaction that recorded the claim committed.
            row = connection.execute(_FIND, claim.identity).first()
            if row and row.created_at <= claim.created_at - KEPT_FOR:
                row = None
            if status < 500:
                if not (status == 409 and row and claim.action_id):
                    connection.execute(_FORGET, claim.identity)
            elif not (isinstance(error, Refusal) or row or claim.result_json or claim.action_id):
                # The tool may have changed something outside the outbox, so the key stays taken.
                claim.record(connection)

    def _purge_now_and_then(self) -> None:
        now = self._clock()
        if now < self._next_purge:
            return
        self._next_purge = now + HOUR
        with suppress(*_STORAGE_FAILURES), self._engine.begin() as connection:
            old = idempotency_keys.c.created_at <= now - KEPT_FOR
            connection.execute(delete(idempotency_keys).where(old))


def _require_same(first: str, fingerprint: str) -> None:
    if first != fingerprint:
        raise Invalid("This idempotency key was used with other arguments. Use a new key.")
