"""A full sync learns what Gmail holds by listing ids, at a 6,000th of the cost of fetching them.

It runs when an account is connected, and when history has expired. If the index holds mail
already, it also lists each label, and corrects labels and deletions without fetching again.
"""

from itertools import islice

from index.clock import DAY
from index.labels import DRAFT, INBOX, SCHEDULED, SYSTEM, UNREAD, Labels, pack, unpack
from index.mail_index import MailIndex
from index.records import Origin, Tier
from ingest.gmail.client import Gmail
from ingest.gmail.records import MessagePage
from ingest.gmail.sync.history import KNOWN_LOST, forget
from ingest.gmail.sync.scheduled import as_scheduled
from ingest.gmail.sync.state import Listing, SyncState, drafts_of, save_state, state_of
from ingest.provider import Gone, Rejected

_EVERYTHING = ""
"""The label under which the listing of all mail is recorded."""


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
    settling = index.size() > 0
    if settling:
        labels = {label.id for label in index.labels.gmail} | index.mirror.labels_in_use() | SYSTEM
        listings += [Listing((label,)) for label in sorted(labels - {INBOX, DRAFT})]
    with index.changing() as change:
        change.backlog.clear_mail()
        change.clear_listed()
        save_state(
            change,
            SyncState(cursor, old.synced_at or now, tuple(listings)),
            settling=settling,
            backfill_days=old.backfill_days,
            window_start=start,
            drafts_stale=settling or bool(drafts_of(index)),
        )


def request(index: MailIndex) -> None:
    """Have the next sync step begin a full sync."""
    with index.changing() as change:
        save_state(change, state_of(index), cursor=None)


def widen(index: MailIndex, backfill_days: int, now: float) -> None:
    """Apply a new number of days to backfill. A smaller one deletes nothing."""
    state, start = state_of(index), _window_start(backfill_days, now)
    with index.changing() as change:
        state = save_state(change, state, backfill_days=backfill_days)
        if start < state.window_start:
            save_state(
                change, state, window_start=start, listings=(*state.listings, _window(start))
            )


def list_page(index: MailIndex, gmail: Gmail) -> None:
    state = state_of(index)
    listing = state.listings[0]
    try:
        page = gmail.list_messages(listing.labels, listing.query, state.page_token)
    except (Gone, Rejected) as error:
        if isinstance(error, Rejected) and error.status != 400:
            raise
        if state.page_token:
            # The page token has expired, as it may over a restart. Listing again is harmless.
            with index.changing() as change:
                save_state(change, state, page_token=None)
            return
        if listing.tier is not None:
            raise
        page = MessagePage([], None)  # The label was deleted.

    held = index.cards(id for id, _ in page.messages)
    with index.changing() as change:
        if listing.tier is not None:
            lacking = (ref for ref in page.messages if ref[0] not in held)
            change.backlog.add(lacking, listing.tier, state.position)
        if state.settling and not listing.query and len(listing.labels) <= 1:
            label = listing.labels[0] if listing.labels else _EVERYTHING
            change.add_listed(label, (id for id, _ in page.messages))
        listings = state.listings if page.next_token else state.listings[1:]
        if not listings:
            change.backlog.prioritize_inbox_threads()
        position = state.position + len(page.messages)
        save_state(change, state, listings=listings, page_token=page.next_token, position=position)


def settle(index: MailIndex) -> None:
    """Give held mail the labels that it was listed under, and drop what was not listed at all."""
    state = state_of(index)
    by_name = {label.name.casefold(): label.id for label in index.labels.gmail}
    gmail_ids = {one.id: by_name.get(one.name.casefold(), one.id) for one in index.labels.local}
    outdated = (
        (id, listed)
        for id, origin, held, found in index.mirror.listed(state.cursor or 0, KNOWN_LOST)
        if (listed := _labels(found)) != held or origin == Origin.IMPORT
    )
    while some := dict(islice(outdated, 2000)):
        _correct(index, some, gmail_ids)
    with index.changing() as change:
        change.clear_listed()
        change.backlog.prioritize_inbox_threads()
        save_state(change, state, settling=False)


def _correct(index: MailIndex, listed: dict[str, Labels | None], gmail_ids: dict[str, str]) -> None:
    """`gmail_ids` maps each imported label to Gmail's label of the same name."""
    with index.changing() as change:
        missing = []
        for id, message in change.held(listed).items():
            if (labels := listed[id]) is None:
                message.mirror = pack({gmail_ids.get(one, one) for one in unpack(message.mirror)})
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
