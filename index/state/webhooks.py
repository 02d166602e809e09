"""Webhook subscriptions, the deliveries that are owed to them, and those that have ended."""

import secrets
from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

import msgspec
from msgspec import Struct, field
from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    ColumnElement,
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
    null,
    select,
    union_all,
    update,
)

from index.clock import DAY
from index.state import feed
from index.state.database import fields_of, metadata
from index.state.inboxes import inbox_column, inboxes
from index.state.users import owner_column

INACTIVE_KEPT = 100
PAST_KEPT_FOR = 14 * DAY
DELIVERED_KEPT = 100
DROPPED_KEPT = 1000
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
    Column("tried_at", Double),
    Column("error", Text),
)
# Apart from the queue, which is polled and so must stay small.
past_deliveries = Table(
    "webhook_past_deliveries",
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
    Column("tried_at", Double, nullable=False),
    Column("error", Text),
)


DeliveryState = Literal["waiting", "delivered", "dropped"]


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
    due_at: float | None
    """None once it has ended."""
    tried_at: float | None = None
    error: str | None = None
    """Why the last attempt failed."""

    @property
    def state(self) -> DeliveryState:
        if self.due_at is not None:
            return "waiting"
        return "dropped" if self.error else "delivered"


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
    for table in (deliveries, past_deliveries):
        connection.execute(delete(table).where(table.c.inbox_id == inbox_id))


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
            outcome = {"tried_at": now, "error": error}
            if retry_at is not None:
                connection.execute(update(deliveries).where(this), outcome | {"due_at": retry_at})
            # No row is left if the webhook or the inbox was removed during the post.
            elif connection.execute(delete(deliveries).where(this)).rowcount:
                ended = msgspec.to_builtins(delivery) | outcome
                del ended["due_at"]
                connection.execute(insert(past_deliveries), ended)
                _trim(connection, delivery.subscription_id, is_dropped=error is not None)

    def recent(
        self, subscription_id: str, page: slice, *, only_dropped: bool = False
    ) -> tuple[list[Delivery], int]:
        """A page of those that wait or have ended, the latest first, and their total."""
        names = past_deliveries.c.keys()
        ended = select(past_deliveries, null().label("due_at"))
        waiting = select(*(deliveries.c[name] for name in names), deliveries.c.due_at)
        both = union_all(
            waiting.where(deliveries.c.subscription_id == subscription_id),
            ended.where(past_deliveries.c.subscription_id == subscription_id),
        ).subquery()
        wanted = (both.c.due_at.is_(None), both.c.error.is_not(None)) if only_dropped else ()
        latest = func.coalesce(both.c.tried_at, both.c.due_at).desc()
        listed = select(both).where(*wanted).order_by(latest, both.c.id)
        with self._engine.connect() as connection:
            rows = connection.execute(listed.slice(page.start, page.stop)).mappings()
            found = [msgspec.convert(fields_of(row), Delivery) for row in rows]
            total = connection.scalar(select(func.count()).select_from(both).where(*wanted))
        return found, total or 0

    def dropped(self, subscription_ids: Collection[str]) -> dict[str, int]:
        """How many deliveries each subscription has given up on."""
        past = past_deliveries.c
        counts = (
            select(past.subscription_id, func.count())
            .where(past.subscription_id.in_(subscription_ids), past.error.is_not(None))
            .group_by(past.subscription_id)
        )
        with self._engine.connect() as connection:
            return {row[0]: row[1] for row in connection.execute(counts)}

    def requeue(self, subscription_id: str, delivery_id: str, now: float) -> bool:
        """Make a delivery due now. One that has ended starts its attempts afresh."""
        if not delivery_id.isalnum():
            return False  # PostgreSQL refuses to compare with a NUL.

        def this(table: Table) -> ColumnElement[bool]:
            return (table.c.id == delivery_id) & (table.c.subscription_id == subscription_id)

        taken = delete(past_deliveries).where(this(past_deliveries)).returning(past_deliveries)
        with self._engine.begin() as connection:
            if row := connection.execute(taken).mappings().first():
                afresh = {"attempts": 0, "due_at": now, "tried_at": None, "error": None}
                connection.execute(insert(deliveries), fields_of(row) | afresh)
                return True
            hurried = update(deliveries).where(this(deliveries)).values(due_at=now)
            return bool(connection.execute(hurried).rowcount)

    def purge(self, now: float) -> None:
        old = past_deliveries.c.tried_at < now - PAST_KEPT_FOR
        with self._engine.begin() as connection:
            connection.execute(delete(past_deliveries).where(old))

    def waiting(self) -> dict[str, int]:
        """How many deliveries each inbox owes."""
        counts = select(deliveries.c.inbox_id, func.count()).group_by(deliveries.c.inbox_id)
        with self._engine.connect() as connection:
            return {row[0]: row[1] for row in connection.execute(counts)}


def end(connection: Connection, user_id: str, subscription_id: str) -> bool:
    if not _change(connection, user_id, subscription_id, active=False, sealed_secret=""):
        return False
    for table in (deliveries, past_deliveries):
        connection.execute(delete(table).where(table.c.subscription_id == subscription_id))
    mine = select(subscriptions.c.id).where(subscriptions.c.user_id == user_id)
    ended = mine.where(~subscriptions.c.active).order_by(subscriptions.c.seq.desc())
    if old := connection.scalars(ended.offset(INACTIVE_KEPT)).all():
        connection.execute(delete(subscriptions).where(subscriptions.c.id.in_(old)))
    if connection.scalar(mine.where(subscriptions.c.active).limit(1)) is None:
        theirs = select(inboxes.c.id).where(inboxes.c.user_id == user_id)
        for inbox_id in connection.scalars(theirs).all():
            erase(connection, inbox_id)
    return True


def _trim(connection: Connection, subscription_id: str, *, is_dropped: bool) -> None:
    """Each outcome has its own limit, so that later successes do not push out a dropped event."""
    past = past_deliveries.c
    outcome = past.error.is_not(None) if is_dropped else past.error.is_(None)
    alike = select(past.id).where(past.subscription_id == subscription_id, outcome)
    kept = DROPPED_KEPT if is_dropped else DELIVERED_KEPT
    if old := connection.scalars(alike.order_by(past.tried_at.desc()).offset(kept)).all():
        connection.execute(delete(past_deliveries).where(past.id.in_(old)))


def _change(connection: Connection, user_id: str, subscription_id: str, **values: object) -> bool:
    if not subscription_id.isalnum():
        return False  # PostgreSQL refuses to compare with a NUL.
    this = (subscriptions.c.id == subscription_id, subscriptions.c.user_id == user_id)
    statement = update(subscriptions).where(*this, subscriptions.c.active)
    return bool(connection.execute(statement.values(values)).rowcount)
