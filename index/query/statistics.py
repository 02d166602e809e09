"""Figures about one inbox's mail."""

from collections.abc import Hashable
from typing import Literal, NamedTuple, get_args

from index.clock import DAY
from index.labels import DRAFT, SCHEDULED, SPAM, UNREAD, pack
from index.mail_index import SYNC, MailIndex
from index.records import Kind, Nature
from index.sort_key import KEYS_PER_SECOND, key_at, time_of
from index.store.messages import Flag, kind_of

Flow = Literal["person", "newsletter", "automated", "sent"]
FLOWS: tuple[Flow, ...] = get_args(Flow)

Volumes = dict[tuple[int, Flow], int]
"""Messages by the Unix time at which their period began, and by kind."""

_FLOW_MARKS = Flag.MINE | Flag.NEWSLETTER | Flag.AUTOMATED
_UNCOUNTED = {"draft": pack([DRAFT]), "scheduled": pack([SCHEDULED]), "spam": pack([SPAM])}
_COUNTED = " AND ".join(f"NOT contains(labels, ${name})" for name in _UNCOUNTED)


def edition(index: MailIndex) -> Hashable:
    """Changes when mail comes or goes, or the sync moves. Once known, it opens no file."""
    return index.recall("serial"), index.recall(SYNC), index.recall("viewpoint")


def volumes(index: MailIndex, start: float, period: int = DAY) -> Volumes:
    """Mail since `start`, unsent mail and spam aside."""
    with index.reading() as files:
        rows = files.tables.query(
            "SELECT key // $period, marks & $flow, count(*) FROM messages "
            f"WHERE key >= $start AND {_COUNTED} GROUP BY 1, 2",
            {"period": period * KEYS_PER_SECOND, "flow": _FLOW_MARKS, "start": key_at(start)}
            | _UNCOUNTED,
        )
    return {
        (number * period, "sent" if marks & Flag.MINE else kind_of(marks)): count
        for number, marks, count in rows
    }


class Sender(NamedTuple):
    address: str
    name: str
    kind: Kind
    messages: int
    unread: int


def senders(index: MailIndex, start: float, end: float) -> list[Sender]:
    """Everyone who wrote in this time, with the name and kind of their last message."""
    with index.reading() as files:
        rows = files.tables.query(
            f"""
            SELECT sender, arg_max(sender_name, key), arg_max(marks, key), count(*),
                count_if(contains(labels, $unread))
            FROM messages
            WHERE key >= $start AND key < $end AND marks & $mine = 0 AND sender != ''
                AND {_COUNTED}
            GROUP BY sender
            """,
            _between(start, end) | {"mine": Flag.MINE, "unread": pack([UNREAD])},
        )
    return [Sender(row[0], row[1], kind_of(row[2]), row[3], row[4]) for row in rows]


def reply_times(index: MailIndex, start: float, end: float) -> list[float]:
    """For each of the owner's replies to a person in this time, the seconds that it took.

    A reply is a message of the owner's that directly follows a person's in its thread.
    """
    with index.reading() as files:
        rows = files.tables.query(
            f"""
            SELECT key, lag(key) OVER in_thread FROM messages
            WHERE nature != $machine AND {_COUNTED} AND thread IN (
                SELECT thread FROM messages WHERE key >= $start AND marks & $mine > 0
            )
            WINDOW in_thread AS (PARTITION BY thread ORDER BY key)
            QUALIFY key >= $start AND key < $end AND marks & $mine > 0
                AND lag(marks) OVER in_thread & $flow = 0
            """,
            _between(start, end)
            | {"mine": Flag.MINE, "flow": _FLOW_MARKS, "machine": int(Nature.MACHINE_REPLY)},
        )
    return [time_of(reply) - time_of(question) for reply, question in rows]


def owed_since(index: MailIndex) -> list[float]:
    """When each message of the `reply` filter came."""
    with index.reading() as files:
        rows = files.tables.query("SELECT key FROM inbox_rows WHERE marks & ? > 0", [Flag.OWED])
    return [time_of(key) for (key,) in rows]


def _between(start: float, end: float) -> dict[str, object]:
    return {"start": key_at(start), "end": key_at(end), **_UNCOUNTED}
