"""An inbox's SQLite file: the messages themselves, and their word index.

It is written before the DuckDB file and decides which messages the inbox holds. All that DuckDB
knows of imported mail can be derived from it again.
"""

import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import zstandard

from index.errors import Unreadable
from index.labels import LabelList, Labels, pack, unpack
from index.packing import packed
from index.records import Card, NewMail, ParsedMail, Todo
from index.results import Fault
from index.search import words
from index.store import body_rows, formats
from index.store.corruption import Corrupt, in_message_store
from index.store.pool import Pool

CACHED_BYTES = 128 * 1024 * 1024
"""For all of a process's connections together. Each would keep up to 2 MB."""

_SCHEMA = f"""
BEGIN;
CREATE TABLE cards (
    key INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    thread_id TEXT NOT NULL,
    sender_name TEXT NOT NULL,
    sender TEXT NOT NULL,
    subject TEXT NOT NULL,
    snippet TEXT NOT NULL
);
CREATE INDEX cards_by_thread ON cards (thread_id);
CREATE TABLE bodies (
    key INTEGER PRIMARY KEY,
    received_ms INTEGER NOT NULL,
    labels TEXT NOT NULL,
    history_id TEXT NOT NULL,
    imported INTEGER NOT NULL,
    parsed BLOB NOT NULL
);
CREATE TABLE originals (key INTEGER PRIMARY KEY, raw BLOB NOT NULL);
CREATE TABLE meta (name TEXT PRIMARY KEY, value NOT NULL);
INSERT INTO meta VALUES ('serial', 0), ('labels', '{{}}');
{words.SCHEMA};
PRAGMA user_version = 1;
COMMIT;
"""
"""Format 1. Changes go into `formats.SQLITE_STEPS`."""
_AMONG = "IN (SELECT value FROM json_each(?))"

_decode = msgspec.msgpack.Decoder(ParsedMail).decode


class Stored(NamedTuple):
    key: int
    mail: NewMail
    imported: bool


class Bodies:
    """Reads and writes `mail.sqlite`, from any thread."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._connections = Pool(self._connect)
        try:
            with in_message_store(), self._connections.borrow() as db:
                (found,) = db.execute("PRAGMA user_version").fetchone()
                if not found:
                    db.execute("PRAGMA journal_mode = WAL")
                    db.executescript(_SCHEMA)
        except Corrupt:
            self.close()
            raise
        except sqlite3.Error as error:
            self.close()
            raise Unreadable(path, error) from error
        self._format: int = found or 1

    def check_format(self) -> None:
        formats.refuse_if_newer(self._path, self._format, formats.sqlite_format())

    def migrate(self) -> None:
        for number, step in enumerate(formats.SQLITE_STEPS[self._format - 1 :], self._format + 1):
            with formats.migrating(self._path, number), self._transaction() as db:
                step(db)
                db.execute(f"PRAGMA user_version = {number}")
            self._format = number

    def _connect(self) -> sqlite3.Connection:
        db = sqlite3.connect(self._path, timeout=30, isolation_level=None, check_same_thread=False)
        db.execute("PRAGMA synchronous = FULL")
        db.execute(f"PRAGMA soft_heap_limit = {CACHED_BYTES}")
        return db

    def close(self) -> None:
        self._connections.close()

    def query(self, sql: str, parameters: Sequence[Any] = ()) -> list[Any]:
        with in_message_store(), self._connections.borrow() as db:
            return db.execute(sql, parameters).fetchall()

    def serial(self) -> int:
        """Counts the writes. DuckDB notes the last one that it has caught up with."""
        return int(self.query("SELECT value FROM meta WHERE name = 'serial'")[0][0])

    def labels(self) -> LabelList:
        [(stored,)] = self.query("SELECT value FROM meta WHERE name = 'labels'")
        return msgspec.json.decode(stored, type=LabelList)

    def save_labels(self, labels: LabelList) -> None:
        self.query("UPDATE meta SET value = ? WHERE name = 'labels'", [msgspec.json.encode(labels)])

    def notes(self) -> dict[str, str]:
        """What must be known of imported mail even if the DuckDB file is lost."""
        return dict(
            self.query("SELECT name, value FROM meta WHERE name NOT IN ('serial', 'labels')")
        )

    def save_note(self, name: str, value: str) -> None:
        self.query("REPLACE INTO meta VALUES (?, ?)", [name, value])

    def verify(self) -> None:
        """Read the whole file. SQLite keeps no checksums, so each message is decompressed too."""
        with in_message_store(), self._connections.borrow() as db:
            if db.execute("PRAGMA integrity_check(1)").fetchall() != [("ok",)]:
                raise Corrupt(Fault.MESSAGES)
            for (blob,) in db.execute(
                "SELECT parsed FROM bodies UNION ALL SELECT raw FROM originals"
            ):
                zstandard.decompress(blob)
            db.execute("INSERT INTO words (words) VALUES ('integrity-check')")

    def text_bytes(self, keys: Iterable[int]) -> int:
        """The size of these messages' headers and text, told without decompressing them."""
        sql = f"SELECT substr(parsed, 1, 18) FROM bodies WHERE key {_AMONG}"
        with in_message_store():
            return sum(
                zstandard.frame_content_size(one) for (one,) in self.query(sql, [_json(keys)])
            )

    def keys_and_ids(self) -> set[tuple[int, str]]:
        return set(self.query("SELECT key, id FROM cards"))

    def cards(self, keys: Iterable[int]) -> dict[int, Card]:
        rows = self.query(f"SELECT * FROM cards WHERE key {_AMONG}", [_json(keys)])
        return {row[0]: Card(*row) for row in rows}

    def cards_by_id(self, ids: Iterable[str]) -> dict[str, Card]:
        rows = self.query(f"SELECT * FROM cards WHERE id {_AMONG}", [_json(ids)])
        return {row[1]: Card(*row) for row in rows}

    def thread(self, thread_id: str) -> list[Card]:
        """Oldest first."""
        rows = self.query("SELECT * FROM cards WHERE thread_id = ? ORDER BY key", [thread_id])
        return [Card(*row) for row in rows]

    def oldest_key(self, thread_ids: Iterable[str]) -> int:
        sql = f"SELECT coalesce(min(key), 0) FROM cards WHERE thread_id {_AMONG}"
        return int(self.query(sql, [_json(thread_ids)])[0][0])

    def parsed(self, keys: Iterable[int]) -> dict[int, ParsedMail]:
        rows = self.query(f"SELECT key, parsed FROM bodies WHERE key {_AMONG}", [_json(keys)])
        return {key: decode_parsed(blob) for key, blob in rows}

    def original(self, key: int) -> bytes | None:
        rows = self.query("SELECT raw FROM originals WHERE key = ?", [key])
        with in_message_store():
            return zstandard.decompress(rows[0][0]) if rows else None

    def stored(self, keys: Iterable[int]) -> list[Stored]:
        """Messages as they were added, without their originals."""
        rows = self.query(
            "SELECT key, id, thread_id, received_ms, labels, parsed, history_id, imported "
            f"FROM cards JOIN bodies USING (key) WHERE key {_AMONG} ORDER BY key",
            [_json(keys)],
        )
        return [
            Stored(
                key,
                NewMail(id, thread, ms, unpack(labels), decode_parsed(blob), int(at)),
                bool(imported),
            )
            for key, id, thread, ms, labels, blob, at, imported in rows
        ]

    def fetched_with(self, label: str, keys: Iterable[int]) -> list[tuple[str, int, str]]:
        """The id, key and history id of those that had this label when they were stored."""
        return self.query(
            "SELECT id, key, history_id FROM cards JOIN bodies USING (key) "
            f"WHERE key {_AMONG} AND instr(labels, ?) ORDER BY key",
            [_json(keys), pack([label])],
        )

    def write(
        self,
        added: Iterable[NewMail] = (),
        removed: Collection[int] = (),
        relabelled: Iterable[tuple[int, Labels]] = (),
        *,
        imported: bool = False,
    ) -> list[Stored]:
        """Commit one change, and return what it added. An id that is held already is left alone."""
        with self._transaction() as db:
            for key, mail in self.parsed(removed).items():
                body_rows.delete(db, key, mail)
            db.executemany(
                "UPDATE bodies SET labels = ? WHERE key = ?",
                [(pack(labels), key) for key, labels in relabelled],
            )
            carded = ((body_rows.insert_card(db, mail), mail) for mail in map(packed, added))
            new = [Stored(key, mail, imported) for key, mail in carded if key is not None]
            # FTS5 starts a new segment whenever rowids go down.
            new.sort(key=lambda stored: stored.key)
            body_rows.insert_content(db, [(key, packed(mail)) for key, mail, _ in new], imported)
            db.execute("UPDATE meta SET value = value + 1 WHERE name = 'serial'")
        return new

    def rewrite(self, parsed: Mapping[str, ParsedMail]) -> list[Stored]:
        """Keep another reading of those of these messages, by id, that are still held."""
        new = []
        with self._transaction() as db:
            for key, old, imported in self.stored(c.key for c in self.cards_by_id(parsed).values()):
                mail = packed(msgspec.structs.replace(old, parsed=parsed[old.id]))
                body_rows.rewrite(db, key, old.parsed, mail, imported)
                new.append(Stored(key, mail, imported))
        return new

    def todo(self, kind: Todo, count: int) -> list[int]:
        """The newest keys that wait for this work."""
        sql = "SELECT key FROM todo WHERE kind = ? ORDER BY key DESC LIMIT ?"
        return [key for (key,) in self.query(sql, [kind, count])]

    def todo_counts(self) -> dict[Todo, int]:
        rows = self.query("SELECT kind, count(*) FROM todo GROUP BY kind")
        return {Todo(kind): count for kind, count in rows}

    def finish(self, kind: Todo, keys: Iterable[int]) -> None:
        self.query(f"DELETE FROM todo WHERE kind = ? AND key {_AMONG}", [kind, _json(keys)])

    def compact(self) -> None:
        """Rewrite the file, so that nothing of deleted mail is left in it."""
        self.query("INSERT INTO words (words) VALUES ('optimize')")
        self.query("VACUUM")
        self.query("PRAGMA wal_checkpoint(TRUNCATE)")

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with in_message_store(), self._connections.borrow() as db, db:
            db.execute("BEGIN IMMEDIATE")
            yield db


def decode_parsed(blob: bytes) -> ParsedMail:
    with in_message_store():
        return _decode(zstandard.decompress(blob))


def _json(values: Iterable[object]) -> str:
    return msgspec.json.encode(list(values)).decode()
