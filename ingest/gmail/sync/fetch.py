"""Fetching messages and storing them. Each part of a batch succeeds or fails alone."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from index.clock import DAY, HOUR
from index.labels import CHAT, DRAFT, INBOX
from index.records import STUCK_AFTER, NewMail
from index.rows import Message
from index.transaction import Transaction
from ingest.gmail.client import Gmail
from ingest.gmail.failures import NO_GMAIL, PRECONDITION
from ingest.mime import parse_mail
from ingest.provider import (
    Fetched,
    Gone,
    GrantRevoked,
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


@dataclass
class FetchResult:
    mails: list[NewMail] = field(default_factory=list)
    errors: dict[str, ProviderError] = field(default_factory=dict)
    chats: dict[str, str] = field(default_factory=dict)
    """Their thread ids. Gmail lists chats among mail, but has no message to give for them."""
    held: list[str] = field(default_factory=list)
    """In the backlog and yet stored, as a crash between the two commits leaves them."""


def fetch(gmail: Gmail, ids: Iterable[str], *, urgent: bool) -> FetchResult:
    result = FetchResult()
    for message_id, answer in gmail.fetch(ids, urgent=urgent).items():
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
    return result


def new_mail(fetched: Fetched) -> NewMail:
    return NewMail(
        fetched.id,
        fetched.thread_id,
        fetched.received_ms,
        fetched.labels,
        parse_mail(fetched.raw),
        fetched.version,
        # A draft is shown with its files, whose ids come from their bytes.
        original=fetched.raw if DRAFT in fetched.labels else None,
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
