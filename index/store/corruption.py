"""Telling a damaged file from other failures, such as a full disk, which a rebuild would worsen."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

import duckdb
import msgspec
import zstandard

from index.results import Fault

# DuckDB has no error class for these.
_DUCKDB_WORDS = re.compile(r"Corrupt|not a valid DuckDB|Could not read (enough|all) bytes")
_SQLITE_WORDS = re.compile(r"Could not decode to UTF-8|vtable constructor|invalid fts5 file")


class Corrupt(Exception):
    """Raised inside the index only. `IndexFiles` records it, and raises `Damaged` in its place."""

    def __init__(self, fault: Fault) -> None:
        self.fault = fault


def is_corruption(error: Exception) -> bool:
    """Of an error from reading the message store."""
    if isinstance(error, sqlite3.Error):
        # SQLite's subclasses are for locks, permissions, the disk and faulty statements.
        return type(error) is sqlite3.DatabaseError or bool(_SQLITE_WORDS.match(str(error)))
    return isinstance(error, zstandard.ZstdError | msgspec.DecodeError)


@contextmanager
def in_message_store() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if is_corruption(error):
            raise Corrupt(Fault.MESSAGES) from error
        raise


@contextmanager
def in_tables() -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        if isinstance(error, duckdb.SerializationException) or _DUCKDB_WORDS.search(str(error)):
            raise Corrupt(Fault.TABLES) from error
        raise
