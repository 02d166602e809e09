"""Carrying drafts and sends to Gmail, each draft's actions in order."""

from contextlib import suppress

from index.byte_budget import ByteBudget
from index.errors import Conflict, NotFound, Refusal
from index.state import curations
from index.state.outbox import Action, Detail, Kind, State
from ingest.compose import read_letter
from ingest.provider import Gone, GrantRevoked, ProviderError, Rejected
from workers.inboxes.mailbox import Mailbox
from workers.mail.drafts import draft_card
from workers.outbox import filing, sending
from workers.outbox.draft_copies import drafts_since, grew_from, index_afresh, read_back, sent_since
from workers.outbox.draft_discard import carry_discard
from workers.outbox.draft_update import DraftUpdater

_KINDS = (Kind.CREATE_DRAFT, Kind.UPDATE_DRAFT, Kind.DISCARD_DRAFT, Kind.SEND, Kind.FILE_SENT)
_COPIES = 8
"""A draft is in memory about this many times while it is written and read back."""
NO_DRAFT = "The account no longer has this draft. It was sent or discarded."


def carry(mailbox: Mailbox, updater: DraftUpdater, budget: ByteBudget) -> None:
    """Sets its own next run, since that must hold even when one draft's failure is raised."""
    if not mailbox.provider.capabilities.sends:
        return
    waits = [sending.release_due(mailbox)]
    delayed: dict[str | None, Exception] = {}
    states = (State.QUEUED, State.STARTED, State.UNKNOWN)
    for action in mailbox.outbox.in_state(mailbox.id, states, *_KINDS):
        if action.draft_id and action.draft_id in delayed:
            continue
        try:
            with budget.reserve(action.user_id, _COPIES * _size(mailbox, action)):
                waits.append(_carry_one(mailbox, action, updater))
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


def _size(mailbox: Mailbox, action: Action) -> int:
    """Of the draft as it is, and of what the action adds."""
    card = draft_card(mailbox, action.draft_id)
    drafts = mailbox.index.parsed([card.key]).values() if card else ()
    return mailbox.outbox.content_size(action) + sum(draft.body.size for draft in drafts)


def _carry_one(mailbox: Mailbox, action: Action, updater: DraftUpdater) -> float | None:
    try:
        if action.kind == Kind.SEND:
            wait = sending.advance(mailbox, action)
            if action.state == State.HELD and action.due_at:
                _show_as_checked(mailbox, action)
            return wait
        steps = {
            Kind.CREATE_DRAFT: _create,
            Kind.DISCARD_DRAFT: carry_discard,
            Kind.FILE_SENT: filing.carry,
        }
        steps.get(action.kind, updater.carry)(mailbox, action)
        return None
    except GrantRevoked:
        mailbox.note_revoked()
        refusal: Refusal = mailbox.reconnect_refusal()
    except Gone:
        if action.draft_id:
            mailbox.provider.drafts.store(action.draft_id, None)
        refusal = NotFound(NO_DRAFT if action.draft_id else "That thread is gone.")
    except Rejected as error:
        refusal = Refusal(str(error))
    except Refusal as error:
        if error.status >= 500:
            raise
        refusal = error
        if isinstance(error, Conflict):
            _show_as_checked(mailbox, action)
    # A send in doubt stays so, whatever keeps us from finding out.
    if action.state != State.UNKNOWN:
        mailbox.outbox.refuse(action, State.FAILED, refusal)
    return None


def _show_as_checked(mailbox: Mailbox, action: Action) -> None:
    """Whoever reads the draft again must get the copy that their revision was refused for."""
    if action.draft_id:
        with suppress(ProviderError):
            index_afresh(mailbox, action.draft_id)


def _create(mailbox: Mailbox, action: Action) -> None:
    outbox = mailbox.outbox
    raw, thread_id = outbox.content(action), action.detail.thread_id
    if action.state != State.STARTED:
        existing = [known.draft_id for known in mailbox.provider.known_drafts()]
        detail = Detail(thread_id=thread_id, existing=existing)
        outbox.move(action, State.STARTED, detail=detail, started_at=mailbox.clock())
        draft_id = None
    else:
        draft_id = action.draft_id or _made_earlier(mailbox, action, raw)
    with mailbox.provider.lock:
        draft_id = draft_id or mailbox.provider.drafts.create(raw, thread_id).draft_id
        try:
            stored = read_back(mailbox, draft_id)
        except ProviderError:
            outbox.move(action, State.STARTED, draft_id=draft_id)  # The retry need not look for it.
            raise
    with outbox.writing() as writer:
        writer.move(action, State.DONE, draft_id=draft_id, detail=Detail())
        if action.verb == "reply" and stored:
            acted = {"state": "acted", "draft_id": draft_id}
            now = mailbox.clock()
            curations.advance(
                writer.connection, mailbox.id, stored.thread_id, **acted, updated_at=now
            )


def _made_earlier(mailbox: Mailbox, action: Action, raw: bytes) -> str | None:
    """The id of the draft from an attempt whose answer was lost, if that attempt made one."""
    ours = read_letter(raw)
    for draft_id, theirs in drafts_since(mailbox, action):
        if grew_from(theirs, ours):
            return draft_id
    if any(grew_from(theirs, ours) for theirs in sent_since(mailbox, action)):
        raise Conflict("This draft was saved, and has since been sent from another mail app.")
    return None
