"""How much of a mailbox the index holds, for every list to say whether it is complete."""

from typing import NamedTuple

from index.backlog import STUCK_AFTER, Tier
from index.files import Files
from index.mail_index import MailIndex
from ingest.sync.state import SyncState, state_of


class Progress(NamedTuple):
    lacking: Tier
    """All mail of the tiers before this one is held."""
    waiting: dict[int, int]
    """The size of the backlog, by tier."""
    stuck: int
    next_due: float | None
    """When the backlog next has something to fetch."""
    state: SyncState

    @property
    def is_listing(self) -> bool:
        return self.state.cursor is None or bool(self.state.listings) or self.state.settling

    def left(self, through: Tier = Tier.WINDOW) -> int:
        return sum(count for tier, count in self.waiting.items() if tier <= through)


def progress_of(index: MailIndex) -> Progress:
    def ask(files: Files) -> Progress:
        state = state_of(index)
        rows = files.tables.query(
            "SELECT tier, count(*), count(*) FILTER (failures >= ?), min(due) FROM backlog "
            "GROUP BY tier",
            [STUCK_AFTER],
        )
        lacking = [Tier.NOTHING, *(Tier(row[0]) for row in rows)]
        # Until every id is listed, any thread may have a message that we don't know of.
        lacking += (min(one.tier or Tier.CONTEXT, Tier.CONTEXT) for one in state.listings)
        if state.cursor is None or state.settling:
            lacking.append(Tier.NEW)
        wanted = [row for row in rows if row[0] < Tier.BEYOND]
        return Progress(
            min(lacking),
            {tier: count for tier, count, _, _ in rows},
            sum(row[2] for row in wanted),
            min((row[3] for row in wanted), default=None),
            state,
        )

    return index.remembered("progress", ask)
