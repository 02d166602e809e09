"""Sending at most once: queued, started, then done, failed or unknown.

`started` is committed before the call. From there the call is made again only if the server surely
did not take it. Otherwise the send is unknown until the draft or Sent shows what happened, or the
user says so.
"""

import re
from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from index.clock import HOUR, MINUTE, when
from index.errors import Conflict, Forbidden, Invalid, Refusal
from index.records import Tier
from index.state import guards
from index.state.actors import may_still_send
from index.state.guards import Guards
from index.state.outbox import Action, Detail, Kind, State, Writer
from ingest.compose import Letter, read_letter
from ingest.compose.addresses import deliverable
from ingest.provider import DraftSent, Gone, OverBudget, ProviderError, RetryLater, Sent
from workers.inboxes.mailbox import Mailbox
from workers.mail.send_status import changed_since, sends_of
from workers.outbox import filing
from workers.outbox.draft_edit import check_revision
from workers.outbox.second_reply import is_reply, other_reply
from workers.outbox.sent_mail import find_sent, is_in_sent, with_signs

GRACE = MINUTE
"""How long Gmail may still be at work on a send that it never answered."""
TOO_LATE = HOUR
"""A send that is this late is held: its moment may have passed."""
LOOK_EVERY = 15
"""While a send awaits approval, its draft may be sent or discarded in Gmail."""

_INTACT = "Nothing was sent, and the draft is intact."


def release_due(mailbox: Mailbox) -> float | None:
    """Queue the sends whose time has come. Returns the seconds until a send needs attention."""
    outbox, now = mailbox.outbox, mailbox.clock()
    waits: list[float] = []
    for action in outbox.in_state(mailbox.id, [State.SCHEDULED, State.AWAITING], Kind.SEND):
        if action.state == State.AWAITING:
            if settle_if_gone(mailbox, action) == State.AWAITING:
                waits.append(LOOK_EVERY)
            continue
        if (wait := (action.due_at or 0) - now) > 0:
            waits.append(wait)
            continue
        # To the end of the order: an edit that is waiting in the outbox comes first.
        with outbox.writing() as writer:
            writer.requeue(action, started_at=now)
    return min(waits, default=None)


def advance(mailbox: Mailbox, action: Action) -> float | None:
    """Returns the seconds until the send needs attention again, if it will."""
    outbox = mailbox.outbox
    if action.state == State.QUEUED:
        _send(mailbox, action)
    if action.state == State.STARTED:
        outbox.move(action, State.UNKNOWN, error=_in_doubt(mailbox), started_at=mailbox.clock())
    return _settle(mailbox, action) if action.state == State.UNKNOWN else None


def _in_doubt(mailbox: Mailbox) -> str:
    return (
        f"Whether this was sent is unknown: {mailbox.provider.name}'s answer was lost. It will not "
        "be sent again by itself, and Mailpane keeps checking the draft and Sent. The user can say "
        f"what happened at {mailbox.links.unknown_sends}"
    )


def _send(mailbox: Mailbox, action: Action) -> None:
    assert action.draft_id
    outbox, now = mailbox.outbox, mailbox.clock()
    queued_at = action.started_at or action.created_at
    if now - queued_at > TOO_LATE:
        return _hold(mailbox, action, f"{mailbox.provider.name} could not be reached for an hour.")
    try:
        draft = mailbox.provider.drafts.get(action.draft_id)
    except Gone as gone:
        if sent := _sent_elsewhere(mailbox, action, gone):
            return finish(mailbox, action, sent)
        raise
    if queued_at - (action.due_at or queued_at) > TOO_LATE:
        why = "Mailpane was not running this inbox when the send fell due, over an hour earlier."
        return _hold(mailbox, action, why)
    letter = read_letter(draft.raw)
    promised = action.detail
    if action.due_at and letter.revision != promised.revision:
        return _hold(mailbox, action, changed_since(action))
    check_revision(letter, promised.revision)
    may_be_left_over = not (promised.again or mailbox.provider.capabilities.send_consumes_draft)
    if may_be_left_over and is_in_sent(mailbox, draft.thread_id, letter):
        text = f"This message is already in Sent: another mail app may have sent it. {_INTACT}"
        hint = "If the user wants it sent once more, call gmail_send with again: true."
        outbox.refuse(action, State.HELD, Conflict(text, hint=hint))
        return None
    # An inbox's sends are made one by one, so of two replies that race, the second sees the first.
    if is_reply(letter) and not promised.again:
        mailbox.provider.drafts.store(action.draft_id, draft)  # A rebuilt index may lack it.
        mailbox.provider.drafts.fetch_sent_in(draft.thread_id)
        if refusal := other_reply(mailbox, action.draft_id, letter):
            outbox.refuse(action, State.HELD, refusal)
            return None
    detail = replace(with_signs(promised, mailbox, letter), thread_id=draft.thread_id)
    # Guards are saved under the same lock, so none is set between this check and the start.
    with outbox.writing() as writer:
        chosen = guards.read(writer.connection, action.user_id)
        check_sendable(letter, chosen)
        if not (
            promised.approved or may_still_send(writer.connection, action.user_id, action.actor)
        ):
            why = "The key or app that asked for this can no longer send."
            writer.move(action, State.HELD, error=f"{why} {_INTACT}", error_status=403)
            return None
        if chosen.needs_approval and not promised.approved:
            writer.move(
                action, State.AWAITING, detail=detail, error=approval_advice(mailbox, action)
            )
            mailbox.draft_changes.wake(LOOK_EVERY)
            return None
        detail = replace(detail, message_id=draft.id)
        if not writer.move(action, State.STARTED, detail=detail, started_at=now):
            return None  # Undone at the last moment.
    # By id alone, Gmail would send an edit made since the check. So what was checked goes along.
    is_bound = promised.revision is not None or bool(chosen.allowed_recipients)
    is_bound |= not mailbox.provider.capabilities.send_consumes_draft
    try:
        raw = _undated(draft.raw) if is_bound else None
        sent = mailbox.provider.drafts.send(action.draft_id, raw, draft.thread_id)
    except DraftSent as already:
        sent = Sent(already.message_id, already.thread_id)
    except RetryLater as error:
        if error.maybe_done:
            return None
        if (error.seconds or 0) > 2 * MINUTE and not isinstance(error, OverBudget):
            ends = when(now, error.seconds or 0)
            why = f"The account has reached Gmail's sending limit, which ends {ends}."
            return _hold(mailbox, action, why)
        outbox.move(action, State.QUEUED, started_at=queued_at)
        raise
    return finish(mailbox, action, sent)


def _undated(raw: bytes) -> bytes:
    """Gmail then dates it, so that a scheduled send does not show when it was written."""
    blank_line = re.search(rb"\n\r?\n", raw)
    end = blank_line.start() + 1 if blank_line else len(raw)
    return re.sub(rb"(?im)^date:.*\n(?:[ \t].*\n)*", b"", raw[:end]) + raw[end:]


def check_sendable(letter: Letter, chosen: Guards) -> None:
    if not (letter.to or letter.cc or letter.bcc):
        raise Invalid("The draft has no recipient.", hint="Add one with gmail_update_draft.")
    if strangers := barred(letter, chosen):
        raise Forbidden(
            f"The user's allowed recipients do not include {', '.join(strangers)[:500]}. Nothing "
            "was sent, and the draft is intact. Only the user can change that list, in settings."
        )


def barred(letter: Letter, chosen: Guards) -> list[str]:
    everyone = (*letter.to, *letter.cc, *letter.bcc)
    outside = (one for one in everyone if not chosen.allows(deliverable(one.address) or ""))
    return list(dict.fromkeys(one.address or one.name for one in outside))


def approval_advice(mailbox: Mailbox, action: Action, strangers: Sequence[str] = ()) -> str:
    """Tells a model why a send waits, and what the user must do."""
    url = mailbox.links.approval(action)
    if not strangers:
        return (
            f"Not sent yet: the user approves each send. Ask them to open {url} and approve it "
            "there."
        )
    return (
        f"Not sent yet: the user has never written to {', '.join(strangers)[:500]}, and must "
        f"confirm. You cannot do that for them. Ask them to approve it at {url} or to send the "
        "draft themselves, from its view or their mail app."
    )


def settle_if_gone(mailbox: Mailbox, action: Action) -> State:
    """The state of a waiting send, which is settled first if its draft is gone."""
    assert action.draft_id
    if all(draft.draft_id != action.draft_id for draft in mailbox.provider.known_drafts()):
        with suppress(ProviderError):
            try:
                mailbox.provider.drafts.get(action.draft_id, raw=False)
            except Gone as gone:
                settle_without_draft(mailbox, action, gone)
    return action.state


def settle_without_draft(mailbox: Mailbox, action: Action, gone: Gone) -> None:
    """For a send that has not begun, and whose draft the user sent or discarded in Gmail."""
    if sent := _sent_elsewhere(mailbox, action, gone):
        finish(mailbox, action, sent)
    else:
        error = "Its draft was sent or discarded in another mail app."
        mailbox.outbox.move(action, State.CANCELLED, error=error, error_status=404)


def _sent_elsewhere(mailbox: Mailbox, action: Action, gone: Gone) -> Sent | None:
    if isinstance(gone, DraftSent):
        return Sent(gone.message_id, gone.thread_id)
    if not action.detail.signs:
        return None
    mailbox.catch_up()
    return find_sent(mailbox, action, action.created_at, draft_is_gone=True)


def finish(mailbox: Mailbox, action: Action, sent: Sent) -> None:
    assert action.draft_id
    detail = Detail(
        thread_id=sent.thread_id,
        message_id=sent.message_id,
        follow_up_at=action.detail.follow_up_at,
    )
    handed_over, to_file, now = action.detail.message_id, None, mailbox.clock()
    with mailbox.outbox.writing() as writer:
        at = action.started_at or now
        is_done = writer.move(action, State.DONE, detail=detail, error=None, started_at=at)
        if is_done and handed_over and not mailbox.provider.capabilities.send_consumes_draft:
            to_file = filing.enqueue(writer, action, handed_over, sent.copy, now)
            writer.after_commit.append(mailbox.draft_changes.wake)
    mailbox.provider.drafts.store(action.draft_id, None)
    with suppress(ProviderError, Refusal):
        if to_file:
            filing.carry(mailbox, to_file)
        mailbox.catch_up()  # So that the caller's next read shows the thread as answered.


def follow_edit(
    writer: Writer, mailbox: Mailbox, draft_id: str, letter: Letter, *, is_undo: bool
) -> None:
    """An edit holds a scheduled send at once, and undoing it in time lets the send go again."""
    for send in sends_of(mailbox, draft_id)[-1:]:
        error, is_same = f"{changed_since(send)} {_INTACT}", send.detail.revision == letter.revision
        was_held = send.state == State.HELD and send.error == error
        if send.state == State.SCHEDULED and not is_same:
            writer.move(send, State.HELD, error=error, error_status=400)
        elif was_held and is_undo and is_same and (send.due_at or 0) > mailbox.clock():
            writer.move(send, State.SCHEDULED, error=None, error_status=None, reported=False)
            writer.after_commit.append(mailbox.draft_changes.wake)


def _hold(mailbox: Mailbox, action: Action, why: str) -> None:
    mailbox.outbox.move(action, State.HELD, error=f"{why} {_INTACT}", error_status=400)


def _settle(mailbox: Mailbox, action: Action) -> float | None:
    assert action.draft_id and action.started_at is not None
    waited = mailbox.clock() - action.started_at
    try:
        mailbox.provider.drafts.get(action.draft_id, raw=False)
        draft_is_gone = False
    except DraftSent as already:
        finish(mailbox, action, Sent(already.message_id, already.thread_id))
        return None
    except Gone:
        draft_is_gone = True
    if not mailbox.catch_up():
        return 1
    if sent := find_sent(mailbox, action, action.started_at, draft_is_gone):
        finish(mailbox, action, sent)
        return None
    is_proof = not draft_is_gone and mailbox.provider.capabilities.send_consumes_draft
    if is_proof and waited >= GRACE and not mailbox.provider.progress().left(Tier.NEW):
        # A send consumes its draft, so this one never happened. Even so, only a person retries.
        _hold(mailbox, action, "Gmail never answered, and a minute later the draft was unsent.")
        return None
    return min(max(1, waited), HOUR if draft_is_gone or waited >= GRACE else GRACE - waited)
