"""Copying what can still be read of a damaged message store into a new one."""

import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import msgspec
import zstandard

from index.labels import DRAFT, LabelList, unpack
from index.records import NewMail, ParsedMail
from index.sort_key import time_of
from index.store.bodies import Bodies, decode_parsed
from index.store.corruption import Corrupt, is_corruption

UNKNOWN = ""
"""Among the lost ids, it says that more messages may be lost than can be named."""

_PAGE_BYTES = 4096
_AT_ONCE = 50


class Known(NamedTuple):
    """What DuckDB has of a message, which makes up for a row that is lost here."""

    id: str
    sender: str
    is_imported: bool
    labels: str


def salvage(
    damaged: Path, new: Bodies, known: dict[int, Known] | None, parse: Callable[[bytes], ParsedMail]
) -> dict[str, str]:
    """Returns a name, by id, for each imported message that is lost or has lost its files.

    Synced mail that is not whole is left out, because sync fetches it again.
    """
    with TemporaryDirectory(dir=damaged.parent) as folder, _opened(damaged, Path(folder)) as db:
        for name, value in _rows(db, "SELECT name, value FROM meta WHERE name != 'serial'"):
            if name != "labels":
                new.save_note(name, value)
            else:
                new.save_labels(msgspec.json.decode(value, type=LabelList))
        lost = {} if known is not None else {UNKNOWN: "and perhaps more"}
        known = known or {}
        listed = (
            _rows(db, f"SELECT key FROM {table} NOT INDEXED") for table in ("cards", "bodies")
        )
        keys = sorted({*known, *(key for rows in listed for (key,) in rows)})
        for start in range(0, len(keys), _AT_ONCE):
            read = [_read(db, key, known.get(key), parse) for key in keys[start : start + _AT_ONCE]]
            for is_imported in (False, True):
                mails = [one.mail for one in read if one.mail and one.is_imported == is_imported]
                new.write(mails, imported=is_imported)
            lost |= {one.id: one.name for one in read if one.is_imported and not one.is_whole}
    return lost


class _Salvaged(NamedTuple):
    id: str
    name: str
    is_imported: bool
    is_whole: bool
    mail: NewMail | None


def _read(
    db: sqlite3.Connection, key: int, known: Known | None, parse: Callable[[bytes], ParsedMail]
) -> _Salvaged:
    def row(columns: str, table: str) -> Any:
        return next(_rows(db, f"SELECT {columns} FROM {table} WHERE key = {key}"), None)

    id, sender, is_imported, labels = known or Known(UNKNOWN, "", False, "")
    thread_id, subject, received_ms, history_id = id, "", round(time_of(key) * 1000), 0
    if card := row("id, thread_id, subject", "cards"):
        id, thread_id, subject = card
    if facts := row("labels, history_id, imported", "bodies"):
        labels, history_id, is_imported = facts[0], int(facts[1]), bool(facts[2])
    parsed = raw = None
    with suppress(Corrupt):
        parsed = decode_parsed(blob[0]) if (blob := row("parsed", "bodies")) else None
    with suppress(zstandard.ZstdError):
        raw = zstandard.decompress(blob[0]) if (blob := row("raw", "originals")) else None
    is_synced_whole = card and facts and parsed and (raw or DRAFT not in unpack(labels))
    parsed = parsed or (parse(raw) if raw else None)
    mail = None
    if id and parsed and (is_imported or is_synced_whole):
        mail = NewMail(id, thread_id, received_ms, unpack(labels), parsed, history_id, raw)
        subject = parsed.envelope.subject
    name = f"“{subject[:80]}”" if subject else f"one from {sender or 'an unknown sender'}"
    return _Salvaged(id, name, is_imported, bool(mail and raw), mail)


def _opened(path: Path, scratch: Path) -> "closing[sqlite3.Connection]":
    """If the first page is lost, a new store's takes its place: it holds only the schema."""
    db = sqlite3.connect(path)
    if not any(_rows(db, "SELECT name FROM sqlite_master")):
        db.close()
        Bodies(scratch / "empty").close()
        page = bytearray((scratch / "empty").read_bytes()[:_PAGE_BYTES])
        page[28:32] = bytes(4)  # With no page count in the header, SQLite goes by the file's size.
        with shutil.copyfile(path, scratch / "patched").open("r+b") as file:
            file.write(page)
        db = sqlite3.connect(scratch / "patched")
    return closing(db)


def _rows(db: sqlite3.Connection, sql: str) -> Iterator[Any]:
    """The rows that come before any damage."""
    try:
        yield from db.execute(sql)
    except sqlite3.Error as error:
        if not is_corruption(error):
            raise
