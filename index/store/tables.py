"""An inbox's DuckDB file: its schema, and attaching it to the node's engine."""

import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb

from index.engine import Engine
from index.errors import Unreadable
from index.store import formats
from index.store.corruption import in_tables
from index.store.pool import Pool

Cursor = duckdb.DuckDBPyConnection

_FEW_VALUES = 64
"""Past this, one string is parsed sooner than a list of constants is planned."""
_FEW_ROWS = 2
"""An appender is quick for each row, but takes as long to open as this many statements."""

_VERDICT = """
    labels VARCHAR, marks INTEGER, terms BIGINT, boost DOUBLE, signals DOUBLE,
    shown BIGINT, thread_labels VARCHAR
"""

# No primary keys: each inbox has one writer, and an index would be held in memory.
_SCHEMA = f"""
CREATE TABLE meta (name VARCHAR, value VARCHAR);
INSERT INTO meta VALUES ('format', '1');
CREATE TABLE messages (
    key BIGINT, thread BIGINT, id VARCHAR, sender VARCHAR, sender_name VARCHAR,
    to_addresses VARCHAR[], cc_addresses VARCHAR[], nature TINYINT, traits INTEGER, size BIGINT,
    origin TINYINT, history_id HUGEINT, mirror VARCHAR, {_VERDICT}
);
CREATE TABLE inbox_rows (key BIGINT, thread BIGINT, {_VERDICT});
CREATE TABLE senders (
    address VARCHAR, received INTEGER, answered INTEGER, written INTEGER,
    newsletters INTEGER, automated INTEGER
);
CREATE TABLE backlog (
    id VARCHAR, thread BIGINT, tier TINYINT, position BIGINT, failures INTEGER, due DOUBLE
);
CREATE TABLE listed (id VARCHAR, label VARCHAR);
"""
"""Format 1. Changes go into `formats.DUCKDB_STEPS`."""


class Tables:
    """Runs SQL on one attached file, from any thread."""

    def __init__(self, engine: Engine, path: Path) -> None:
        self._engine = engine
        self._path = path
        self._name = f"inbox_{secrets.token_hex(8)}"
        self._cursors = Pool(self._connect)
        quoted = str(path).replace("'", "''")  # ATTACH takes no parameters.
        try:
            with in_tables(), engine.cursor() as db:
                # Small row groups let a range of keys skip the rest of the mailbox. Memory is
                # taken a block at a time, and a node has a thousand of these files open.
                layout = "ROW_GROUP_SIZE 16384" + ("" if path.exists() else ", BLOCK_SIZE 16384")
                db.execute(f"ATTACH '{quoted}' AS {self._name} ({layout})")
        except duckdb.Error as error:
            raise Unreadable(path, error) from error
        try:
            self._format = self._read_format()
        except BaseException:
            self.close()
            raise

    def _read_format(self) -> int:
        try:
            [(found,)] = self.query("SELECT value FROM meta WHERE name = 'format'")
        except duckdb.CatalogException:
            with self.transaction() as db:
                db.execute(_SCHEMA)
            return 1
        return int(found)

    def check_format(self) -> None:
        formats.refuse_if_newer(self._path, self._format, formats.duckdb_format())

    def migrate(self) -> None:
        for number, step in enumerate(formats.DUCKDB_STEPS[self._format - 1 :], self._format + 1):
            with formats.migrating(self._path, number), self.transaction() as db:
                step(db)
                db.execute("UPDATE meta SET value = ? WHERE name = 'format'", [str(number)])
            self._format = number

    def _connect(self) -> Cursor:
        return self._engine.cursor().execute(f"USE {self._name}")

    def close(self) -> None:
        self._cursors.close()
        # If the closing checkpoint fails, the file is detached all the same and its log is kept.
        with suppress(duckdb.IOException), self._engine.cursor() as db:
            db.execute(f"DETACH DATABASE IF EXISTS {self._name}")

    def verify(self) -> None:
        """Read every block, which checks its checksum."""
        for (table,) in self.query("SHOW TABLES"):
            self.query(f"SELECT max(hash(whole)) FROM {table} AS whole")

    def query(self, sql: str, parameters: Sequence[Any] | dict[str, Any] = ()) -> list[Any]:
        with in_tables(), self._cursors.borrow() as db:
            return db.execute(sql, parameters).fetchall()

    def stream(self, sql: str, parameters: Sequence[Any] = ()) -> Iterator[Any]:
        """Rows as they were when the query began, without holding them all."""
        with in_tables(), self._connect() as db:
            db.execute(sql, parameters)
            while rows := db.fetchmany(2048):
                yield from rows

    @contextmanager
    def transaction(self) -> Iterator[Cursor]:
        with in_tables(), self._cursors.borrow() as db:
            db.begin()
            try:
                yield db
                db.commit()
            except BaseException:
                # A commit that failed has rolled back already.
                with suppress(duckdb.Error):
                    db.rollback()
                raise


def append(db: Cursor, table: str, rows: Sequence[Sequence[Any]]) -> None:
    if len(rows) == 1:
        db.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(rows[0]))})", rows[0])
    elif rows:
        with db.appender(table) as appender:
            appender.append_rows(rows)


def update(db: Cursor, table: str, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Set `columns` on the rows that match in the first of them."""
    key, *changed = columns
    if len(rows) > _FEW_ROWS:
        with db.appender(table, action="update", columns=list(columns), key=[key]) as appender:
            appender.append_rows(rows)
        return
    sql = f"UPDATE {table} SET {', '.join(f'{name} = ?' for name in changed)} WHERE {key} = ?"
    for row in rows:
        db.execute(sql, [*row[1:], row[0]])


def among_sql(column: str, numbers: Iterable[int]) -> str:
    """A test that an integer column holds one of these. The range lets DuckDB skip row groups."""
    if not (ordered := sorted(set(numbers))):
        return "false"
    if len(ordered) <= _FEW_VALUES:
        return f"{column} IN ({', '.join(map(str, ordered))})"
    listed = f"SELECT unnest('{ordered}'::BIGINT[])"
    return f"({column} BETWEEN {ordered[0]} AND {ordered[-1]} AND {column} IN ({listed}))"
