"""This node's lease: its right to act for the users who are placed on it."""

import hmac
import secrets
import threading
import time
from contextlib import suppress
from pathlib import Path

from sqlalchemy import Connection, Engine, event

from index.errors import Unavailable
from index.state.database import DatabaseDown
from index.state.nodes import FENCE_SQL, Member, Nodes
from workers.cluster.runs import Runs
from workers.options import NodeOptions

TRUSTED_SHARE = 0.8
"""We stop acting this far into the lease, so that a call that has begun ends within it."""
# A request can have committed before its node lost the lease, so neither refusal denies that.
_REPEAT = "Repeat the request with the same idempotency key."


class LeaseLost(Unavailable):
    def __init__(self) -> None:
        super().__init__(f"Another node has taken this one's users. {_REPEAT}")


class CutOff(Unavailable):
    def __init__(self) -> None:
        super().__init__(
            "This node cannot reach the state database and its lease has run out, so its answers "
            f"might be stale. {_REPEAT}"
        )


class Lease:
    def __init__(self, nodes: Nodes, options: NodeOptions) -> None:
        self.node_id = options.node_id
        self.seconds = options.lease_seconds
        self.home = home_id(options.home)
        self.run: str | None = None
        self.takes_users = False
        self.is_lost = False
        self.is_cut_off = False
        """The last renewal did not reach the database."""
        self._key_id = hmac.digest(options.secret_key.encode(), b"key id", "sha256")[:4].hex()
        self._nodes = nodes
        self._url = options.node_url or options.public_url
        self._trusted_until = 0.0
        self._steady_since = 0.0
        self._renewing = threading.RLock()
        self._runs = Runs(options.home, options.node_id)

    @property
    def is_held(self) -> bool:
        return not self.is_lost and time.monotonic() < self._trusted_until

    @property
    def has_lapsed(self) -> bool:
        """Another node may have our users by now."""
        return self.run is not None and not self.is_held

    @property
    def is_steady(self) -> bool:
        """After an outage of the database every lease has run out, and the others need time."""
        return self.is_held and time.monotonic() - self._steady_since > self.seconds / 2

    def acquire(self) -> bool:
        run, asked_at = f"{secrets.token_hex(8)}.{self._key_id}", time.monotonic()
        me = Member(self.node_id, self._url, self.home, run, self.takes_users, True, 0)
        with self._renewing:
            ended = self._runs.ended()
            # Noted first: a crash must not leave a lease that this folder does not know as its own.
            self._runs.note([*ended, run])
            if not self._nodes.join(me, self.seconds, ended):
                self._runs.note(ended)
                return False
            self._runs.note([run])
            self.run, self.is_lost = run, False
            self._trust(asked_at)
        return True

    def renew(self) -> None:
        with self._renewing:
            asked_at = time.monotonic()
            if self.run is None or self.is_lost:
                return
            try:
                is_ours = self._nodes.renew(self.node_id, self.run, self.seconds, self.takes_users)
            except DatabaseDown:
                self.is_cut_off = True
                raise
            self.is_cut_off = False
            if is_ours:
                self._trust(asked_at)
            else:
                self.is_lost = True

    def confirm(self) -> None:
        """Renew a lease that has lapsed. Requests do not each wait for a database that is away."""
        if self.has_lapsed and not self.is_cut_off:
            with self._renewing, suppress(DatabaseDown):
                if self.has_lapsed and not self.is_cut_off:
                    self.renew()
        if self.has_lapsed and self.is_cut_off:
            raise CutOff

    def leave(self) -> None:
        """The lease is left to run out, so that a quick restart moves nobody."""
        self.takes_users = False
        if self.run is not None:
            self._runs.note([self.run], has_stopped=True)
        self.renew()

    def fence(self, engine: Engine) -> None:
        """From now on, a transaction on this engine commits only while the lease is ours."""

        def check(connection: Connection) -> None:
            if self.run is None:
                return
            driver = connection.connection.driver_connection
            assert driver is not None
            try:
                if driver.execute(FENCE_SQL, (self.node_id, self.run)).fetchone():
                    return
                driver.rollback()
            except engine.dialect.loaded_dbapi.Error as error:
                connection.invalidate()
                raise DatabaseDown from error
            raise LeaseLost

        event.listen(engine, "commit", check)

    def _trust(self, asked_at: float) -> None:
        if time.monotonic() >= self._trusted_until:
            self._steady_since = time.monotonic()
        self._trusted_until = asked_at + TRUSTED_SHARE * self.seconds


def home_id(home: Path) -> str:
    path = home / "home.id"
    if not path.exists() or not path.read_text().strip():
        path.write_text(secrets.token_hex(8))
    return path.read_text().strip()
