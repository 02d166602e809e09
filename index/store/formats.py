"""The formats of an inbox's two files, and the migrations from each to the next.

A file is made at format 1 and takes every step, so new and old files end up alike. To change a
format, append a step. A released step never changes.

Files are migrated as they open, wherever they came from. A step commits together with its format
number, so after a crash it has either happened or runs again. It must therefore not commit by
itself, as SQLite's `executescript` does. The SQLite file goes first: a DuckDB step may rely on
the SQLite steps of its release, but not the other way round.
"""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import duckdb

from index.errors import NewerFormat, NotMigrated, inbox_file
from index.records import Todo
from index.store.corruption import Corrupt


def _drop_inbox_rows_and_add_locations(db: duckdb.DuckDBPyConnection) -> None:
    db.execute("DROP TABLE inbox_rows")
    db.execute("ALTER TABLE messages RENAME marks TO flags")
    db.execute("""
        CREATE TABLE locations (
            folder VARCHAR, uid BIGINT, flags TINYINT, tier TINYINT, id VARCHAR, thread_id VARCHAR,
            name VARCHAR, received_ms BIGINT, size BIGINT, version BIGINT
        );
        CREATE TABLE thread_names (name VARCHAR, thread_id VARCHAR, subject VARCHAR)
    """)


def _add_asks_and_todo(db: sqlite3.Connection) -> None:
    for column in (
        "recipients TEXT NOT NULL DEFAULT '[]'",
        "ask TEXT NOT NULL DEFAULT ''",
        "promise TEXT NOT NULL DEFAULT ''",
        "due INTEGER NOT NULL DEFAULT 0",
        "length INTEGER NOT NULL DEFAULT 1000",
    ):
        db.execute(f"ALTER TABLE cards ADD {column}")
    db.execute("CREATE VIRTUAL TABLE vocabulary USING fts5vocab(words, row)")
    db.execute(
        "CREATE TABLE todo (kind INTEGER, key INTEGER, PRIMARY KEY (kind, key)) WITHOUT ROWID"
    )
    db.execute(f"INSERT INTO todo SELECT {Todo.REREAD:d}, key FROM cards")


SQLITE_STEPS: Sequence[Callable[[sqlite3.Connection], object]] = (_add_asks_and_todo,)
DUCKDB_STEPS: Sequence[Callable[[duckdb.DuckDBPyConnection], object]] = (
    _drop_inbox_rows_and_add_locations,
)
"""The first step leads from format 1 to format 2."""


def sqlite_format() -> int:
    return 1 + len(SQLITE_STEPS)


def duckdb_format() -> int:
    return 1 + len(DUCKDB_STEPS)


def refuse_if_newer(path: Path, found: int, known: int) -> None:
    if found > known:
        raise NewerFormat(inbox_file(path), found, known)


@contextmanager
def migrating(path: Path, number: int) -> Iterator[None]:
    """A step that fails, as on a full disk, is not to be taken for a damaged file."""
    try:
        yield
    except Corrupt:
        raise
    except Exception as error:
        raise NotMigrated(path, number, error) from error
