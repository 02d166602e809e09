"""Reading and writing rows of the `messages` table."""

from collections.abc import Collection, Iterable, Sequence
from typing import Any

from msgspec.structs import astuple

from index.labels import pack
from index.records import Origin
from index.rows import Message, Verdict
from index.sort_key import thread_key
from index.store.bodies import Stored
from index.store.tables import Cursor, among_sql, append, update

VERDICT_COLUMNS = ", ".join(Verdict._fields)
_FACTS = len(Message.__struct_fields__) - 1
_CHANGING = ("key", "nature", "traits", "origin", "history_id", "mirror", *Verdict._fields)


def new_message(stored: Stored) -> Message:
    key, mail, imported = stored
    envelope, labels = mail.parsed.envelope, pack(mail.labels)
    return Message(
        key,
        thread_key(mail.thread_id),
        mail.id,
        envelope.sender.address,
        envelope.sender.name,
        [to.address for to in envelope.to if to.address],
        [cc.address for cc in envelope.cc if cc.address],
        int(envelope.nature),
        int(envelope.traits),
        mail.parsed.body.size,
        int(Origin.IMPORT if imported else Origin.GMAIL),
        mail.history_id,
        labels,
        Verdict(labels),
    )


def from_row(row: Sequence[Any]) -> Message:
    return Message(*row[:_FACTS], Verdict(*row[_FACTS:]))  # type: ignore[call-arg]


def load_threads(db: Cursor, threads: Collection[int], since: int = 0) -> dict[int, list[Message]]:
    """Each thread's messages, oldest first. `since`, their oldest key, shortens the scan."""
    loaded: dict[int, list[Message]] = {thread: [] for thread in threads}
    if threads:
        sql = f"SELECT * FROM messages WHERE key >= {since} AND {among_sql('thread', threads)}"
        for row in sorted(db.execute(sql).fetchall()):
            loaded[row[1]].append(from_row(row))
    return loaded


def insert(db: Cursor, messages: Iterable[Message]) -> None:
    rows = [(*astuple(message)[:_FACTS], *message.verdict) for message in messages]
    append(db, "messages", rows)


def rewrite(db: Cursor, messages: Iterable[Message]) -> None:
    rows = [
        (m.key, m.nature, m.traits, m.origin, m.history_id, m.mirror, *m.verdict) for m in messages
    ]
    update(db, "messages", _CHANGING, rows)


def _fixed(message: Message) -> tuple[object, ...]:
    """What `rewrite` does not change."""
    return (
        message.id,
        message.sender,
        message.sender_name,
        message.to_addresses,
        message.cc_addresses,
    )


def save_changes(db: Cursor, before: dict[int, Message], after: dict[int, Message]) -> list[int]:
    """Write the difference between two sets of messages, each by key. Returns the keys in it."""
    # A key that one message frees can be taken by its like, as when a draft is saved again.
    kept = {
        key
        for key, message in after.items()
        if key in before and _fixed(before[key]) == _fixed(message)
    }
    removed = [key for key in before if key not in kept]
    added = [message for key, message in after.items() if key not in kept]
    changed = [message for key, message in after.items() if key in kept and before[key] != message]
    if removed:
        db.execute("DELETE FROM messages WHERE key IN ?", [removed])
    insert(db, added)
    rewrite(db, changed)
    return removed + [message.key for message in (*added, *changed)]
