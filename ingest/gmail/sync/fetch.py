"""Fetching messages and storing them. Each part of a batch succeeds or fails alone."""

import math
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field

from cachetools import LRUCache

from index.byte_budget import MIB, SMALL, OutOfRoom
from index.clock import DAY, HOUR
from index.labels import CHAT, DRAFT, INBOX
from index.records import STUCK_AFTER, NewMail, Trait
from index.rows import Message
from index.transaction import Transaction
from ingest.gmail.client import Gmail
from ingest.gmail.failures import NO_GMAIL, PRECONDITION
from ingest.gmail.outline import NoOutline
from ingest.mime import describe, read_body
from ingest.mime.body import walk
from ingest.provider import (
    Fetched,
    Gone,
    GrantRevoked,
    OverBudget,
    ProviderError,
    Rejected,
    RetryLater,
    Unparsable,
)

FETCH = "messages.get.raw"
"""The call's name in the price list."""

RECHECK_SECONDS = 4
HOURLY_TRIES = 36
"""Failures, over about a day, after which an error is not expected to pass."""
MOST_BYTES = 16 * MIB
MOST_BYTES_EACH = 5 * MIB
"""Of one answer, in all and for each message asked for."""
_STEP_BYTES = 4 * MIB
_COPIES = 5
"""An answer is in memory about this many times while it is decoded and parsed."""

Reserve = Callable[[int], AbstractContextManager[None]]
"""Holds so many bytes of the node's memory budget."""
_Get = Callable[..., dict[str, Fetched | ProviderError]]


@dataclass
class FetchResult:
    mails: list[NewMail] = field(default_factory=list)
    errors: dict[str, ProviderError] = field(default_factory=dict)
    chats: dict[str, str] = field(default_factory=dict)
    """Their thread ids. Gmail lists chats among mail, but has no message to give for them."""
    held: list[str] = field(default_factory=list)
    """In the backlog and yet stored, as a crash between the two commits leaves them."""


class _Overflow(Exception):
    """An answer has grown too large to be read to its end."""


class Fetcher:
    """Fetches and parses messages in bounded memory, although their sizes are seldom known.

    An answer that grows too large is cut off. Its messages are then fetched without attachments,
    as are those that are known to be large.
    """

    def __init__(self, gmail: Gmail, reserve: Reserve) -> None:
        self._gmail = gmail
        self._reserve = reserve
        self._large: LRUCache[str, bool] = LRUCache(1000)

    def expect_large(self, ids: Iterable[str]) -> None:
        self._large.update(dict.fromkeys(ids, True))

    def fetch(self, ids: list[str], *, urgent: bool) -> FetchResult:
        result = FetchResult()
        if small := [id for id in ids if id not in self._large]:
            try:
                limit = min(MOST_BYTES, MOST_BYTES_EACH * len(small))
                self._into(result, self._gmail.fetch, small, urgent, limit)
            except _Overflow:
                self.expect_large(small)
        try:
            self._fetch_large([id for id in ids if id in self._large], urgent, result)
        except OverBudget:
            if not result.mails:  # Otherwise the rest stay in the backlog.
                raise
        return result

    def _fetch_large(self, ids: list[str], urgent: bool, result: FetchResult) -> None:
        try:
            needed_whole = self._into(result, self._gmail.fetch_outlines, ids, urgent, MOST_BYTES)
        except _Overflow:
            needed_whole = ids  # It is their text that is large.
        for id in needed_whole:
            self._into(result, self._gmail.fetch, [id], urgent, math.inf)

    def _into(
        self, result: FetchResult, get: _Get, ids: list[str], urgent: bool, limit: float
    ) -> list[str]:
        """One round trip. Returns the ids that Gmail gave no usable outline for."""
        with ExitStack() as held:
            reserved = SMALL

            def meter(size: int) -> None:
                nonlocal reserved
                if size > limit:
                    raise _Overflow
                if size > reserved:
                    more = size - reserved + _STEP_BYTES
                    try:
                        held.enter_context(self._reserve(more * _COPIES))
                    except OutOfRoom as busy:
                        raise OverBudget(busy.text, busy.seconds) from None
                    reserved += more

            answers = get(ids, urgent=urgent, meter=meter)
            _parse(answers, result)
        return [id for id, answer in answers.items() if isinstance(answer, NoOutline)]


def _parse(answers: Mapping[str, Fetched | ProviderError], result: FetchResult) -> None:
    for message_id, answer in answers.items():
        if isinstance(answer, NoOutline):
            continue
        if isinstance(answer, GrantRevoked):
            raise answer
        if isinstance(answer, ProviderError):
            result.errors[message_id] = answer
            continue
        if CHAT in answer.labels and not answer.raw:
            result.chats[message_id] = answer.thread_id
            continue
        try:
            result.mails.append(new_mail(answer))
        except Exception as error:
            # A fault in our parser must cost one message, not the mailbox.
            result.errors[message_id] = Unparsable(
                f"Message {message_id} could not be read ({type(error).__name__})."
            )


def new_mail(fetched: Fetched) -> NewMail:
    body = read_body(fetched.raw)
    if fetched.part_sizes:
        body.size = fetched.size
        for part in walk(body.root, into_mail=True):
            part.size = fetched.part_sizes.get(part.part_id, part.size)
    parsed = describe(body)
    # A draft is shown with its files, whose ids come from their bytes.
    is_kept = DRAFT in fetched.labels or Trait.HAS_DOCUMENTS in parsed.envelope.traits
    return NewMail(
        fetched.id,
        fetched.thread_id,
        fetched.received_ms,
        fetched.labels,
        parsed,
        fetched.version,
        original=fetched.raw if is_kept and not fetched.part_sizes else None,
    )


def store(change: Transaction, mails: list[NewMail]) -> list[Message]:
    added = change.add(mails)
    change.backlog.remove([mail.id for mail in mails])
    change.backlog.prioritize_threads(
        {message.thread for message in added if INBOX in message.labels}
    )
    return added


def store_result(change: Transaction, result: FetchResult) -> list[Message]:
    change.backlog.mark_chats(result.chats)
    return store(change, result.mails)


def wait_after(failures: int, *, is_lasting: bool) -> float:
    """Seconds until the next try. Hopeless cases wait for days, twice as many each time.

    They are not given up for good, since a newer parser or a change at Gmail may end the failure.
    """
    hopeless_for = failures - (STUCK_AFTER if is_lasting else HOURLY_TRIES)
    if hopeless_for >= 0:
        return DAY * 2.0 ** min(hopeless_for, 20)
    return min(2.0 ** (failures - 1), HOUR)


def note_failures(
    change: Transaction,
    errors: Mapping[str, ProviderError],
    failures: Mapping[str, int],
    now: float,
) -> None:
    """Only a 404 means deleted. Any other message stays in the backlog, and is tried again."""
    gone = []
    for message_id, error in errors.items():
        earlier = failures.get(message_id, 0)
        if isinstance(error, Gone) and earlier:
            gone.append(message_id)
        elif isinstance(error, Gone):
            # Gmail has been seen to announce a message seconds before it can be fetched.
            change.backlog.postpone(message_id, now + RECHECK_SECONDS)
        elif not (isinstance(error, RetryLater) and error.rate_limited):
            wait = wait_after(earlier + 1, is_lasting=_is_lasting(error))
            change.backlog.postpone(message_id, now + wait)
    change.backlog.remove(gone)


def _is_lasting(error: ProviderError) -> bool:
    """A 403 or a failed precondition is about the account, and may end at any time."""
    if isinstance(error, Rejected):
        return error.status != 403 and error.reason not in (PRECONDITION, NO_GMAIL)
    return isinstance(error, Unparsable)
