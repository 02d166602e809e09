"""How far an inbox's sync has come. It commits with the rows that it describes."""

import msgspec
from msgspec import Struct

from index.mail_index import SYNC, MailIndex
from index.store.backlog import Tier
from index.store.transaction import Transaction
from ingest.provider import DraftRef

DRAFTS = "drafts"


class Listing(Struct, frozen=True, omit_defaults=True):
    """One run through `messages.list`."""

    labels: tuple[str, ...] = ()
    query: str | None = None
    tier: Tier | None = None
    """Where the ids that we lack go in the backlog."""


class SyncState(Struct, frozen=True, omit_defaults=True):
    cursor: int | None = None
    synced_at: float | None = None
    listings: tuple[Listing, ...] = ()
    """Those still to do. The first is at `page_token`."""
    page_token: str | None = None
    position: int = 0
    settling: bool = False
    """The labels of held mail are to be set from the listings. History waits until then."""
    backfill_days: int = 0
    window_start: float = 0
    drafts_stale: bool = False


def state_of(index: MailIndex) -> SyncState:
    return _decode_state(index.recall(SYNC) or "{}")


def keep(change: Transaction, state: SyncState, **values: object) -> SyncState:
    state = msgspec.structs.replace(state, **values)
    change.meta[SYNC] = msgspec.json.encode(state).decode()
    return state


def drafts_of(index: MailIndex) -> list[DraftRef]:
    return msgspec.json.decode(index.recall(DRAFTS) or "[]", type=list[DraftRef])


def keep_drafts(change: Transaction, drafts: list[DraftRef]) -> None:
    change.meta[DRAFTS] = msgspec.json.encode(drafts).decode()


_decode_state = msgspec.json.Decoder(SyncState).decode
