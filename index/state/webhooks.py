"""Webhook subscriptions, and the deliveries that are still owed to them."""

import secrets
from collections.abc import Collection, Sequence
from typing import NamedTuple

import msgspec
from msgspec import Struct, field
from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Connection,
    Double,
    Engine,
    ForeignKey,
    Integer,
    String,
    Table,
    Text,
    delete,
    func,
    insert,
    select,
    update,
)

from index.state import feed
from index.state.database import fields_of, metadata
from index.state.inboxes import inbox_column, inboxes
from index.state.users import owner_column

INACTIVE_KEPT = 100
CONSUMER = "webhooks"
"""The name of their cursors in the new-mail feed."""

subscriptions = Table(
    "webhook_subscriptions",
    metadata,
    Column("seq", Integer, primary_key=True),
    Column("id", String, nullable=False, unique=True),
    owner_column(),
    Column("url", Text, nullable=False),
    Column("event_types", JSON, nullable=False),
    Column("sealed_secret", Text, nullable=False),
    Column("active", Boolean, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("last_attempt_at", Double),
    Column("last_error", Text),
    Column("made_by", Integer),
)
deliveries = Table(
    "webhook_deliveries",
    metadata,
    Column("id", String, primary_key=True),
    Column(
        "subscription_id",
        String,
        ForeignKey(subscriptions.c.id, ondelete="CASCADE"),
        nullable=False,
    ),
    inbox_column(),
    Column("event_id", String, nullable=False),
    Column("sealed_body", Text, nullable=False),
    Column("attempts", Integer, nullable=False),
    Column("due_at", Double, nullable=False),
)


def new_id() -> str:
    return secrets.token_hex(16)


class Subscription(Struct, frozen=True, kw_only=True):
    id: str = field(default_factory=new_id)
    user_id: str
    url: str
    event_types: tuple[str, ...] = ()
    """Empty means all."""
    sealed_secret: str
    active: bool = True
    created_at: float
    last_attempt_at: float | None = None
    last_error: str | None = None
    made_by: int | None = None
    """The id of the API key that made it. Revoking that key ends it."""


class DeliveryQueue(NamedTuple):
    """The deliveries from one inbox to one subscription. They are posted one at a time."""

    inbox_id: str
    subscription_id: str


class Delivery(Struct, frozen=True, kw_only=True):
    id: str = field(default_factory=new_id)
    subscription_id: str
    inbox_id: str
    event_id: str
    sealed_body: str
    attempts: int = 0
    due_at: float


def add(connection: Connection, subscription: Subscription) -> None:
    connection.execute(insert(subscriptions), msgspec.to_builtins(subscription))


def enqueue(connection: Connection, owed: Sequence[Delivery]) -> None:
    if owed:
        connection.execute(insert(deliveries), msgspec.to_builtins(owed))


def end_those_made_by(connection: Connection, user_id: str, key_ids: Collection[int]) -> None:
    active = select(subscriptions).where(subscriptions.c.user_id == user_id, subscriptions.c.active)
    for row in connection.execute(active).all():
        if row.made_by in key_ids:
            end(connection, user_id, row.id)


def erase(connection: Connection, inbox_id: str) -> None:
    """Forget an inbox's events, as when its account is disconnected."""
    feed.erase(connection, inbox_id, CONSUMER)
    connection.execute(delete(deliveries).where(deliveries.c.inbox_id == inbox_id))


class WebhookStore:
    """Reads and changes the subscriptions, and hands out the deliveries that are due."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    # Subscriptions

    def of(self, user_id: str) -> list[Subscription]:
        """Newest first."""
        mine = select(subscriptions).where(subscriptions.c.user_id == user_id)
        with self._engine.connect() as connection:
            rows = connection.execute(mine.order_by(subscriptions.c.seq.desc())).mappings()
            return [msgspec.convert(fields_of(row), Subscription) for row in rows]

    def replace_secret(self, user_id: str, subscription_id: str, sealed_secret: str) -> bool:
        with self._engine.begin() as connection:
            return _change(connection, user_id, subscription_id, sealed_secret=sealed_secret)

    def end(self, user_id: str, subscription_id: str) -> bool:
        with self._engine.begin() as connection:
            return end(connection, user_id, subscription_id)

    # Deliveries

    def due_queues(self, now: float) -> list[DeliveryQueue]:
        """The queues with a delivery due. The one that has waited longest comes first."""
        queue = (deliveries.c.inbox_id, deliveries.c.subscription_id)
        due = select(*queue).where(deliveries.c.due_at <= now).group_by(*queue)
        with self._engine.connect() as connection:
            rows = connection.execute(due.order_by(func.min(deliveries.c.due_at)))
            return [DeliveryQueue(*row) for row in rows]

    def claim(
        self, queue: DeliveryQueue, now: float, until: float
    ) -> tuple[Delivery, Subscription] | None:
        """Take the queue's next delivery. If no outcome is noted, it is due again at `until`."""
        oldest = (
            select(deliveries)
            .where(deliveries.c.inbox_id == queue.inbox_id, deliveries.c.due_at <= now)
            .where(deliveries.c.subscription_id == queue.subscription_id)
            .order_by(deliveries.c.due_at)
        )
        target = select(subscriptions).where(subscriptions.c.id == queue.subscription_id)
        with self._engine.begin() as connection:
            row = connection.execute(oldest.limit(1)).mappings().first()
            if row is None:
                return None
            claimed = msgspec.convert(fields_of(row) | {"attempts": row["attempts"] + 1}, Delivery)
            as_read = (deliveries.c.id == claimed.id, deliveries.c.attempts == row["attempts"])
            taken = update(deliveries).where(*as_read)
            if not connection.execute(
                taken.values(attempts=claimed.attempts, due_at=until)
            ).rowcount:
                return None
            to = connection.execute(target).mappings().one()
            if not to["active"]:  # It ended while this event was being recorded.
                connection.execute(delete(deliveries).where(deliveries.c.id == claimed.id))
                return None
            return claimed, msgspec.convert(fields_of(to), Subscription)

    def settle(
        self, delivery: Delivery, now: float, error: str | None, retry_at: float | None
    ) -> None:
        this = deliveries.c.id == delivery.id
        with self._engine.begin() as connection:
            connection.execute(
                update(subscriptions)
                .where(subscriptions.c.id == delivery.subscription_id)
                .values(last_attempt_at=now, last_error=error)
            )
            if retry_at is None:
                connection.execute(delete(deliveries).where(this))
            else:
                connection.execute(update(deliveries).where(this).values(due_at=retry_at))

    def waiting(self) -> dict[str, int]:
        """How many deliveries each inbox owes."""
        counts = select(deliveries.c.inbox_id, func.count()).group_by(deliveries.c.inbox_id)
        with self._engine.connect() as connection:
            return {row[0]: row[1] for row in connection.execute(counts)}


def end(connection: Connection, user_id: str, subscription_id: str) -> bool:
    if not _change(connection, user_id, subscription_id, active=False, sealed_secret=""):
        return False
    connection.execute(delete(deliveries).where(deliveries.c.subscription_id == subscription_id))
    mine = select(subscriptions.c.id).where(subscriptions.c.user_id == user_id)
    ended = mine.where(~subscriptions.c.active).order_by(subscriptions.c.seq.desc())
    if old := connection.scalars(ended.offset(INACTIVE_KEPT)).all():
        connection.execute(delete(subscriptions).where(subscriptions.c.id.in_(old)))
    if connection.scalar(mine.where(subscriptions.c.active).limit(1)) is None:
        theirs = select(inboxes.c.id).where(inboxes.c.user_id == user_id)
        for inbox_id in connection.scalars(theirs).all():
            erase(connection, inbox_id)
    return True


def _change(connection: Connection, user_id: str, subscription_id: str, **values: object) -> bool:
    if not subscription_id.isalnum():
        return False  # PostgreSQL refuses to compare with a NUL.
    this = (subscriptions.c.id == subscription_id, subscriptions.c.user_id == user_id)
    statement = update(subscriptions).where(*this, subscriptions.c.active)
    return bool(connection.execute(statement.values(values)).rowcount)
