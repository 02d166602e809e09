"""A scratch SQLite file with a row for each distinct message."""

import os
import sqlite3
from contextlib import closing
from itertools import islice
from pathlib import Path

from msgspec import json

from index.records import Body, KnownMail
from ingest.archive.files import FileReader
from ingest.archive.folders import KEPT_FROM_INBOX
from ingest.archive.headers import ScannedHeaders, is_content_id, scan_headers
from ingest.archive.owner import OwnerDetector
from ingest.archive.scan import ScannedMessage
from ingest.archive.truncated import TruncatedMessage
from ingest.mime import read_body
from ingest.mime.headers import first_fields

_SCHEMA = """
    PRAGMA journal_mode = OFF;
    PRAGMA synchronous = OFF;
    PRAGMA cache_size = -16000;
    CREATE TABLE file (number INTEGER PRIMARY KEY, given, path, name, size);
    CREATE TABLE mail (
        row INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        received_ms, stamp, message_id, refs, topic, is_reply, sender, recipients,
        thread,             -- Set if Gmail or an earlier import has settled it.
        gmail_thread,
        content_id,         -- Equals id, unless Gmail gave one.
        file, position,     -- Null for mail that only the inbox has.
        size, is_open, flags, folders, gmail_labels,
        is_held,            -- The inbox has it.
        truncated           -- A TruncatedMessage that it may complete.
    );
    CREATE TABLE alias (id, message_id);  -- The Message-IDs of merged copies.
"""
_ADD = """
    INSERT OR IGNORE INTO mail (
        id, received_ms, stamp, message_id, refs, topic, is_reply, sender, recipients, thread,
        gmail_thread, content_id, file, position, size, is_open, flags, folders, gmail_labels
    ) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?10, ?10, ?, ?, ?, ?, ?, ?, ?, ?)
"""


class Catalogue:
    """Merges the copies of each message. It is on disk so that memory does not grow with mail."""

    def __init__(self, path: Path) -> None:
        self.db = sqlite3.connect(path, check_same_thread=False)
        self.db.executescript(_SCHEMA)
        self.owner_detector = OwnerDetector()
        self.unreadable = 0
        self._has_held = False

    def add(self, seen: ScannedMessage) -> None:
        headers = seen.headers
        whereabouts = (seen.content_id, seen.file, seen.position, seen.size, int(seen.is_open))
        row = (seen.received_ms, *_columns(headers), seen.gmail_thread, *whereabouts)
        row += (seen.flags, seen.folder, seen.gmail_labels)
        for candidate in (seen.id, seen.content_id):
            if self.db.execute(_ADD, (candidate, *row)).rowcount:
                self.owner_detector.add(seen.hint, headers)
                return
            stamp, was_open, size = self.db.execute(
                "SELECT stamp, is_open, size FROM mail WHERE id = ?", (candidate,)
            ).fetchone()
            if stamp != headers.stamp:
                continue  # Another message has this Gmail id, so try the content id.
            if was_open and size < seen.size:
                self.db.execute(
                    "UPDATE mail SET (content_id, file, position, size, is_open) = (?, ?, ?, ?, ?)"
                    " WHERE id = ?",
                    (*whereabouts, candidate),
                )
            self._merge(candidate, seen)
            return

    def _merge(self, mail_id: str, seen: ScannedMessage) -> None:
        """A message is read or starred if any copy is, and in the trash only if all are."""
        first_id, old_flags, folders, old_listed = self.db.execute(
            "SELECT message_id, flags, folders, gmail_labels FROM mail WHERE id = ?", (mail_id,)
        ).fetchone()
        message_id, flags = seen.headers.message_id, seen.flags
        if message_id and message_id != first_id:
            self.db.execute("INSERT INTO alias VALUES (?, ?)", (mail_id, message_id))
        keep = -1 if flags & KEPT_FROM_INBOX and old_flags & KEPT_FROM_INBOX else ~KEPT_FROM_INBOX
        self.db.execute(
            "UPDATE mail SET flags = ?, folders = ?, gmail_labels = ?,"
            " thread = coalesce(thread, ?4), gmail_thread = coalesce(thread, ?4) WHERE id = ?",
            (
                (flags | old_flags) & keep,
                _with_line(folders, seen.folder),
                _with_line(old_listed, seen.gmail_labels),
                seen.gmail_thread,
                mail_id,
            ),
        )

    def finish(self) -> None:
        """Drop the duplicates that `add` cannot see, because their ids differ.

        These are plain copies of mail that also came with a Gmail id, and truncated copies.
        """
        self.db.execute("CREATE INDEX by_stamp ON mail (stamp, message_id)")
        self.db.execute("""
            DELETE FROM mail WHERE id = content_id AND id IN (
                SELECT content_id FROM mail WHERE id != content_id
            )
        """)
        suspects = self.db.execute("""
            SELECT cut.row, whole.row FROM mail AS cut JOIN mail AS whole USING (stamp, message_id)
            WHERE cut.is_open AND cut.id = cut.content_id AND message_id != ''
                AND whole.file != cut.file AND whole.row != cut.row
        """).fetchall()
        cuts = [(cut,) for cut, whole in suspects if self._is_cut_from(cut, self._body(whole))]
        self.db.executemany("DELETE FROM mail WHERE row = ?", cuts)

    def _is_cut_from(self, row: int, whole: Body) -> bool:
        truncated = TruncatedMessage.of(self._body(row))
        return truncated is not None and truncated.is_completed_by(whole)

    def _body(self, row: int) -> Body:
        """Reads its file again from the start, so it is only for rare cases."""
        path, name, position = self.db.execute(
            "SELECT path, name, position FROM mail JOIN file ON file = number WHERE row = ?", (row,)
        ).fetchone()
        with closing(FileReader().read(path, os.fsdecode(name))) as found:
            return read_body(next((entry.raw for _, entry in islice(found, position, None)), b""))

    def forget_held(self) -> None:
        if self._has_held:
            self.db.execute("DELETE FROM mail WHERE file IS NULL")
            self.db.execute(
                "UPDATE mail SET thread = gmail_thread, is_held = NULL, truncated = NULL"
            )

    def hold(self, known: KnownMail) -> None:
        """Record a message that the inbox already has, so that it is not imported again.

        One that the archive lacks gets a row too, since new mail may belong to its thread.
        """
        self._has_held = True
        same = self.db.execute("SELECT row, size FROM mail WHERE id = ?", (known.id,)).fetchone()
        if same:
            self._settle(same[0], known, may_grow=same[1] > known.body.size)
            return
        headers = scan_headers(first_fields(known.body.headers))
        from_gmail = not is_content_id(known.id, headers)
        similar = self.db.execute(
            "SELECT row, id, content_id, is_open, size FROM mail WHERE stamp = ? AND message_id = ?"
            " AND is_held IS NULL AND file IS NOT NULL ORDER BY content_id != ? LIMIT 1",
            (headers.stamp, headers.message_id, known.id),
        ).fetchone()
        if similar:
            row, mail_id, content, is_open, size = similar
            is_copy = content == known.id or (from_gmail and mail_id == content)
            if is_copy or (is_open and headers.message_id and self._is_cut_from(row, known.body)):
                self._settle(row, known, may_grow=size > known.body.size)
                return
            if headers.message_id and not from_gmail:
                self._may_complete(row, known)
        self.db.execute(
            _ADD, (known.id, known.received_ms, *_columns(headers), known.thread_id, *[None] * 8)
        )

    def _settle(self, row: int, known: KnownMail, *, may_grow: bool) -> None:
        self.db.execute(
            "UPDATE mail SET is_held = 1, thread = ?, truncated = NULL WHERE row = ?",
            (known.thread_id, row),
        )
        if may_grow:
            self._may_complete(row, known)

    def _may_complete(self, row: int, known: KnownMail) -> None:
        if truncated := TruncatedMessage.of(known.body, known.id, known.thread_id):
            self.db.execute(
                "UPDATE mail SET truncated = ? WHERE row = ?", (json.encode(truncated), row)
            )


def _columns(headers: ScannedHeaders) -> tuple[str | bool | None, ...]:
    return (
        headers.stamp,
        headers.message_id,
        json.encode(headers.references).decode() if headers.references else None,
        headers.topic,
        headers.is_reply,
        headers.sender,
        "\n".join(headers.recipients),
    )


def _with_line(lines: str | None, line: str | None) -> str | None:
    if not lines:
        return lines if line is None else line
    return lines if not line or line in lines.split("\n") else f"{lines}\n{line}"
