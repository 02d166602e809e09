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
    Executable,
    ForeignKey,
    Integer,
    String,
    Table,
    Text,
    bindparam,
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


class RuleLabel(Struct):
    name: str
    ids: dict[str, str]
    """By inbox id, so that it can be renamed. Any other inbox goes by the name."""


class Rule(Struct, kw_only=True):
    id: str = field(default_factory=lambda: secrets.token_hex(6))
    user_id: str
    inbox_id: str | None
    """None for all of the user's inboxes."""
    name: str
    query: str
    actions: list[RuleAction]
    labels: list[RuleLabel]
    enabled: bool
    made_by: str
    by_agent: bool
    """With `made_by`, who saved it last."""
    created_at: float
    saved_at: float
    count: int = 0
    """The messages that it has acted on."""
    last_run_at: float | None = None


_OWN = select(rules).where(rules.c.user_id == bindparam("user"))
_OLDEST_FIRST = _OWN.order_by(rules.c.created_at, rules.c.id)
_BY_AGENTS = _OWN.where(rules.c.by_agent, rules.c.saved_at > bindparam("since"))
_NEWEST_BY_AGENTS = _BY_AGENTS.order_by(rules.c.saved_at.desc())


class RuleStore:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def of(self, user_id: str) -> list[Rule]:
        """Oldest first, which is the order in which they run."""
        return self._read(_OLDEST_FIRST, user=user_id)

    def by_agents(self, user_id: str, since: float) -> list[Rule]:
        """Those that a key or an app has saved since this time, the newest first."""
        return self._read(_NEWEST_BY_AGENTS, user=user_id, since=since)

    def _read(self, query: Executable, **values: object) -> list[Rule]:
        with self._engine.connect() as connection:
            rows = connection.execute(query, values).mappings()
            return [msgspec.convert(fields_of(row), Rule) for row in rows]


def save(connection: Connection, rule: Rule) -> None:
    """An edit leaves the rule's count and last run."""
    row = msgspec.to_builtins(rule)
    edited = {name: value for name, value in row.items() if name not in ("count", "last_run_at")}
    if not connection.execute(update(rules).where(rules.c.id == rule.id).values(edited)).rowcount:
        connection.execute(insert(rules), row)


def erase(connection: Connection, rule_id: str) -> None:
    connection.execute(delete(rules).where(rules.c.id == rule_id))


def note_run(connection: Connection, rule_id: str, messages: int, at: float) -> None:
    ran = {"count": rules.c["count"] + messages, "last_run_at": at}
    connection.execute(update(rules).where(rules.c.id == rule_id).values(ran))
