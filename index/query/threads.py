"""Where threads stand, for the curation ledger."""

from collections.abc import Iterable
from typing import NamedTuple

from index.labels import DRAFT, SCHEDULED, pack
from index.mail_index import MailIndex
from index.store.messages import Flag


class Latest(NamedTuple):
    key: int
    """Of the thread's last message, unsent mail aside."""
    history_id: int


def triageable(index: MailIndex) -> dict[int, int]:
    """Each thread in the ranking, with the key of its last message."""
    with index.reading() as files:
        sql = "SELECT thread, shown FROM inbox_rows WHERE marks & ? > 0"
        return dict(files.tables.query(sql, [Flag.RANKED]))


def latest(index: MailIndex, threads: Iterable[int]) -> dict[int, Latest]:
    rows = index.query(
        "SELECT thread, max(key), max(history_id) FROM messages "
        "WHERE thread IN ? AND NOT contains(mirror, ?) AND NOT contains(mirror, ?) GROUP BY thread",
        [list(threads), pack([DRAFT]), pack([SCHEDULED])],
    )
    return {thread: Latest(key, history_id) for thread, key, history_id in rows}


def changed_since(index: MailIndex, history_id: int) -> set[int]:
    sql = "SELECT DISTINCT thread FROM messages WHERE history_id > ?"
    return {thread for (thread,) in index.query(sql, [history_id])}
