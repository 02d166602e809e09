"""Mail that the user scheduled in Gmail, which must not count as sent until it is.

Gmail lists it with its planned time as its date, and perhaps with SENT. Only the search
`in:scheduled` tells it from sent mail, and history may have no record of its going. So the index
gives it the label SCHEDULED in place of SENT, and that search is repeated while there is any.
"""

from collections.abc import Iterable

from index.clock import MINUTE, Clock
from index.labels import DRAFT, INBOX, SCHEDULED, SENT, SPAM, TRASH, Labels, pack, unpack
from index.mail_index import MailIndex
from index.records import Origin, Tier
from index.rows import Message
from index.sort_key import time_of
from ingest.gmail.client import MAX_FETCH, Gmail
from ingest.gmail.sync.history import forget
from ingest.provider import Fetched, Gone, ProviderError

CLOCKS_DIFFER_BY = MINUTE
"""Mail dated further ahead is taken for scheduled at once, before Gmail is asked."""

_NOT_SCHEDULED = frozenset({INBOX, DRAFT, SPAM})


def as_scheduled(labels: Labels) -> Labels:
    return labels - {SENT} | {SCHEDULED}


class ScheduledMail:
    """Keeps the SCHEDULED label right. Sync calls `refresh` whenever it `is_due`."""

    def __init__(self, index: MailIndex, gmail: Gmail, clock: Clock) -> None:
        self.is_due = False
        self._index = index
        self._gmail = gmail
        self._clock = clock
        self._may_have_any = True

    def mark(self, touched: Iterable[Message]) -> None:
        """Called inside the change that stores these, so that they never show as sent."""
        now = self._clock()
        for message in touched:
            labels, ahead = unpack(message.mirror), time_of(message.key) - now
            if SCHEDULED in labels or (ahead > 0 and self._is_outgoing(message)):
                self.is_due = self._may_have_any = True
                if SCHEDULED in labels or ahead > CLOCKS_DIFFER_BY:
                    message.mirror = pack(as_scheduled(labels))

    def after_poll(self) -> None:
        self.is_due = self._may_have_any

    def after_full_sync(self) -> None:
        self.is_due = self._may_have_any = True

    def refresh(self) -> None:
        # Cleared first, so that a failure waits for the next poll and holds up no other work.
        self.is_due = False
        held = self._candidates()
        self._may_have_any = bool(held)
        if not held:
            return
        listed = {id for id, _ in self._gmail.all_messages("in:scheduled")}
        if unmarked := [id for id in held if id in listed and SCHEDULED not in held[id]]:
            with self._index.changing() as change:
                for message in change.held(unmarked).values():
                    message.mirror = pack(as_scheduled(unpack(message.mirror)))
        ended = [id for id in held if id not in listed and SCHEDULED in held[id]]
        if ended:
            self._settle(self._gmail.fetch_labels(ended[:MAX_FETCH], urgent=True))

    def _is_outgoing(self, message: Message) -> bool:
        labels = unpack(message.mirror)
        is_mine = SENT in labels or self._index.is_own_address(message.sender)
        return is_mine and message.origin != Origin.IMPORT and labels.isdisjoint(_NOT_SCHEDULED)

    def _candidates(self) -> dict[str, Labels]:
        return {
            one.id: one.labels
            for one in self._index.mirror.maybe_scheduled(self._clock())
            # Deleting scheduled mail cancels it. It keeps our label, as it was never sent.
            if TRASH not in one.labels
            and (SCHEDULED in one.labels or one.labels.isdisjoint(_NOT_SCHEDULED))
        }

    def _settle(self, answers: dict[str, Fetched | ProviderError]) -> None:
        """Update messages that have left Gmail's schedule: they were sent or cancelled."""
        changed = {}
        with self._index.changing() as change:
            for id, message in change.held(answers).items():
                answer = answers[id]
                if isinstance(answer, ProviderError):
                    forget(change, [message] if isinstance(answer, Gone) else [])
                elif TRASH in answer.labels:
                    message.mirror = pack(as_scheduled(answer.labels))
                elif message.origin == Origin.GMAIL and _must_be_fetched_again(message, answer):
                    changed[id] = answer.thread_id
                else:
                    message.mirror, message.history_id = pack(answer.labels), answer.version
            change.backlog.add(changed.items(), Tier.NEW, 0)
        if changed:
            # The date is part of a message's key, so it is fetched anew. The backlog has
            # committed first, or a crash could leave it in neither place.
            with self._index.changing() as change:
                change.remove(list(change.held(changed).values()))


def _must_be_fetched_again(message: Message, answer: Fetched) -> bool:
    """It is a draft again, or went at another time than planned."""
    return DRAFT in answer.labels or abs(time_of(message.key) - answer.received_ms / 1000) >= 1
