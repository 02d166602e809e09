"""One inbox's sync, in bounded steps: list UIDs, read headers, then fetch what is not held."""

from collections.abc import Collection

from index.clock import Clock
from index.labels import INBOX
from index.mail_index import MailIndex
from index.records import Tier
from index.writer import SYNC
from ingest.imap.bodies import Fetcher, Reserve
from ingest.imap.client import Imap
from ingest.imap.folders import NEW_NAMES
from ingest.imap.headers import FIRST_SCREEN, Identifier
from ingest.imap.parsing import Parse
from ingest.imap.scan import Scanner
from ingest.imap.state import SyncState, state_of, updating
from ingest.provider import SAVE_TIME_EVERY, Gone, OverBudget, Progress, Rejected

BATCHES_PER_POLL = 8
DELETED_AT_ONCE = 2_000


class Busy(OverBudget):
    def __init__(self) -> None:
        super().__init__("The folders are still being compared with the server.", 1)


class ImapSync:
    """Keeps one index equal to its account. The caller holds the provider's lock."""

    def __init__(
        self, index: MailIndex, imap: Imap, reserve: Reserve, parse: Parse, clock: Clock
    ) -> None:
        self.polled_at: float | None = None
        self.scanner = Scanner(index, imap, clock)
        self.fetcher = Fetcher(index, imap, reserve, parse, clock)
        self._identifier = Identifier(index, imap, clock)
        self._index, self._imap, self._clock = index, imap, clock

    @property
    def state(self) -> SyncState:
        return state_of(self._index)

    def progress(self) -> Progress:
        """It needs no lock."""
        return self._index.cached("progress", self._progress)

    def catch_up(self) -> bool:
        """Apply the server's changes up to now. False if `step` has more to compare first."""
        began = self._clock()
        for label in self.scanner.round():
            if label == INBOX and self._identify_new():
                self._fetch_new()  # So that it does not wait for the other folders.
        if not (self._identify_new() and self._delete_missing()):
            return False
        self._fetch_new()
        self.polled_at = began
        if abs(began - (self.state.synced_at or 0)) >= SAVE_TIME_EVERY:
            with updating(self._index, self._clock) as update:
                update.state.synced_at = began
        return True

    def look_at(self, labels: Collection[str]) -> None:
        """Catch up with only the folders that have these labels."""
        for _ in self.scanner.round(labels):
            pass
        for _ in range(BATCHES_PER_POLL):
            if not self.state.unidentified.get(Tier.NEW):
                break
            self._identifier.step(Tier.NEW)
        state = self.state
        is_listed = all(one.status for one in state.folders.values() if one.label in labels)
        if not is_listed or state.unidentified.get(Tier.NEW):
            raise Busy

    def step(self) -> float | None:
        """Do the most pressing piece of work. Returns the seconds until there is more, if any."""
        state, now = self.state, self._clock()
        limit = FIRST_SCREEN if self._index.size() < FIRST_SCREEN else self.fetcher.at_once
        wanted = [one for one in self._index.backlog.counts() if one.tier < Tier.BEYOND]
        next_due = min((one.next_due for one in wanted), default=None)
        due = []
        if next_due is not None and next_due <= now:
            due = self._index.backlog.due(now, min(limit, self.fetcher.at_once))
        to_identify = min(state.unidentified, default=Tier.NOTHING)
        to_fetch = due[0][1] if due else Tier.NOTHING
        if not state.is_listed and min(to_fetch, to_identify) > Tier.UNREAD:
            self.catch_up()
        elif to_identify < to_fetch:
            self._identifier.step(Tier(to_identify))
        elif due:
            failures = {id: count for id, tier, count in due if tier <= to_identify}
            self.fetcher.fetch(failures, failures, one_batch=True)
        elif state.missing or self.polled_at is None:
            self.catch_up()
            return 1 if self.state.missing else 0
        else:
            return None if next_due is None else max(0, next_due - now)
        return 0

    def download(self, message_id: str) -> bytes:
        try:
            return self.fetcher.download(message_id)
        except (Gone, OverBudget):
            if not self.catch_up():  # Another client may have moved it since the last poll.
                raise Busy from None
            return self.fetcher.download(message_id)

    def resync(self) -> None:
        with self._index.changing() as change:
            change.meta[SYNC] = ""

    def folder_for(self, label: str) -> str:
        """The folder that mail with this label goes to. One for a role is made if need be."""
        if name := self.scanner.folders.with_label(label):
            return name
        if label not in NEW_NAMES:
            raise Rejected(f"This account has no folder for the label {label}.", 400, "")
        return self.make_folder(NEW_NAMES[label])

    def make_folder(self, path: str) -> str:
        """Returns the server's name for it. It may exist already."""
        self.look_at(())
        if not self.scanner.folders.with_path(path):
            self._imap.create(self.scanner.folders.name_for(path))
            self.look_at(())
        if name := self.scanner.folders.with_path(path):
            return name
        raise Rejected("The server does not list the folder that it was asked to make.", 400, "")

    def _identify_new(self) -> bool:
        """Whether every copy that has come or moved is now known."""
        for _ in range(BATCHES_PER_POLL):
            state = self.state
            through = Tier.CONTEXT if state.rematching else Tier.NEW
            if min(state.unidentified, default=Tier.NOTHING) > through:
                return state.is_listed
            self._identifier.step(through)
        return False

    def _delete_missing(self) -> bool:
        """A message is deleted only if a further look at every folder finds nothing changed.

        A move adds before it removes. So if we saw the removal, a later look shows the addition.
        """
        for _ in range(2):
            if not self.state.missing:
                break
            changes = self.scanner.changes
            for _ in self.scanner.round():
                pass
            if not self._identify_new():
                return False
            while self.scanner.changes == changes and self.state.missing:
                with updating(self._index, self._clock) as update:
                    update.relabel(update.locations.missing(DELETED_AT_ONCE), unless_found=True)
        return True

    def _fetch_new(self) -> None:
        """One batch. The backfill fetches the rest."""
        if any(one.tier == Tier.NEW for one in self._index.backlog.counts()):
            due = self._index.backlog.due(self._clock(), min(FIRST_SCREEN, self.fetcher.at_once))
            if failures := {id: count for id, tier, count in due if tier == Tier.NEW}:
                self.fetcher.fetch(failures, failures)

    def _progress(self) -> Progress:
        # In this order: a commit between the two may make it seem less complete, but never more.
        state, counts = self.state, self._index.backlog.counts()
        lacking = [Tier.NOTHING, *state.unidentified, *(one.tier for one in counts)]
        for folder in state.folders.values():
            if not folder.status:
                lacking.append(Tier.NEW if folder.label == INBOX else Tier.CONTEXT)
        if not state.folders:
            lacking.append(Tier.NEW)
        return Progress(
            Tier(min(lacking)),
            {one.tier: one.messages for one in counts},
            sum(one.stuck for one in counts),
            not state.is_listed or max(state.unidentified, default=Tier.NEW) > Tier.NEW,
            synced_at=state.synced_at,
            cursor=None if state.cursor is None else str(state.cursor),
        )
