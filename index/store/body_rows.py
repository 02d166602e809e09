"""Adding, rewriting and deleting a message's rows in the message store, within a transaction."""

import sqlite3
from collections.abc import Sequence

import msgspec

from index.labels import DRAFT, pack
from index.packing import PackedMail
from index.records import TEXT_RULES, Card, ParsedMail, Todo, Trait
from index.search import words
from index.sort_key import message_key, next_key

SHOWN_RECIPIENTS = 3

_WORD_COLUMNS = f"rowid, {', '.join(words.COLUMNS)}"
_WORD_VALUES = ", ".join("?" * (len(words.COLUMNS) + 1))
_CARD_VALUES = ", ".join("?" * len(Card._fields))
_FILE_KINDS = (int(Todo.FILES), int(Todo.FILES_NOT_HELD))


def insert_card(db: sqlite3.Connection, mail: PackedMail) -> int | None:
    """Returns its key, or None if its id is held already."""
    key, card = message_key(mail.received_ms, mail.parsed.envelope), _card(mail)
    insert = f"INSERT INTO cards VALUES ({_CARD_VALUES}) ON CONFLICT DO NOTHING"
    if db.execute(insert, (key, *card)).rowcount:
        return key
    if db.execute("SELECT 1 FROM cards WHERE id = ?", [mail.id]).fetchone():
        return None
    # The key is taken. The id picks the next one, so that many copies don't queue up in a row.
    while True:
        key = next_key(key, mail.id)
        if db.execute(insert, (key, *card)).rowcount:
            return key


def insert_content(
    db: sqlite3.Connection, rows: Sequence[tuple[int, PackedMail]], imported: bool
) -> None:
    db.executemany(
        "INSERT INTO bodies VALUES (?, ?, ?, ?, ?, ?)",
        (
            (key, m.received_ms, pack(m.labels), str(m.history_id), imported, m.packed_parsed)
            for key, m in rows
        ),
    )
    db.executemany(
        "INSERT INTO originals VALUES (?, ?)",
        ((key, mail.packed_original) for key, mail in rows if mail.packed_original),
    )
    _insert_words(db, rows)
    for key, mail in rows:
        if mail.parsed.text_rules != TEXT_RULES:
            db.execute("INSERT INTO todo VALUES (?, ?)", [Todo.REREAD, key])
        _note_files(db, key, mail)


def rewrite(
    db: sqlite3.Connection, key: int, old: ParsedMail, mail: PackedMail, imported: bool
) -> None:
    if words.words_of(old) != mail.words:
        _delete_words(db, key, old)
        _insert_words(db, [(key, mail)])
    db.execute(f"REPLACE INTO cards VALUES ({_CARD_VALUES})", (key, *_card(mail)))
    db.execute("UPDATE bodies SET parsed = ? WHERE key = ?", [mail.packed_parsed, key])
    db.execute(f"DELETE FROM todo WHERE kind IN {_FILE_KINDS} AND key = ?", [key])
    if mail.parsed.files is not None and not imported and DRAFT not in mail.labels:
        db.execute("DELETE FROM originals WHERE key = ?", [key])
    _note_files(db, key, mail)


def delete(db: sqlite3.Connection, key: int, mail: ParsedMail) -> None:
    _delete_words(db, key, mail)
    for table in ("cards", "bodies", "originals"):
        db.execute(f"DELETE FROM {table} WHERE key = ?", [key])
    db.executemany("DELETE FROM todo WHERE kind = ? AND key = ?", [(kind, key) for kind in Todo])


def _card(mail: PackedMail) -> tuple[str | int, ...]:
    envelope = mail.parsed.envelope
    recipients = (envelope.to or envelope.cc or envelope.bcc)[:SHOWN_RECIPIENTS]
    return (
        *(mail.id, mail.thread_id, envelope.sender.name, envelope.sender.address),
        *(envelope.subject, envelope.snippet, msgspec.json.encode(recipients).decode()),
        *(envelope.ask, envelope.promise, envelope.due, mail.length),
    )


def _note_files(db: sqlite3.Connection, key: int, mail: PackedMail) -> None:
    parsed = mail.parsed
    has_unread = parsed.files is None and Trait.HAS_DOCUMENTS in parsed.envelope.traits
    if has_unread and DRAFT not in mail.labels:
        is_held = db.execute("SELECT 1 FROM originals WHERE key = ?", [key]).fetchone()
        kind = Todo.FILES if is_held else Todo.FILES_NOT_HELD
        db.execute("INSERT INTO todo VALUES (?, ?)", [kind, key])


def _insert_words(db: sqlite3.Connection, rows: Sequence[tuple[int, PackedMail]]) -> None:
    db.executemany(
        f"INSERT INTO words ({_WORD_COLUMNS}) VALUES ({_WORD_VALUES})",
        ((key, *mail.words) for key, mail in rows),
    )


def _delete_words(db: sqlite3.Connection, key: int, mail: ParsedMail) -> None:
    # The word index keeps no text of its own, so it must be told what to forget.
    db.execute(
        f"INSERT INTO words (words, {_WORD_COLUMNS}) VALUES ('delete', {_WORD_VALUES})",
        (key, *words.words_of(mail)),
    )
