"""This node's lease: its right to act for the users who are placed on it."""

import hmac
import secrets
import threading
import time
from contextlib import suppress
from pathlib import Path

from sqlalchemy import Connection, Engine, event

from index.errors import Refusal, Unavailable
from index.state.database import DatabaseDown, connect
from index.state.nodes import FENCE_SQL, Member, Nodes
from workers.cluster.run_history import RunHistory
from workers.options import NodeOptions

TRUSTED_SHARE = 0.8
"""A node stops acting after this share of its lease, so that a call ends within the lease."""
# A request may have committed just before the lease was lost, so the errors do not say it failed.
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
    """Keeps a node that may have been replaced from acting. It is enforced in two places.

    A commit on the state database's `engine` checks the lease inside its own transaction. Whatever
    calls a provider or starts a job asks `may_act` first.
    """

    def __init__(self, engine: Engine, options: NodeOptions) -> None:
        # Renewals have their own connections, so that busy workers cannot starve them.
        self._engine = connect(engine.url, patience=options.lease_seconds)
        self.nodes = Nodes(self._engine)
        """On those connections, which are not fenced."""
        self.node_id = options.node_id
        self.seconds = options.lease_seconds
        self.home = home_id(options.home)
        self.run: str | None = None
        self.takes_users = False
        self.is_lost = False
        self.is_cut_off = False
        """The last renewal did not reach the database."""
        self._key_id = hmac.digest(options.secret_key.encode(), b"key id", "sha256")[:4].hex()
        self._url = options.node_url or options.public_url
        self._trusted_until = 0.0
        self._steady_since = 0.0
        self._renewing = threading.RLock()
        self._runs = RunHistory(options.home, options.node_id)
        event.listen(engine, "commit", self._fence)

    def may_act(self) -> bool:
        """False while another node may have this node's users. True if it never held a lease."""
        return self.run is None or self.is_held

    @property
    def is_held(self) -> bool:
        return not self.is_lost and time.monotonic() < self._trusted_until

    @property
    def is_steady(self) -> bool:
        """Whether the lease has been held long enough for this node to end expired ones.

        After a database outage every lease has expired, and the other nodes need time to renew.
        """
        return self.is_held and time.monotonic() - self._steady_since > self.seconds / 2

    def acquire(self) -> bool:
        run, asked_at = f"{secrets.token_hex(8)}.{self._key_id}", time.monotonic()
        me = Member(self.node_id, self._url, self.home, run, self.takes_users, True, 0)
        with self._renewing:
            ended = self._runs.ended()
            # Saved first, so that after a crash this folder knows the lease as its own.
            self._runs.save([*ended, run])
            if not self.nodes.join(me, self.seconds, ended):
                self._runs.save(ended)
                return False
            self._runs.save([run])
            self.run, self.is_lost = run, False
            self._trust(asked_at)
        return True

    def renew(self) -> None:
        with self._renewing:
            asked_at = time.monotonic()
            if self.run is None or self.is_lost:
                return
            try:
                is_ours = self.nodes.renew(self.node_id, self.run, self.seconds, self.takes_users)
            except DatabaseDown:
                self.is_cut_off = True
                raise
            self.is_cut_off = False
            if is_ours:
                self._trust(asked_at)
            else:
                self.is_lost = True

    def confirm(self) -> None:
        """Renew a lapsed lease. Once the database is known to be down, refuse without waiting."""
        if not self.may_act() and not self.is_cut_off:
            with self._renewing, suppress(DatabaseDown):
                if not self.may_act() and not self.is_cut_off:
                    self.renew()
        if not self.may_act() and self.is_cut_off:
            raise CutOff

    def close(self) -> None:
        """The lease is left to expire, so that a quick restart moves nobody."""
        self.takes_users = False
        with suppress(Refusal, OSError):
            if self.run is not None:
                self._runs.save([self.run], has_stopped=True)
            self.renew()
        self._engine.dispose()

    def _fence(self, connection: Connection) -> None:
        """Let a transaction commit only while the lease is this run's."""
        if self.run is None:
            return
        driver = connection.connection.driver_connection
        assert driver is not None
        try:
            if driver.execute(FENCE_SQL, (self.node_id, self.run)).fetchone():
                return
            driver.rollback()
        except connection.dialect.loaded_dbapi.Error as error:
            connection.invalidate()
            raise DatabaseDown from error
        raise LeaseLost

    def _trust(self, asked_at: float) -> None:
        if time.monotonic() >= self._trusted_until:
            self._steady_since = time.monotonic()
        self._trusted_until = asked_at + TRUSTED_SHARE * self.seconds


def home_id(home: Path) -> str:
    """The random id that names a data folder in the cluster."""
    path = home / "home.id"
    if not path.exists() or not path.read_text().strip():
        path.write_text(secrets.token_hex(8))
    return path.read_text().strip()
