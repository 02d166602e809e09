"""How much of a mailbox the index holds, for every list to say whether it is complete."""

from typing import NamedTuple

from index.mail_index import MailIndex
from index.records import Tier
from ingest.gmail.sync.state import SyncState, state_of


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
    def ask() -> Progress:
        # In this order: a commit between the two may make it seem less complete, but never more.
        state, tallies = state_of(index), index.backlog.counts()
        lacking = [Tier.NOTHING, *(Tier(one.tier) for one in tallies)]
        # Until every id is listed, any thread may have a message that we don't know of.
        lacking += (min(one.tier or Tier.CONTEXT, Tier.CONTEXT) for one in state.listings)
        if state.cursor is None or state.settling:
            lacking.append(Tier.NEW)
        wanted = [one for one in tallies if one.tier < Tier.BEYOND]
        return Progress(
            min(lacking),
            {one.tier: one.messages for one in tallies},
            sum(one.stuck for one in wanted),
            min((one.next_due for one in wanted), default=None),
            state,
        )

    return index.cached("progress", ask)
