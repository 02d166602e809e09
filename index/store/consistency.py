"""Whether an inbox's two files agree, and making DuckDB follow SQLite where they do not."""

from collections import Counter

from index.store import messages
from index.store.files import Files


def unmatched(files: Files) -> tuple[list[int], list[int]]:
    """The keys whose rows must leave DuckDB, and those that need a row there."""
    held = files.bodies.keys_and_ids()
    rows = Counter(files.tables.stream("SELECT key, id FROM messages"))
    wrong = {key for (key, id), count in rows.items() if count > 1 or (key, id) not in held}
    return sorted(wrong), sorted(key for key, id in held if key in wrong or not rows[key, id])


def match_rows(files: Files) -> None:
    """The rows that this adds are not classified yet."""
    wrong, missing = unmatched(files)
    if wrong:
        files.tables.query("DELETE FROM messages WHERE key IN ?", [wrong])
    for start in range(0, len(missing), 500):
        stored = files.bodies.stored(missing[start : start + 500])
        with files.tables.transaction() as db:
            messages.insert(db, map(messages.new_message, stored))
