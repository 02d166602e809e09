"""What has passed between the owner and each correspondent."""

from collections.abc import Collection
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import astuple

from index.records import Kind
from index.store.tables import Cursor, append, update

ANSWER_RATES = (0.04, 0.15, 0.3, 0.5)
"""The bounds between senders who are ignored, unknown, and sometimes, often or mostly answered."""
IGNORED, UNKNOWN, SOMETIMES, OFTEN, MOSTLY = range(5)

_COLUMNS = ("address", "received", "answered", "written", "newsletters", "automated")


class Standing(NamedTuple):
    """A tally in coarse steps. A sender's mail is classified again only when this changes."""

    written_to: bool = False
    written_often: bool = False
    frequent: bool = False
    answered: int = UNKNOWN
    usual_kind: Kind = "person"


class Tally(Struct):
    """A sum over threads, so it comes out the same in whatever order mail arrives."""

    received: int = 0
    answered: int = 0
    written: int = 0
    newsletters: int = 0
    automated: int = 0

    def standing(self) -> Standing:
        # Everyone starts as if one message in ten were answered, on the evidence of three.
        rate = (self.answered + 0.3) / (self.received + 3)
        usual: Kind = "person"
        if self.received >= 3 and self.newsletters + self.automated > 0.6 * self.received:
            usual = "newsletter" if self.newsletters >= self.automated else "automated"
        return Standing(
            written_to=self.written > 0,
            written_often=self.written >= 5,
            frequent=self.received >= 4,
            answered=sum(rate >= bound for bound in ANSWER_RATES),
            usual_kind=usual,
        )


def load(db: Cursor, addresses: Collection[str]) -> dict[str, Tally]:
    if not addresses:
        return {}
    rows = db.execute("SELECT * FROM senders WHERE address IN ?", [list(addresses)]).fetchall()
    return {row[0]: Tally(*row[1:]) for row in rows}


def save_changes(db: Cursor, before: dict[str, Tally], after: dict[str, Tally]) -> None:
    changed = {name: tally for name, tally in after.items() if tally != before.get(name, Tally())}
    if emptied := [name for name, tally in changed.items() if tally == Tally()]:
        db.execute("DELETE FROM senders WHERE address IN ?", [emptied])
    rows = [(name, *astuple(tally)) for name, tally in changed.items() if tally != Tally()]
    append(db, "senders", [row for row in rows if row[0] not in before])
    update(db, "senders", _COLUMNS, [row for row in rows if row[0] in before])
