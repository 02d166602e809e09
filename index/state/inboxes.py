"""The inboxes of each user: connected accounts, and imports."""

import secrets
from collections.abc import Collection
from typing import Any, Literal

import msgspec
from msgspec import Struct, field
from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    ColumnElement,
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

from index.records import Alias
from index.state.database import fields_of, metadata
from index.state.users import owner_column

inboxes = Table(
    "inboxes",
    metadata,
    Column("id", String, primary_key=True),
    owner_column(),
    Column("name", String, nullable=False),
    Column("address", String, nullable=False),
    Column("aliases", JSON, nullable=False),
    Column("source", String, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("sealed_grant", Text),
    Column("scopes", JSON, nullable=False),
    Column("granted_at", Double),
    Column("needs_reconnect", Boolean, nullable=False),
    Column("watch_wanted", Boolean, nullable=False),
    Column("watch_expires_at", Double),
    Column("triaged_at", Double),
    Column("send_as", JSON, nullable=False),
    Column("holds_import", Boolean, nullable=False),
    Column("notice", Text),
)


def inbox_column(*, primary_key: bool = False) -> Column[str]:
    inbox = ForeignKey(inboxes.c.id, ondelete="CASCADE")
    return Column("inbox_id", String, inbox, nullable=False, primary_key=primary_key)


class Inbox(Struct, frozen=True, kw_only=True):
    id: str = field(default_factory=lambda: secrets.token_hex(6))
    user_id: str
    name: str
    address: str
    aliases: tuple[str, ...] = ()
    """Further addresses of the owner, named or inferred at an import."""
    source: Literal["gmail", "imap", "import"]
    created_at: float
    sealed_grant: str | None = None
    scopes: tuple[str, ...] = ()
    granted_at: float | None = None
    needs_reconnect: bool = False
    watch_wanted: bool = True
    watch_expires_at: float | None = None
    triaged_at: float | None = None
    send_as: tuple[Alias, ...] = ()
    holds_import: bool = False
    """Some of its mail was imported, and cannot be fetched again."""
    notice: str | None = None
    """Something to tell the user while the first sync runs."""

    @property
    def is_import(self) -> bool:
        return self.source == "import"

    @property
    def addresses(self) -> list[str]:
        """All of the owner's addresses, the main one first."""
        every = (self.address, *(alias.address for alias in self.send_as), *self.aliases)
        return [address for address in dict.fromkeys(every) if address]


class Inboxes:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def all(self) -> list[Inbox]:
        return self._find()

    def of(self, user_id: str) -> list[Inbox]:
        return self._find(inboxes.c.user_id == user_id)

    def linked_to(self, address: str) -> list[Inbox]:
        return self._find(inboxes.c.address == address, inboxes.c.source == "gmail")

    def among(self, ids: Collection[str]) -> dict[str, Inbox]:
        return {inbox.id: inbox for inbox in self._find(inboxes.c.id.in_(ids))}

    def _find(self, *tests: ColumnElement[bool]) -> list[Inbox]:
        """Oldest first."""
        query = select(inboxes).where(*tests).order_by(inboxes.c.created_at, inboxes.c.id)
        with self._engine.connect() as connection:
            rows = connection.execute(query)
            return [msgspec.convert(fields_of(row), Inbox) for row in rows.mappings()]

    def add(self, inbox: Inbox) -> None:
        with self._engine.begin() as connection:
            connection.execute(insert(inboxes), msgspec.to_builtins(inbox))

    def update(self, inbox_id: str, **values: Any) -> None:
        with self._engine.begin() as connection:
            statement = update(inboxes).where(inboxes.c.id == inbox_id)
            connection.execute(statement.values(msgspec.to_builtins(values)))

    def delete(self, inbox_id: str) -> None:
        with self._engine.begin() as connection:
            connection.execute(delete(inboxes).where(inboxes.c.id == inbox_id))
