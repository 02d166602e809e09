"""Carrying drafts and sends to Gmail, each draft's actions in order."""

from contextlib import suppress

import msgspec

from index.errors import Forbidden, NotFound, Refusal
from index.labels import DRAFT
from index.state import curations
from index.state.outbox import NOT_BEGUN, Action, Detail, Kind, State
from ingest.compose import Letter, read_letter, write_letter
from ingest.gmail.client import DraftSent
from ingest.gmail.errors import Gone, GrantRevoked, Rejected
from ingest.gmail.records import DraftRef, Fetched
from ingest.sync.state import drafts_of
from workers.mailbox import Mailbox
from workers.outbox import sending
from workers.outbox.draft_edit import DraftEdit

NO_DRAFT = "Gmail no longer has this draft. It was sent or discarded."


def carry(mailbox: Mailbox) -> None:
    """Sets its own next run, since that must hold even when one draft's failure is raised."""
    if not mailbox.is_gmail:
        return
    waits = [sending.release_due(mailbox)]
    delayed: dict[str | None, Exception] = {}
    states = (State.QUEUED, State.STARTED, State.UNKNOWN)
    for action in mailbox.services.outbox.in_state(mailbox.id, states, Kind.SEND, *_STEPS):
        if action.draft_id and action.draft_id in delayed:
            continue
        try:
            waits.append(_carry_one(mailbox, action))
        except Exception as error:
            # Only this draft waits, so one that keeps failing blocks no other.
            delayed[action.draft_id] = error
        with mailbox.progressed:
            mailbox.progressed.notify_all()
    for wait in waits:
        if wait is not None:
            mailbox.draft_changes.wake(wait)
    if delayed:
        raise next(iter(delayed.values()))


def _carry_one(mailbox: Mailbox, action: Action) -> float | None:
    try:
        if action.kind == Kind.SEND:
            return sending.advance(mailbox, action)
        _STEPS[action.kind](mailbox, action)
        return None
    except GrantRevoked:
        mailbox.note_revoked()
        refusal: Refusal = Forbidden(mailbox.reconnect_advice())
    except Gone:
        if action.draft_id:
            mailbox.mirror.note_draft(action.draft_id, None)
        refusal = NotFound(NO_DRAFT if action.draft_id else "Gmail no longer has that thread.")
    except Rejected as error:
        refusal = Refusal(str(error))
    except Refusal as error:
        if error.status >= 500:
            raise
        refusal = error
    # A send in doubt stays so, whatever keeps us from finding out.
    if action.state != State.UNKNOWN:
        mailbox.services.outbox.move(
            action, State.FAILED, error=str(refusal), error_status=refusal.status
        )
    return None


def _create(mailbox: Mailbox, action: Action) -> None:
    outbox = mailbox.services.outbox
    raw = outbox.content(action)
    draft = None
    if action.state == State.STARTED:
        draft = _made_earlier(mailbox, action, raw)
    else:
        existing = [known.draft_id for known in drafts_of(mailbox.index)]
        detail = Detail(thread_id=action.detail.thread_id, existing=existing)
        outbox.move(action, State.STARTED, detail=detail, started_at=mailbox.services.clock())
    with mailbox.mirror.turn:
        draft = draft or mailbox.gmail.create_draft(raw, action.detail.thread_id, urgent=True)
        _show(mailbox, draft, raw)
    with outbox.writing() as writer:
        writer.move(action, State.DONE, draft_id=draft.draft_id, detail=Detail())
        if action.verb == "reply":
            acted = {"state": "acted", "draft_id": draft.draft_id}
            now = mailbox.services.clock()
            curations.advance(
                writer.connection, mailbox.id, draft.thread_id, **acted, updated_at=now
            )


def _made_earlier(mailbox: Mailbox, action: Action, raw: bytes) -> DraftRef | None:
    """The draft from an attempt whose answer was lost. Gmail may have changed its Message-ID."""
    ours = read_letter(raw)
    for draft in mailbox.mirror.refresh_drafts():
        if draft.draft_id in action.detail.existing:
            continue
        made = mailbox.services.outbox.of_draft(action.user_id, draft.draft_id, Kind.CREATE_DRAFT)
        if all(other.inbox_id != mailbox.id for other in made):
            with suppress(Gone, Refusal):
                theirs = read_letter(mailbox.gmail.get_draft(draft.draft_id, urgent=True)[1].raw)
                if theirs.message_id == ours.message_id or _gist(theirs) == _gist(ours):
                    return draft
    return None


def _gist(letter: Letter) -> object:
    """What survives Gmail's rewriting."""
    people = [person.address.lower() for person in (*letter.to, *letter.cc, *letter.bcc)]
    return people, letter.subject, letter.text.split(), [file.id for file in letter.files]


def _update(mailbox: Mailbox, action: Action) -> None:
    assert action.draft_id
    outbox, now = mailbox.services.outbox, mailbox.services.clock()
    edit = msgspec.msgpack.decode(outbox.content(action), type=DraftEdit)
    # One turn for both calls, so that no sync widens the gap between the check and the write.
    with mailbox.mirror.turn:
        _, message = mailbox.gmail.get_draft(action.draft_id, urgent=True)
        letter = read_letter(message.raw)
        if letter.revision == action.detail.revision:
            mailbox.mirror.note_draft(action.draft_id, message)  # Only the answer was lost.
        else:
            raw = write_letter(edit.applied_to(letter, again=action.state == State.STARTED), now)
            detail = Detail(revision=read_letter(raw).revision)
            outbox.move(action, State.STARTED, detail=detail, started_at=now)
            draft = mailbox.gmail.update_draft(action.draft_id, raw, message.thread_id, urgent=True)
            _show(mailbox, draft, raw)
    outbox.move(action, State.DONE)


def _discard(mailbox: Mailbox, action: Action) -> None:
    assert action.draft_id
    outbox, again = mailbox.services.outbox, action.state == State.STARTED
    outbox.move(action, State.STARTED, started_at=mailbox.services.clock())
    try:
        mailbox.gmail.delete_draft(action.draft_id, urgent=True)
    except Gone as error:
        if not again or isinstance(error, DraftSent):
            raise
    mailbox.mirror.note_draft(action.draft_id, None)
    with outbox.writing() as writer:
        writer.move(action, State.DONE)
        writer.stop_warning_of(mailbox.id, action.draft_id)
        for send in outbox.of_draft(action.user_id, action.draft_id, Kind.SEND):
            if send.inbox_id == mailbox.id and send.state in NOT_BEGUN:
                writer.move(send, State.CANCELLED, error="Its draft was discarded.")


def _show(mailbox: Mailbox, draft: DraftRef, raw: bytes) -> None:
    """Index what we wrote, rather than pay to fetch it back."""
    now_ms = int(mailbox.services.clock() * 1000)
    message = Fetched(draft.message_id, draft.thread_id, frozenset({DRAFT}), 0, now_ms, raw)
    mailbox.mirror.note_draft(draft.draft_id, message)


_STEPS = {Kind.CREATE_DRAFT: _create, Kind.UPDATE_DRAFT: _update, Kind.DISCARD_DRAFT: _discard}
