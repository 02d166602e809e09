"""Where the files of each inbox are in a cluster: in which data folder, and in which snapshot."""

from collections.abc import Collection
from typing import Any

import msgspec
from msgspec import Struct
from sqlalchemy import Boolean, Column, Double, Engine, Integer, String, Table, select, update
from sqlalchemy.dialects.postgresql import insert

from index.state.database import fields_of, metadata
from index.state.inboxes import inbox_column

inbox_files = Table(
    "inbox_files",
    metadata,
    inbox_column(primary_key=True),
    Column("home", String),
    Column("snapshot", String),
    Column("snapshot_at", Double),
    Column("snapshot_messages", Integer, nullable=False, default=0),
    Column("imported_at", Double),
    Column("refetching", Boolean, nullable=False, default=False),
)


class FileLocation(Struct, frozen=True):
    home: str | None = None
    """The id of the data folder with the current files. None until a node has recorded it."""
    snapshot: str | None = None
    snapshot_at: float | None = None
    snapshot_messages: int = 0
    imported_at: float | None = None
    refetching: bool = False
    """Its files were lost. All such inboxes share one small quota to fetch their mail again."""

    @property
    def snapshot_has_import(self) -> bool:
        return self.snapshot_at is not None and self.snapshot_at >= (self.imported_at or 0)


class InboxFiles:
    """The table of file locations."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def of(self, inbox_ids: Collection[str]) -> dict[str, FileLocation]:
        query = select(inbox_files).where(inbox_files.c.inbox_id.in_(inbox_ids))
        with self._engine.connect() as connection:
            rows = connection.execute(query).mappings()
            found = {row["inbox_id"]: msgspec.convert(fields_of(row), FileLocation) for row in rows}
        return dict.fromkeys(inbox_ids, FileLocation()) | found

    def update_if_at(self, home: str, inbox_id: str, **values: Any) -> bool:
        """Change the location, unless the current files have left this data folder."""
        here = (inbox_files.c.inbox_id == inbox_id, inbox_files.c.home == home)
        with self._engine.begin() as connection:
            return connection.execute(update(inbox_files).where(*here).values(values)).rowcount > 0

    def update(self, inbox_id: str, **values: Any) -> None:
        statement = insert(inbox_files).values(inbox_id=inbox_id, **values)
        with self._engine.begin() as connection:
            connection.execute(
                statement.on_conflict_do_update(inbox_files.primary_key, set_=values)
            )
