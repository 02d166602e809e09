"""Sending at most once: queued, started, then done, failed or unknown.

`started` is committed before the call. From there the call is made again only if Gmail surely
did not take it. Otherwise the send is unknown until the draft and Sent show what happened.
"""

import re
from contextlib import suppress
from hashlib import sha256
from secrets import token_hex

from msgspec.structs import replace

from index.backlog import Tier
from index.clock import DAY, HOUR, MINUTE
from index.errors import Forbidden, Invalid
from index.keys import key_at
from index.labels import SENT, pack
from index.state import guards
from index.state.guards import Guards
from index.state.outbox import Action, Detail, Kind, State
from ingest.compose import Letter, read_letter
from ingest.compose.addresses import deliverable
from ingest.gmail.errors import GmailError, Gone, OverBudget, RetryLater
from ingest.sync.progress import progress_of
from workers.mailbox import Mailbox
from workers.outbox.draft_edit import check_revision
from workers.syncing import catch_up

GRACE = MINUTE
"""How long Gmail may still be at work on a send that it never answered."""
TOO_LATE = HOUR
"""A send that Gmail would not take for this long is held: its moment may have passed."""

NOT_SENT = (State.FAILED, State.CANCELLED, State.HELD, State.REJECTED)
IN_DOUBT = (
    "Whether this was sent is unknown: Gmail's answer was lost. It will not be sent again by "
    "itself, and Mailpane keeps checking the draft and Sent."
)


def release_due(mailbox: Mailbox) -> float | None:
    """Queue the sends whose time has come. Returns the seconds until the next one's."""
    outbox, now = mailbox.services.outbox, mailbox.services.clock()
    waits = []
    for action in outbox.in_state(mailbox.id, [State.SCHEDULED], Kind.SEND):
        if (wait := (action.due_at or 0) - now) > 0:
            waits.append(wait)
            continue
        # To the end of the order: an edit that is waiting in the outbox comes first.
        with outbox.writing() as writer:
            writer.requeue(action, started_at=now)
    return min(waits, default=None)


def advance(mailbox: Mailbox, action: Action) -> float | None:
    """Returns the seconds until the send needs attention again, if it will."""
    outbox = mailbox.services.outbox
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
    if action.due_at and letter.revision != promised.revision:
        since = "approved" if promised.approved else "scheduled"
        return _hold(mailbox, action, f"The draft was changed after it was {since}.")
    check_revision(letter, promised.revision)
    detail = replace(
        promised,
        thread_id=draft.thread_id,
        signs=_signs(letter.message_id, letter.subject, [to.address for to in letter.to]),
        existing=list(_recently_sent(mailbox, now)),
    )
    # Guards are saved under the same lock, so none is set between this check and the start.
    with outbox.writing() as writer:
        chosen = guards.read(writer.connection, action.user_id)
        check_sendable(letter, chosen)
        if chosen.needs_approval and not promised.approved:
            writer.move(action, State.AWAITING, error=approval_advice(mailbox, action))
            return None
        if not writer.move(action, State.STARTED, detail=detail, started_at=now):
            return None  # Undone at the last moment.
    # By id alone, Gmail would send an edit made since the check. So what was checked goes along.
    is_bound = promised.revision is not None or bool(chosen.allowed_recipients)
    try:
        raw = _undated(draft.raw) if is_bound else None
        sent = mailbox.gmail.send_draft(action.draft_id, raw, draft.thread_id, urgent=True)
    except RetryLater as error:
        if error.maybe_done:
            return None
        if (error.seconds or 0) > 2 * MINUTE and not isinstance(error, OverBudget):
            return _hold(mailbox, action, "The account has reached Gmail's sending limit.")
        outbox.move(action, State.QUEUED, started_at=queued_at)
        raise
    return _finish(mailbox, action, sent.message_id, sent.thread_id)


def _undated(raw: bytes) -> bytes:
    """Gmail then dates it, so that a scheduled send does not show when it was written."""
    blank_line = re.search(rb"\n\r?\n", raw)
    end = blank_line.start() + 1 if blank_line else len(raw)
    return re.sub(rb"(?im)^date:.*\n(?:[ \t].*\n)*", b"", raw[:end]) + raw[end:]


def check_sendable(letter: Letter, chosen: Guards) -> None:
    if not (letter.to or letter.cc or letter.bcc):
        raise Invalid("The draft has no recipient. Add one with gmail_update_draft.")
    if strangers := barred(letter, chosen):
        raise Forbidden(
            f"The user's allowed recipients do not include {', '.join(strangers)[:500]}. Nothing "
            "was sent, and the draft is intact. Only the user can change that list, in settings."
        )


def barred(letter: Letter, chosen: Guards) -> list[str]:
    everyone = (*letter.to, *letter.cc, *letter.bcc)
    outside = (one for one in everyone if not chosen.allows(deliverable(one.address) or ""))
    return list(dict.fromkeys(one.address or one.name for one in outside))


def approval_url(mailbox: Mailbox, action: Action) -> str:
    return f"{mailbox.services.options.public_url}/approvals/{action.id}"


def approval_advice(mailbox: Mailbox, action: Action) -> str:
    return (
        "Not sent yet: the user approves each send. Ask them to open "
        f"{approval_url(mailbox, action)} and approve it there."
    )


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
