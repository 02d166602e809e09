"""How far an inbox's sync has come. It commits with the rows that it describes."""

import msgspec
from msgspec import Struct

from index.mail_index import MailIndex
from index.records import Tier
from index.transaction import Transaction
from index.writer import DRAFTS, SYNC
from ingest.provider import DraftRef


class Listing(Struct, frozen=True, omit_defaults=True):
    """One run through `messages.list`."""

    labels: tuple[str, ...] = ()
    query: str | None = None
    tier: Tier | None = None
    """The backlog tier for listed messages that the index lacks."""


class SyncState(Struct, frozen=True, omit_defaults=True):
    """Field names are part of the stored format."""

    cursor: int | None = None
    """The history id to resume from. None if a full sync must begin."""
    synced_at: float | None = None
    listings: tuple[Listing, ...] = ()
    """What the full sync has yet to list. The first has reached `page_token`."""
    page_token: str | None = None
    position: int = 0
    """How many ids have been listed, which gives the next its place in the backlog."""
    settling: bool = False
    """The labels of held mail are to be set from the listings. History waits until then."""
    backfill_days: int = 0
    window_start: float = 0
    drafts_stale: bool = False


def state_of(index: MailIndex) -> SyncState:
    return _decode_state(index.meta(SYNC) or "{}")


def save_state(change: Transaction, state: SyncState, **values: object) -> SyncState:
    state = msgspec.structs.replace(state, **values)
    change.meta[SYNC] = msgspec.json.encode(state).decode()
    return state


def drafts_of(index: MailIndex) -> list[DraftRef]:
    return msgspec.json.decode(index.meta(DRAFTS) or "[]", type=list[DraftRef])


def save_drafts(change: Transaction, drafts: list[DraftRef]) -> None:
    change.meta[DRAFTS] = msgspec.json.encode(drafts).decode()


_decode_state = msgspec.json.Decoder(SyncState).decode
