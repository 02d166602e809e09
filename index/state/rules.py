"""Users' rules: a search, and what to do with new mail that matches it."""

import secrets
from typing import Literal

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
    insert,
    select,
    update,
)

from index.state.database import fields_of, metadata
from index.state.users import owner_column

RuleAction = Literal["archive", "read", "star", "label", "trash"]

rules = Table(
    "rules",
    metadata,
    Column("id", String, primary_key=True),
    owner_column(),
    Column("inbox_id", String, ForeignKey("inboxes.id", ondelete="CASCADE")),
    Column("name", Text, nullable=False),
    Column("query", Text, nullable=False),
    Column("actions", JSON, nullable=False),
    Column("labels", JSON, nullable=False),
    Column("enabled", Boolean, nullable=False),
    Column("made_by", String, nullable=False),
    Column("by_agent", Boolean, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("saved_at", Double, nullable=False),
    Column("count", Integer, nullable=False),
    Column("last_run_at", Double),
)


class Rule(Struct, kw_only=True):
    id: str = field(default_factory=lambda: secrets.token_hex(6))
    user_id: str
    inbox_id: str | None
    """None for all of the user's inboxes."""
    name: str
    query: str
    actions: list[RuleAction]
    labels: list[str]
    """Names, since each inbox has its own ids."""
    enabled: bool
    made_by: str
    by_agent: bool
    """With `made_by`, who saved it last."""
    created_at: float
    saved_at: float
    count: int = 0
    """The messages that it has acted on."""
    last_run_at: float | None = None


class RuleStore:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def of(self, user_id: str) -> list[Rule]:
        """Oldest first, which is the order in which they run."""
        query = select(rules).where(rules.c.user_id == user_id)
        with self._engine.connect() as connection:
            rows = connection.execute(query.order_by(rules.c.created_at, rules.c.id)).mappings()
            return [msgspec.convert(fields_of(row), Rule) for row in rows]


def save(connection: Connection, rule: Rule) -> None:
    """An edit leaves the rule's count and last run."""
    row = msgspec.structs.asdict(rule)
    edited = {name: value for name, value in row.items() if name not in ("count", "last_run_at")}
    if not connection.execute(update(rules).where(rules.c.id == rule.id).values(edited)).rowcount:
        connection.execute(insert(rules), row)


def erase(connection: Connection, rule_id: str) -> None:
    connection.execute(delete(rules).where(rules.c.id == rule_id))


def note_run(connection: Connection, rule_id: str, messages: int, at: float) -> None:
    ran = {"count": rules.c["count"] + messages, "last_run_at": at}
    connection.execute(update(rules).where(rules.c.id == rule_id).values(ran))
