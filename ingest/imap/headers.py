"""Finding out which message is at each new location, from a few of its headers."""

from collections import Counter

from index.clock import DAY, Clock
from index.labels import DRAFT
from index.mail_index import MailIndex
from index.records import STUCK_AFTER, Tier
from index.results import Location
from ingest.imap.client import Imap, Place
from ingest.imap.identity import HEADERS, OPENING, Identity, Threader, identify, names_in
from ingest.imap.responses import Item
from ingest.imap.state import Update, state_of, updating
from ingest.provider import OverBudget, Rejected, RetryLater

HEADERS_AT_ONCE = 1_000
FIRST_SCREEN = 100


class Identifier:
    """Gives locations their ids. Mail that is not held enters the backlog."""

    def __init__(self, index: MailIndex, imap: Imap, clock: Clock) -> None:
        self._index, self._imap, self._clock = index, imap, clock
        self._at_once = FIRST_SCREEN
        self._failures = Counter[tuple[Place, int]]()

    def step(self, through: Tier) -> None:
        """One batch, from one folder."""
        due = self._index.locations.unidentified(int(through), self._at_once)
        if not (batch := [one for one in due if one.folder == due[0].folder]):
            return
        state = state_of(self._index)
        place, is_draft = state.place(batch[0].folder), state.label_of(batch[0]) == DRAFT
        found = self._read(place, [one.uid for one in batch], is_draft)
        with updating(self._index, self._clock) as update:
            self._save(update, batch, found)

    def _read(
        self, place: Place, uids: list[int], is_draft: bool
    ) -> dict[int, tuple[Item, Identity]]:
        def own(uid: int) -> bytes:
            return f"{place.name} {place.validity} {uid}".encode()

        try:
            items = self._imap.fetch(place, uids, HEADERS)
            # Two saves of a draft can agree in every header and in size.
            known = {
                uid: identify(item.content or b"", item.size, own(uid) if is_draft else b"")
                for uid, item in items.items()
            }
            if alike := [uid for uid, one in known.items() if not (one.is_distinct or is_draft)]:
                openings = self._imap.fetch(place, alike, OPENING)
                for uid in alike:
                    del known[uid]
                    if opening := openings.get(uid):
                        item = items[uid]
                        known[uid] = identify(
                            item.content or b"", item.size, opening.content or b""
                        )
        except OverBudget:
            raise
        except (RetryLater, Rejected):
            # One damaged message fails its whole batch, so batches shrink until it is alone.
            self._at_once = max(1, len(uids) // 8)
            self._imap.status(place.name)  # This raises if it is the server that fails.
            self._failures[place, uids[0]] += len(uids) == 1
            if self._failures[place, uids[0]] < STUCK_AFTER:
                raise
            # Under an id of its own it joins the backlog, where lists say that it is missing.
            return {uids[0]: (Item(uids[0], 0, 0, 0, b""), identify(b"", 0, own(uids[0])))}
        self._at_once = min(HEADERS_AT_ONCE, 10 * self._at_once)
        return {uid: (items[uid], one) for uid, one in known.items()}

    def _save(
        self, update: Update, batch: list[Location], found: dict[int, tuple[Item, Identity]]
    ) -> None:
        identities = [identity for _, identity in found.values()]
        ids = [one.id for one in identities]
        threads = {id: its[-1].thread_id for id, its in update.locations.of(ids).items()}
        threads |= {id: card.thread_id for id, card in self._index.cards(ids).items()}
        threader = Threader(update.locations.thread_names(names_in(identities)))
        first_top, rows = update.state.folders[batch[0].folder].first_top, []
        for copy in reversed(batch):
            if copy.uid not in found:
                continue  # It has gone since it was listed.
            item, mail = found[copy.uid]
            threads[mail.id] = threader.thread_of(mail, threads.get(mail.id))
            version = update.version
            if copy.uid <= first_top:
                # Dated back, so that listing the mailbox again shows the feed only recent mail.
                version = min(version, item.received_ms + DAY * 1000)
            facts = (mail.id, threads[mail.id], mail.name, item.received_ms, item.size, version)
            rows.append(Location(copy.folder, copy.uid, copy.flags, copy.tier, *facts))
        update.locations.remove(batch[0].folder, [one.uid for one in batch])
        update.locations.add(rows)
        update.locations.add_thread_names(threader.learned.values())
        update.relabel(one.id for one in reversed(rows))
        if batch[-1].tier == Tier.CONTEXT and len(batch) == sum(update.state.unidentified.values()):
            update.change.backlog.prioritize_inbox_threads()
