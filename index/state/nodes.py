"""The nodes of a cluster, their leases, and which of them owns each user. PostgreSQL only.

Times are the database's, so that nodes need not agree on a clock.
"""

from collections.abc import Collection

import msgspec
from msgspec import Struct
from sqlalchemy import (
    Boolean,
    Column,
    Double,
    Engine,
    String,
    Table,
    delete,
    exists,
    func,
    select,
    update,
)
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.exc import IntegrityError

from index.errors import Conflict, Unauthorized
from index.state.database import fields_of, metadata
from index.state.inbox_files import inbox_files
from index.state.inboxes import inboxes
from index.state.outbox import UNDER_WAY, actions
from index.state.users import owner_column

cluster = Table("cluster", metadata, Column("id", String, primary_key=True))
nodes = Table(
    "nodes",
    metadata,
    Column("id", String, primary_key=True),
    Column("url", String, nullable=False),
    Column("home", String, nullable=False),
    Column("run", String),
    Column("expires_at", Double, nullable=False),
    Column("takes_users", Boolean, nullable=False),
)
placements = Table(
    "placements",
    metadata,
    owner_column(primary_key=True),
    Column("node_id", String, nullable=False),
)

FENCE_SQL = "SELECT 1 FROM nodes WHERE id = %s AND run = %s FOR SHARE"
"""Finds a row while this run holds its lease, and keeps it held until the transaction ends."""

_NOW = func.date_part("epoch", func.clock_timestamp())
_JOINING_LOCK = 0x6A6F696E696E67


class Member(Struct, frozen=True):
    """A node as the others see it."""

    id: str
    url: str
    home: str
    """Names the node's data folder, which can be lost while its id stays."""
    run: str | None
    """A random id for this holding of the lease, then a dot and a fingerprint of the secret key.
    None once another node has ended the lease."""
    takes_users: bool
    is_live: bool
    users: int


class Nodes:
    """The tables of leases and of placements."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def cluster_id(self) -> str:
        with self._engine.connect() as connection:
            return str(connection.scalar(select(cluster.c.id)))

    def join(self, me: Member, seconds: float, ended: Collection[str]) -> bool:
        """False if a live node has this id or data folder, and its run is not among the `ended`."""
        row = {"url": me.url, "home": me.home, "run": me.run, "takes_users": me.takes_users}
        values = {**row, "expires_at": _NOW + seconds}
        statement = insert(nodes).values(id=me.id, **values)
        statement = statement.on_conflict_do_update(nodes.primary_key, set_=values)
        same = (nodes.c.id == me.id) | (nodes.c.home == me.home)
        rival = select(nodes.c.id).where(
            same,
            nodes.c.expires_at > _NOW,
            nodes.c.run.is_not(None),
            nodes.c.run.not_in(ended),
        )
        renamed = update(nodes).where(nodes.c.home == me.home, nodes.c.id != me.id)
        key_id = (me.run or "").partition(".")[2]
        with_another_key = select(nodes.c.id).where(
            nodes.c.home != me.home,
            nodes.c.expires_at > _NOW,
            func.split_part(nodes.c.run, ".", 2) != key_id,
        )
        with self._engine.begin() as connection:
            # So that of two nodes that start together, one sees the other.
            connection.execute(select(func.pg_advisory_xact_lock(_JOINING_LOCK)))
            if other := connection.scalar(with_another_key.limit(1)):
                raise Conflict(
                    f"Node {other} has another secret key. Give every node the same "
                    "MAILPANE_SECRET_KEY; to change it, stop all and let their leases run out."
                )
            # Locked, so that an expired rival cannot renew between the check and the write.
            connection.execute(select(nodes.c.id).where(same).with_for_update())
            if connection.scalar(rival.limit(1)):
                return False
            connection.execute(renamed.values(run=None))
            connection.execute(statement)
            return True

    def renew(self, node_id: str, run: str, seconds: float, takes_users: bool) -> bool:
        """An expired lease can be renewed too, until another node has ended it."""
        mine = update(nodes).where(nodes.c.id == node_id, nodes.c.run == run)
        with self._engine.begin() as connection:
            values = {"expires_at": _NOW + seconds, "takes_users": takes_users}
            return connection.execute(mine.values(values)).rowcount > 0

    def members(self) -> dict[str, Member]:
        users = select(func.count()).where(placements.c.node_id == nodes.c.id).scalar_subquery()
        is_live = (nodes.c.expires_at > _NOW) & nodes.c.run.is_not(None)
        query = select(nodes, is_live.label("is_live"), users.label("users")).order_by(nodes.c.id)
        with self._engine.connect() as connection:
            rows = connection.execute(query).mappings()
            return {row["id"]: msgspec.convert(fields_of(row), Member) for row in rows}

    def end_expired_leases(self) -> None:
        # A locked row belongs to a node that is committing, which must finish before a takeover.
        expired = select(nodes.c.id).where(nodes.c.expires_at < _NOW, nodes.c.run.is_not(None))
        ended = nodes.c.id.in_(expired.with_for_update(skip_locked=True))
        with self._engine.begin() as connection:
            connection.execute(update(nodes).where(ended).values(run=None))

    def forget_ended(self) -> None:
        """Drop nodes that have no lease and no user, and hold the only copy of no mail."""
        needed = exists().where(placements.c.node_id == nodes.c.id) | exists().where(
            inbox_files.c.home == nodes.c.home
        )
        with self._engine.begin() as connection:
            connection.execute(delete(nodes).where(nodes.c.run.is_(None), ~needed))

    def owner(self, user_id: str) -> str | None:
        with self._engine.connect() as connection:
            mine = placements.c.user_id == user_id
            node_id: str | None = connection.scalar(select(placements.c.node_id).where(mine))
        return node_id

    def owners_of_account(self, address: str) -> set[str]:
        query = select(placements.c.node_id).join(
            inboxes, inboxes.c.user_id == placements.c.user_id
        )
        with self._engine.connect() as connection:
            return set(connection.scalars(query.where(inboxes.c.address == address)))

    def users_of(self, node_id: str) -> list[str]:
        """The users placed on a node. Those with changes under way come first."""
        is_waiting = exists().where(
            actions.c.user_id == placements.c.user_id, actions.c.state.in_(UNDER_WAY)
        )
        query = select(placements.c.user_id).where(placements.c.node_id == node_id)
        with self._engine.connect() as connection:
            return list(connection.scalars(query.order_by(~is_waiting, placements.c.user_id)))

    def unplaced(self) -> dict[str, str]:
        """The user of each inbox that no node owns, as after a restore."""
        placed = exists().where(placements.c.user_id == inboxes.c.user_id)
        with self._engine.connect() as connection:
            rows = connection.execute(select(inboxes.c.id, inboxes.c.user_id).where(~placed))
            return {row.id: row.user_id for row in rows}

    def place(self, user_id: str, node_id: str) -> None:
        """Place a user on a node, unless they are placed already."""
        statement = insert(placements).values(user_id=user_id, node_id=node_id)
        try:
            with self._engine.begin() as connection:
                connection.execute(statement.on_conflict_do_nothing())
        except IntegrityError:
            raise Unauthorized("This account was deleted.") from None

    def take(self, user_ids: Collection[str], dead_id: str, node_id: str) -> int:
        """Take users from a node whose lease has been ended, unless it is back."""
        still_ended = select(nodes.c.id).where(nodes.c.id == dead_id, nodes.c.run.is_(None))
        theirs = (placements.c.user_id.in_(user_ids), placements.c.node_id == dead_id)
        with self._engine.begin() as connection:
            if connection.scalar(still_ended.with_for_update(read=True)) is None:
                return 0
            moved = connection.execute(update(placements).where(*theirs).values(node_id=node_id))
            return moved.rowcount

    def give(self, user_id: str, successor: Member, inbox_ids: Collection[str]) -> None:
        """Pass a user on, with the inboxes whose files the successor has been sent."""
        with self._engine.begin() as connection:
            theirs = placements.c.user_id == user_id
            connection.execute(update(placements).where(theirs).values(node_id=successor.id))
            sent = inbox_files.c.inbox_id.in_(inbox_ids)
            connection.execute(update(inbox_files).where(sent).values(home=successor.home))
