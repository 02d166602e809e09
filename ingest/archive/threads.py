"""Threads the catalogue's mail: by References, else by subject and people."""

from array import array
from collections import deque
from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter
from sqlite3 import Connection
from typing import NamedTuple

from index.clock import DAY

REPLY_WINDOW_MS = 30 * DAY * 1000
GUESS_WINDOW_MS = 2 * DAY * 1000
"""For an answer that has no "Re:", or no subject."""
_CANDIDATES = 100


class _Message(NamedTuple):
    row: int
    ms: int
    is_reply: bool
    sender: str
    recipients: list[str]


class Threads:
    """A union-find over catalogue rows, at nine bytes a message.

    A thread's root is a message whose thread id is settled (by Gmail or an earlier import), or
    else its oldest message. Two settled threads are never joined.
    """

    def __init__(self, db: Connection, owner: Sequence[str]) -> None:
        self._db = db
        self._owner = {*owner, ""}
        [size] = db.execute("SELECT coalesce(max(row), 0) + 1 FROM mail").fetchone()
        self._root = array("I", range(size))
        if not db.execute("SELECT 1 FROM mail WHERE thread IS NULL").fetchone():
            return
        self._rank = array("I", bytes(4 * size))
        self._has_parent = bytearray(size)
        ordered = db.execute("SELECT row, thread IS NULL FROM mail ORDER BY 2, received_ms, id")
        self._settled = 0
        for rank, (row, unsettled) in enumerate(ordered):
            self._rank[row] = rank
            self._settled += not unsettled
        self._join_by_references()
        self._join_by_subject()

    def root(self, row: int) -> int:
        root = self._root
        while root[row] != row:
            root[row] = root[root[row]]
            row = root[row]
        return row

    def _join(self, one: int, other: int) -> None:
        one, other = self.root(one), self.root(other)
        if self._rank[one] > self._rank[other]:
            one, other = other, one
        if self._rank[other] >= self._settled:
            self._root[other] = one

    def _join_by_references(self) -> None:
        mentions = self._db.execute("""
            SELECT message_id, 0, received_ms, row, topic FROM mail WHERE message_id != ''
            UNION ALL SELECT alias.message_id, 0, received_ms, row, topic
                FROM alias JOIN mail USING (id)
            UNION ALL SELECT value, 1, received_ms, row, topic
                FROM mail, json_each(refs) WHERE refs IS NOT NULL
            ORDER BY 1, 2, 3
        """)
        for _, group in groupby(mentions, itemgetter(0)):
            # Some programs give every message the same id, so the topic tells them apart.
            holders: dict[str, int] = {}
            first = 0
            for _, refers, _, row, topic in group:
                first = first or row
                if refers:
                    parent = holders.get(topic, first)
                    self._has_parent[row] |= bool(holders) and parent != row
                    self._join(row, parent)
                else:
                    holders.setdefault(topic, row)

    def _join_by_subject(self) -> None:
        rows = self._db.execute("""
            SELECT topic, row, received_ms, is_reply, sender, recipients FROM mail
            ORDER BY topic, received_ms, is_reply, id
        """)
        for topic, group in groupby(rows, itemgetter(0)):
            earlier: deque[_Message] = deque(maxlen=_CANDIDATES)
            for _, row, ms, is_reply, sender, recipients in group:
                message = _Message(row, ms, is_reply, sender, recipients.split("\n"))
                if earlier and not self._has_parent[row] and (topic or is_reply):
                    parent = self._parent(message, earlier, sure=bool(topic and is_reply))
                    if parent:
                        self._join(row, parent.row)
                earlier.appendleft(message)

    def _parent(self, new: _Message, earlier: deque[_Message], sure: bool) -> _Message | None:
        """The latest message that `new` answers or, failing that, shares someone with."""
        since = new.ms - (REPLY_WINDOW_MS if sure else GUESS_WINDOW_MS)
        others = {new.sender, *new.recipients} - self._owner
        related = None
        for old in earlier:
            if old.ms < since:
                break
            # Without "Re:", only the first message of a thread can be the parent. Otherwise
            # recurring mail with one subject would become a single thread.
            if not new.is_reply and (old.is_reply or self.root(old.row) != old.row):
                if new.sender in old.recipients:
                    break
                continue
            answers = new.sender in old.recipients and old.sender in new.recipients
            if answers and new.sender != old.sender:
                return old
            if sure and not related and not others.isdisjoint((old.sender, *old.recipients)):
                related = old
        return related
