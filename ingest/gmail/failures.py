"""What an error answer from Gmail means for the caller."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

import msgspec
from msgspec import Struct

from ingest.provider import DraftNotEditable, Gone, ProviderError, Rejected, RetryLater

NO_GMAIL = "mailServiceNotEnabled"
NOT_A_DRAFT = "notADraft"
OTHER_WATCH = "otherWatch"
PRECONDITION = "failedPrecondition"

_RATE_LIMITS = {"rateLimitExceeded", "userRateLimitExceeded", "RESOURCE_EXHAUSTED"}
_RETRY_AT = re.compile(r"Retry after (\d{4}-\d\d-\d\dT[\d:.]{5,20}(?:Z|[+-]\d\d:\d\d)?)", re.I)

# Gmail's own message can quote a header or a query, so it is recognised here but never passed on.
_KNOWN_CAUSES = (
    ("only one user push", OTHER_WATCH, "Another topic is watching this mailbox."),
    ("mail service not enabled", NO_GMAIL, "This Google account has no Gmail."),
    ("has not been used in project", None, "Enable the Gmail API in the Google Cloud project."),
    ("insufficient", None, "The grant does not cover Gmail; connect the account again."),
    ("invalid topicname", None, "The topic must be in the OAuth client's Google Cloud project."),
    (
        "error sending test message",
        None,
        "The topic must exist and let gmail-api-push@system.gserviceaccount.com publish.",
    ),
    ("not a draft", NOT_A_DRAFT, "Gmail does not take it for a draft."),
    ("recipient address required", None, "The message has no recipient."),
    ("invalid to header", None, "An address in To is not valid."),
    ("invalid cc header", None, "An address in Cc is not valid."),
    ("invalid bcc header", None, "An address in Bcc is not valid."),
    ("invalid label", None, "A label does not exist or cannot be set."),
)


class _Detail(Struct):
    reason: str = ""


class _Error(Struct):
    message: str = ""
    status: str | int = ""
    errors: list[_Detail] = []


class _Envelope(Struct):
    error: _Error


def failure(status: int, retry_after: str | None, content: bytes, now: float) -> ProviderError:
    try:
        error = msgspec.json.decode(content, type=_Envelope).error
    except (msgspec.DecodeError, UnicodeDecodeError):
        error = _Error()
    reasons = [*(detail.reason for detail in error.errors), str(error.status)]
    seconds = _seconds_to_wait(retry_after or "", error.message, now)

    if status == 429 or (status == 403 and _RATE_LIMITS.intersection(reasons)):
        return RetryLater("Gmail is limiting this account.", seconds=seconds, rate_limited=True)
    if status == 404:
        return Gone("Gmail has no such item.")
    if status == 401:
        return RetryLater("Gmail did not accept the access token.")
    if status == 408 or not 400 <= status < 500:
        return RetryLater(f"Gmail answered {status}.", seconds=seconds, maybe_done=True)

    reason = next((r for r in reasons if re.fullmatch(r"[A-Za-z_]{1,60}", r)), "unknown")
    said = error.message.lower()
    for phrase, own_reason, explanation in _KNOWN_CAUSES:
        if phrase in said:
            return rejection(status, own_reason or reason, explanation)
    return rejection(status, reason)


def rejection(status: int, reason: str, explanation: str = "") -> Rejected:
    kind = DraftNotEditable if reason == NOT_A_DRAFT else Rejected
    text = f"Gmail refused the request ({status} {reason}). {explanation}"
    return kind(text.strip(), status, reason)


def _seconds_to_wait(header: str, message: str, now: float) -> float | None:
    if re.fullmatch(r"\d{1,9}(\.\d+)?", header.strip()):
        return float(header)
    with suppress(ValueError, OverflowError):
        named = _RETRY_AT.search(message)
        at = datetime.fromisoformat(named[1]) if named else parsedate_to_datetime(header)
        seconds = at.replace(tzinfo=at.tzinfo or UTC).timestamp() - now
        # A time already past says that the clocks differ, not that there is no need to wait.
        return seconds if seconds > 0 else None
    return None
