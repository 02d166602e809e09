"""Sending at most once: queued, started, then done, failed or unknown.

`started` is committed before the call. From there the call is made again only if Gmail surely
did not take it. Otherwise the send is unknown until the draft and Sent show what happened.
"""

from contextlib import suppress
from hashlib import sha256
from secrets import token_hex

from index.backlog import Tier
from index.clock import DAY, HOUR, MINUTE
from index.errors import Invalid
from index.keys import key_at
from index.labels import SENT, pack
from index.state.outbox import Action, Detail, State
from ingest.compose import Letter, read_letter
from ingest.gmail.errors import GmailError, Gone, OverBudget, RetryLater
from ingest.sync.progress import progress_of
from workers.mailbox import Mailbox
from workers.outbox.draft_edit import fingerprint
from workers.syncing import catch_up

GRACE = MINUTE
"""How long Gmail may still be at work on a send that it never answered."""
TOO_LATE = HOUR
"""A send that Gmail would not take for this long is held: its moment may have passed."""

IN_DOUBT = (
    "Whether this was sent is unknown: Gmail's answer was lost. It will not be sent again by "
    "itself, and Mailpane keeps checking the draft and Sent."
)


def advance(mailbox: Mailbox, action: Action) -> float | None:
    """Returns the seconds until the send needs attention again, if it will."""
    outbox, now = mailbox.services.outbox, mailbox.services.clock()
    if action.state == State.SCHEDULED:
        if (action.due_at or 0) > now:
            return (action.due_at or 0) - now
        # To the end of the order: an edit that is waiting in the outbox comes first.
        with outbox.writing() as writer:
            action.started_at = now
            writer.requeue(action)
        return 0
    if action.state == State.QUEUED:
        _send(mailbox, action)
    if action.state == State.STARTED:
        outbox.move(action, State.UNKNOWN, error=IN_DOUBT, started_at=mailbox.services.clock())
    return _settle(mailbox, action) if action.state == State.UNKNOWN else None


def _send(mailbox: Mailbox, action: Action) -> None:
    assert action.draft_id
    outbox, now = mailbox.services.outbox, mailbox.services.clock()
    queued_at = action.started_at or action.created_at
    if now - queued_at > TOO_LATE:
        return _hold(mailbox, action, "Gmail could not be reached for an hour.")
    _, draft = mailbox.gmail.get_draft(action.draft_id, urgent=True)
    letter = read_letter(draft.raw)
    promised = action.detail
    is_as_promised = draft.id == promised.message_id or fingerprint(letter) == promised.fingerprint
    if action.due_at and not is_as_promised:
        return _hold(mailbox, action, "The draft was changed after it was scheduled.")
    check_sendable(letter)
    detail = Detail(
        thread_id=draft.thread_id,
        message_id=draft.id,
        fingerprint=fingerprint(letter),
        signs=_signs(letter.message_id, letter.subject, [to.address for to in letter.to]),
        existing=list(_recently_sent(mailbox, now)),
    )
    if not outbox.move(action, State.STARTED, detail=detail, started_at=now):
        return None  # Undone at the last moment.
    try:
        sent = mailbox.gmail.send_draft(action.draft_id, urgent=True)
    except RetryLater as error:
        if error.maybe_done:
            return None
        if (error.seconds or 0) > 2 * MINUTE and not isinstance(error, OverBudget):
            return _hold(mailbox, action, "The account has reached Gmail's sending limit.")
        outbox.move(action, State.QUEUED, started_at=queued_at)
        raise
    return _finish(mailbox, action, sent.message_id, sent.thread_id)


def check_sendable(letter: Letter) -> None:
    if not (letter.to or letter.cc or letter.bcc):
        raise Invalid("The draft has no recipient. Add one with gmail_update_draft.")


def _finish(mailbox: Mailbox, action: Action, message_id: str, thread_id: str) -> None:
    assert action.draft_id
    detail = Detail(thread_id=thread_id, message_id=message_id)
    mailbox.services.outbox.move(action, State.DONE, detail=detail, error=None)
    mailbox.mirror.note_draft(action.draft_id, None)
    with suppress(GmailError):
        catch_up(mailbox)  # So that the caller's next read shows the thread as answered.


def _hold(mailbox: Mailbox, action: Action, why: str) -> None:
    error = f"{why} Nothing was sent, and the draft is intact; gmail_send sends it."
    mailbox.services.outbox.move(action, State.HELD, error=error, error_status=400)


def _settle(mailbox: Mailbox, action: Action) -> float | None:
    assert action.draft_id and action.started_at is not None
    waited = mailbox.services.clock() - action.started_at
    try:
        mailbox.gmail.get_draft(action.draft_id, raw=False, urgent=True)
        draft_is_gone = False
    except Gone:
        draft_is_gone = True
    if not catch_up(mailbox):
        return 1
    # Gmail may replace the Message-ID. With the draft gone, subject and recipients are enough.
    proofs = set(action.detail.signs if draft_is_gone else action.detail.signs[:1])
    candidates = _recently_sent(mailbox, action.started_at)
    keys = {key: id for id, key in candidates.items() if id not in action.detail.existing}
    with mailbox.index.folder.opened() as files:
        found = files.bodies.stored(keys)
    for _, mail, _ in found:
        envelope = mail.parsed.envelope
        signs = _signs(
            envelope.rfc_message_id, envelope.subject, [to.address for to in envelope.to]
        )
        if proofs.intersection(signs):
            _finish(mailbox, action, mail.id, mail.thread_id)
            return None
    if not draft_is_gone and waited >= GRACE and not progress_of(mailbox.index).left(Tier.NEW):
        # A send consumes its draft, so this one never happened. Even so, only a person retries.
        _hold(mailbox, action, "Gmail never answered, and a minute later the draft was unsent.")
        return None
    return min(max(1, waited), HOUR if draft_is_gone or waited >= GRACE else GRACE - waited)


def _recently_sent(mailbox: Mailbox, around: float) -> dict[str, int]:
    sql = "SELECT id, key FROM messages WHERE key >= ? AND contains(mirror, ?)"
    return dict(mailbox.index.query(sql, [key_at(around - DAY), pack([SENT])]))


def _signs(message_id: str, subject: str, to: list[str]) -> list[str]:
    """Two hashes to know a sent message by, the surer first."""
    heading = " ".join([*subject.split(), *sorted(address.lower() for address in to)])
    return [sha256(text.encode()).hexdigest() for text in (message_id or token_hex(), heading)]
