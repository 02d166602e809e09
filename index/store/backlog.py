"""The backlog: messages that the provider has and that are not fetched yet, in fetch order."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from index.labels import INBOX, pack
from index.records import STUCK_AFTER, Tier
from index.results import TierCount
from index.sort_key import thread_key
from index.store.tables import Cursor, append, update

_CONTEXT: dict[str, Any] = {
    "context": int(Tier.CONTEXT),
    "later": [int(Tier.WINDOW), int(Tier.BEYOND)],
}


def tier_counts(db: Cursor) -> list[TierCount]:
    rows = db.execute(
        "SELECT tier, count(*), count(*) FILTER (failures >= ?), min(due) FROM backlog GROUP BY 1",
        [STUCK_AFTER],
    )
    return list(map(TierCount._make, rows.fetchall()))


class Backlog:
    """Changes to the backlog, inside one transaction."""

    def __init__(self, db: Cursor, is_empty: bool) -> None:
        self.is_changed = False
        self._db = db
        self._was_empty = is_empty

    def _change(self, sql: str, parameters: Sequence[Any] | dict[str, Any] = ()) -> None:
        if self.is_changed or not self._was_empty:
            [(count,)] = self._db.execute(sql, parameters).fetchall()
            self.is_changed |= count > 0

    def add(self, refs: Iterable[tuple[str, str]], tier: Tier, position: int) -> None:
        """Add (id, thread id) pairs, or move them up to `tier`. Low positions are fetched first."""
        threads = dict(refs)
        if not threads:
            return
        self.is_changed = True
        known = self._db.execute("SELECT id, tier FROM backlog WHERE id IN ?", [list(threads)])
        tiers: dict[str, int] = dict(known.fetchall())
        rows = [
            (id, thread_key(thread_id), int(tier), place, 0, 0.0)
            for place, (id, thread_id) in enumerate(threads.items(), position)
        ]
        append(self._db, "backlog", [row for row in rows if row[0] not in tiers])
        moved = [
            (row[0], *row[2:4]) for row in rows if tier < tiers.get(row[0], tier) < Tier.NOTHING
        ]
        update(self._db, "backlog", ("id", "tier", "position"), moved)

    def mark_unread(self, refs: Mapping[str, str]) -> None:
        """These were marked unread, which hurries them unless they were found outside the inbox."""
        if refs:
            rows = self._db.execute(
                "SELECT id FROM backlog WHERE id IN ? AND tier > ?", [list(refs), int(Tier.INBOX)]
            )
            elsewhere = {id for (id,) in rows.fetchall()}
            self.add((ref for ref in refs.items() if ref[0] not in elsewhere), Tier.UNREAD, 0)

    def remove(self, ids: Collection[str]) -> None:
        if ids:
            self._change("DELETE FROM backlog WHERE id IN ?", [list(ids)])

    def remove_unless_new(self, ids: Collection[str]) -> None:
        if ids:
            self._change(
                "DELETE FROM backlog WHERE id IN ? AND tier != ?", [list(ids), int(Tier.NEW)]
            )

    def clear(self) -> None:
        self._change("DELETE FROM backlog")

    def clear_mail(self) -> None:
        self._change("DELETE FROM backlog WHERE tier != ?", [int(Tier.NOT_MAIL)])

    def mark_chats(self, chats: Mapping[str, str]) -> None:
        self.remove(chats)
        self.add(chats.items(), Tier.NOT_MAIL, 0)

    def postpone(self, message_id: str, due: float) -> None:
        self._change(
            "UPDATE backlog SET due = ?, failures = failures + 1 WHERE id = ?", [due, message_id]
        )

    def prioritize_threads(self, threads: Collection[int]) -> None:
        if threads:
            self._change(
                "UPDATE backlog SET tier = $context WHERE tier IN $later AND thread IN $threads",
                _CONTEXT | {"threads": list(threads)},
            )

    def prioritize_inbox_threads(self) -> None:
        self._change(
            """
            UPDATE backlog SET tier = $context WHERE tier IN $later AND thread IN (
                SELECT thread FROM backlog WHERE tier < $context
                UNION SELECT thread FROM messages WHERE contains(mirror, $inbox)
            )
            """,
            _CONTEXT | {"inbox": pack([INBOX])},
        )
