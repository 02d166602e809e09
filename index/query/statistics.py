"""Figures about one inbox's mail."""

from index.clock import DAY
from index.labels import DRAFT, SCHEDULED, SPAM, TRASH, UNREAD, pack
from index.records import KIND_FLAGS, Flag, Kind, Nature, Trait, kind_of
from index.results import Correspondent, Sender, Volumes
from index.sort_key import KEYS_PER_SECOND, key_at, time_of
from index.store.reader import Reader

_FLOW_FLAGS = Flag.MINE | Flag.NEWSLETTER | Flag.AUTOMATED
_COUNTED = " AND ".join(f"NOT contains(labels, '{pack([id])}')" for id in (DRAFT, SCHEDULED, SPAM))
_UNREAD = f"count_if(contains(labels, '{pack([UNREAD])}'))"


class Statistics:
    """Counts and times, for Insights, the senders' list and /ops."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader

    def volumes(self, start: float, period: int = DAY) -> Volumes:
        """Mail since `start`, unsent mail and spam aside."""
        rows = self._reader.rows(
            f"SELECT key // ?, flags & {_FLOW_FLAGS}, count(*) FROM messages "
            f"WHERE key >= ? AND {_COUNTED} GROUP BY 1, 2",
            [period * KEYS_PER_SECOND, key_at(start)],
        )
        return {
            (number * period, "sent" if flags & Flag.MINE else kind_of(flags)): count
            for number, flags, count in rows
        }

    def senders(self, start: float, end: float) -> list[Sender]:
        """Everyone who wrote in this time, with the name and kind of their last message."""
        rows = self._reader.rows(
            f"""
            SELECT sender, arg_max(sender_name, key), arg_max(flags, key), count(*), {_UNREAD}
            FROM messages
            WHERE key >= ? AND key < ? AND flags & {Flag.MINE} = 0 AND sender != '' AND {_COUNTED}
            GROUP BY sender
            """,
            [key_at(start), key_at(end)],
        )
        return [Sender(row[0], row[1], kind_of(row[2]), row[3], row[4]) for row in rows]

    def correspondents(self, kind: Kind | None) -> list[Correspondent]:
        """The senders of all received mail outside spam and trash, or only of one kind."""
        rows = self._reader.cached_rows(
            f"""
            SELECT sender, count(*), {_UNREAD}, count_if(flags & {Flag.IN_INBOX} > 0), max(key),
                arg_max(flags, key), max(key) FILTER (traits & {Trait.CAN_UNSUBSCRIBE:d} > 0)
            FROM messages
            WHERE flags & ? = ? AND sender != ''
                AND NOT contains(labels, ?) AND NOT contains(labels, ?)
            GROUP BY sender
            """,
            [
                _FLOW_FLAGS if kind else Flag.MINE,
                KIND_FLAGS[kind or "person"],
                pack([SPAM]),
                pack([TRASH]),
            ],
        )
        return list(map(Correspondent._make, rows))

    def reply_times(self, start: float, end: float) -> list[float]:
        """For each of the owner's replies to a person in this time, the seconds that it took.

        A reply is a message of the owner's that directly follows a person's in its thread.
        """
        rows = self._reader.rows(
            f"""
            SELECT key, lag(key) OVER in_thread FROM messages
            WHERE nature != {Nature.MACHINE_REPLY:d} AND {_COUNTED} AND thread IN (
                SELECT thread FROM messages WHERE key >= $1 AND flags & {Flag.MINE} > 0
            )
            WINDOW in_thread AS (PARTITION BY thread ORDER BY key)
            QUALIFY key >= $1 AND key < $2 AND flags & {Flag.MINE} > 0
                AND lag(flags) OVER in_thread & {_FLOW_FLAGS} = 0
            """,
            [key_at(start), key_at(end)],
        )
        return [time_of(reply) - time_of(question) for reply, question in rows]

    def owed_since(self) -> list[float]:
        """When each message of the `reply` filter came."""
        rows = self._reader.rows("SELECT key FROM messages WHERE flags & ? > 0", [Flag.OWED])
        return [time_of(key) for (key,) in rows]
