"""Whether an inbox's two files are sound and agree, and mending them."""

import sqlite3
from collections import Counter

import duckdb

from index.errors import Unreadable
from index.mail_index import MailIndex
from index.results import Fault as Fault
from index.store import messages
from index.store.files import Files
from index.store.messages import LISTED, VERDICT_COLUMNS

_LISTED = f"SELECT key, thread, {VERDICT_COLUMNS} FROM messages WHERE marks & {LISTED} > 0"
_ASTRAY = f"""
SELECT count(*) FROM (
    ({_LISTED} EXCEPT ALL FROM inbox_rows) UNION ALL (FROM inbox_rows EXCEPT ALL {_LISTED})
)
"""


def check(index: MailIndex) -> Fault | None:
    """Raises what is no fault of the files' content, such as a full disk."""
    try:
        with index.folder.opened() as files:
            if files.bodies.query("PRAGMA quick_check(1)") != [("ok",)]:
                return Fault.MESSAGES
            # An empty change keeps writers out, who would be caught between the two files.
            with index.changing():
                astray = any(_unmatched(files)) or files.tables.query(_ASTRAY) != [(0,)]
    except (Unreadable, sqlite3.Error, duckdb.Error) as error:
        cause = error.__cause__ if isinstance(error, Unreadable) else error
        # SQLite's subclasses are for locks, permissions and the disk.
        if type(cause) is sqlite3.DatabaseError:
            return Fault.MESSAGES
        if isinstance(cause, duckdb.Error) and not isinstance(cause, duckdb.OutOfMemoryException):
            return Fault.TABLES
        raise
    return Fault.ROWS if astray else None


def repair(index: MailIndex, fault: Fault) -> None:
    """For `Fault.MESSAGES` this deletes all of the inbox's mail, to be fetched again."""
    if fault is Fault.ROWS:
        _match_rows(index)
        return
    folder = index.folder
    folder.close_if_idle(0)
    for name in ("index.duckdb", "mail.sqlite")[: 2 if fault is Fault.MESSAGES else 1]:
        for file in folder.path.glob(f"{name}*"):
            file.unlink()
    folder.reopen_soon()  # In case a reader kept the old files open.
    with folder.opened():
        pass


def _unmatched(files: Files) -> tuple[list[int], list[int]]:
    """The keys whose rows must go, and those that need one."""
    held = files.bodies.keys()
    rows = Counter(key for (key,) in files.tables.stream("SELECT key FROM messages"))
    wrong = [key for key, count in rows.items() if count > 1 or key not in held]
    return wrong, sorted(key for key in held if rows[key] != 1)


def _match_rows(index: MailIndex) -> None:
    with index.folder.opened() as files, index.changing() as change:
        wrong, missing = _unmatched(files)
        if wrong:
            change.db.execute("DELETE FROM messages WHERE key IN ?", [wrong])
        for start in range(0, len(missing), 500):
            stored = files.bodies.stored(missing[start : start + 500])
            messages.insert(change.db, map(messages.new_message, stored))
        change.meta["viewpoint"] = ""  # So that all is judged anew.
    index.judge()
