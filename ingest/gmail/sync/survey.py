"""Learning what Gmail holds from id listings, which cost a 6,000th of fetching the same mail.

A survey opens the first sync, and follows expired history. If the index holds mail already, it
also lists each label, and then settles labels and deletions without fetching anything again.
"""

from itertools import islice

from index.clock import DAY
from index.labels import DRAFT, INBOX, SCHEDULED, SYSTEM, UNREAD, Labels, pack, unpack
from index.mail_index import MailIndex
from index.query import lists
from index.store.backlog import Tier
from index.store.messages import Origin
from index.store.tables import append
from ingest.gmail.client import Gmail
from ingest.gmail.records import Listing as Page
from ingest.gmail.sync.history import KNOWN_LOST, forget
from ingest.gmail.sync.label_list import labels_in_use
from ingest.gmail.sync.scheduled import as_scheduled
from ingest.gmail.sync.state import Listing, SyncState, drafts_of, keep, state_of
from ingest.provider import Gone, Rejected

_EVERYTHING = ""
"""In the `listed` table, the label of a message that exists at all."""


def begin(index: MailIndex, gmail: Gmail, backfill_days: int, now: float) -> None:
    # The cursor comes first: whatever changes during the listings is then in the history.
    cursor = gmail.profile(urgent=True).history_id
    index.save_labels(gmail=tuple(gmail.labels(urgent=True)))
    old = state_of(index)
    if old.synced_at is None:
        old = SyncState(backfill_days=backfill_days, window_start=_window_start(backfill_days, now))
    start = old.window_start
    listings = [
        Listing((INBOX, UNREAD), tier=Tier.UNREAD),
        Listing((INBOX,), tier=Tier.INBOX),
        Listing((DRAFT,), tier=Tier.CONTEXT),
        *([_window(start)] if start else []),
        Listing(tier=Tier.BEYOND if start else Tier.WINDOW),
    ]
    settling = lists.size(index) > 0
    if settling:
        labels = {label.id for label in index.labels.gmail} | labels_in_use(index) | SYSTEM
        listings += [Listing((label,)) for label in sorted(labels - {INBOX, DRAFT})]
    with index.changing() as change:
        change.backlog.clear_mail()
        change.db.execute("DELETE FROM listed")
        keep(
            change,
            SyncState(cursor, old.synced_at or now, tuple(listings)),
            settling=settling,
            backfill_days=old.backfill_days,
            window_start=start,
            drafts_stale=settling or bool(drafts_of(index)),
        )


def ask_for_another(index: MailIndex) -> None:
    with index.changing() as change:
        keep(change, state_of(index), cursor=None)


def widen(index: MailIndex, backfill_days: int, now: float) -> None:
    """Follow a changed setting. Mail that was fetched under a wider one stays."""
    state, start = state_of(index), _window_start(backfill_days, now)
    with index.changing() as change:
        state = keep(change, state, backfill_days=backfill_days)
        if start < state.window_start:
            keep(change, state, window_start=start, listings=(*state.listings, _window(start)))


def list_page(index: MailIndex, gmail: Gmail) -> None:
    state = state_of(index)
    listing = state.listings[0]
    try:
        page = gmail.list_messages(listing.labels, listing.query, state.page_token)
    except (Gone, Rejected) as error:
        if isinstance(error, Rejected) and error.status != 400:
            raise
        if state.page_token:
            # The token outlived its use, as over a restart. Listing again is harmless.
            with index.changing() as change:
                keep(change, state, page_token=None)
            return
        if listing.tier is not None:
            raise
        page = Page([], None)  # The label was deleted.

    held = index.cards(id for id, _ in page.messages)
    with index.changing() as change:
        if listing.tier is not None:
            lacking = (ref for ref in page.messages if ref[0] not in held)
            change.backlog.note(lacking, listing.tier, state.position)
        if state.settling and not listing.query and len(listing.labels) <= 1:
            label = listing.labels[0] if listing.labels else _EVERYTHING
            append(change.db, "listed", [(id, label) for id, _ in page.messages])
        listings = state.listings if page.next_token else state.listings[1:]
        if not listings:
            change.backlog.want_inbox_threads()
        position = state.position + len(page.messages)
        keep(change, state, listings=listings, page_token=page.next_token, position=position)


def settle(index: MailIndex) -> None:
    """Give held mail the labels that it was listed under, and drop what was not listed at all."""
    state = state_of(index)
    by_name = {label.name.casefold(): label.id for label in index.labels.gmail}
    twins = {local.id: by_name.get(local.name.casefold(), local.id) for local in index.labels.local}
    with index.folder.opened() as files:
        # Mail that was fetched after the cursor was taken may be newer than the listings.
        rows = files.tables.stream(
            """
            SELECT id, origin, mirror, found FROM messages LEFT JOIN (
                SELECT id, list(label) AS found FROM listed GROUP BY id
            ) USING (id)
            WHERE history_id <= ? AND NOT (origin = ? AND history_id = ? AND found IS NULL)
            """,
            [state.cursor, int(Origin.IMPORT), KNOWN_LOST],
        )
        outdated = (
            (id, listed)
            for id, origin, mirror, found in rows
            if (listed := _labels(found)) != unpack(mirror) or origin == Origin.IMPORT
        )
        while some := dict(islice(outdated, 2000)):
            _correct(index, some, twins)
    with index.changing() as change:
        change.db.execute("DELETE FROM listed")
        change.backlog.want_inbox_threads()
        keep(change, state, settling=False)


def _correct(index: MailIndex, listed: dict[str, Labels | None], twins: dict[str, str]) -> None:
    with index.changing() as change:
        missing = []
        for id, message in change.held(listed).items():
            if (labels := listed[id]) is None:
                message.mirror = pack({twins.get(label, label) for label in unpack(message.mirror)})
                missing.append(message)
            else:
                is_scheduled = SCHEDULED in unpack(message.mirror)
                message.mirror = pack(as_scheduled(labels) if is_scheduled else labels)
                if message.origin == Origin.IMPORT:
                    message.origin = Origin.ADOPTED
        forget(change, missing)


def _labels(found: list[str] | None) -> Labels | None:
    return frozenset(found) - {_EVERYTHING} if found and _EVERYTHING in found else None


def _window_start(backfill_days: int, now: float) -> float:
    return max(0, int(now - backfill_days * DAY)) if backfill_days else 0


def _window(start: float) -> Listing:
    return Listing(query=f"after:{int(start)}" if start else None, tier=Tier.WINDOW)
