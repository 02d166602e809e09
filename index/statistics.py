"""Figures about one inbox's mail."""

from collections.abc import Hashable
from typing import Literal, get_args

from index.clock import DAY
from index.keys import KEYS_PER_SECOND, key_at
from index.labels import DRAFT, SPAM, pack
from index.mail_index import SYNC, MailIndex
from index.messages import Mark, kind_of

Flow = Literal["person", "newsletter", "automated", "sent"]
FLOWS: tuple[Flow, ...] = get_args(Flow)

Volumes = dict[tuple[int, Flow], int]
"""Messages by the Unix time at which their period began, and by kind."""

_FLOW_MARKS = Mark.MINE | Mark.NEWSLETTER | Mark.AUTOMATED
_COUNTED = "NOT contains(labels, $draft) AND NOT contains(labels, $spam)"
_UNCOUNTED = {"draft": pack([DRAFT]), "spam": pack([SPAM])}


def edition(index: MailIndex) -> Hashable:
    """Changes when mail comes or goes, or the sync moves. Once known, it opens no file."""
    return index.recall("serial"), index.recall(SYNC), index.recall("viewpoint")


def volumes(index: MailIndex, start: float, period: int = DAY) -> Volumes:
    """Mail since `start`, drafts and spam aside."""
    with index.reading() as files:
        rows = files.tables.query(
            "SELECT key // $period, marks & $flow, count(*) FROM messages "
            f"WHERE key >= $start AND {_COUNTED} GROUP BY 1, 2",
            {"period": period * KEYS_PER_SECOND, "flow": _FLOW_MARKS, "start": key_at(start)}
            | _UNCOUNTED,
        )
    return {
        (number * period, "sent" if marks & Mark.MINE else kind_of(marks)): count
        for number, marks, count in rows
    }
