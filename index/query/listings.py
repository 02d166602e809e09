"""Every message of some threads, or of one sender, with pending changes applied."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from index.labels import Labels, unpack
from index.mail_index import MailIndex
from index.store.messages import Flag


class Member(NamedTuple):
    key: int
    id: str
    labels: Labels
    marks: int


def members(index: MailIndex, threads: Sequence[int]) -> defaultdict[int, list[Member]]:
    """Each thread's messages, oldest first."""
    sql = "SELECT thread, key, id, labels, marks FROM messages WHERE thread IN ? ORDER BY key"
    found = defaultdict(list)
    for thread, key, id, labels, marks in index.remembered(
        (sql, *threads), lambda files: files.tables.query(sql, [threads])
    ):
        found[thread].append(Member(key, id, unpack(labels), marks))
    return found


def newsletters_in_inbox(index: MailIndex, sender: str) -> list[str]:
    """The ids of those from exactly this address, oldest first."""
    sql = "SELECT id FROM messages WHERE sender = ? AND marks & ? = ? ORDER BY key"
    marks = Flag.IN_INBOX | Flag.NEWSLETTER
    with index.reading() as files:
        return [id for (id,) in files.tables.query(sql, [sender, marks, marks])]
