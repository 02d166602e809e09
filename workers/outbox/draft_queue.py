"""Accepting drafts and sends into the outbox. The caller waits for the provider, up to a limit."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import msgspec
from sqlalchemy.exc import OperationalError

from index.errors import (
    Conflict,
    Forbidden,
    Invalid,
    NotFound,
    Refusal,
    TooLarge,
    TryLater,
    Unavailable,
)
from index.state.outbox import NOT_MADE, Action, Detail, Kind, Outbox, State
from ingest.compose import Letter, write_letter
from workers.inboxes.mailbox import Mailbox
from workers.inboxes.mailboxes import Mailboxes
from workers.jobs.scheduler import Scheduler
from workers.mail.coverage import rate_limit
from workers.mail.drafts import require_sending
from workers.outbox.draft_edit import DraftEdit
from workers.outbox.requester import Requester
from workers.outbox.sending import approval_advice

WAIT_SECONDS = 20
_ASK_AGAIN = "To learn the result, call gmail_send with this draft again; it will not send twice."
_REFUSALS = {kind.status: kind for kind in (Conflict, Forbidden, NotFound, TooLarge, Invalid)}


@dataclass(frozen=True)
class DraftQueue:
    """Commits actions on drafts, and waits until the drain job has carried them out."""

    mailboxes: Mailboxes
    outbox: Outbox
    scheduler: Scheduler

    def once(self, requester: Requester, accept: Callable[[], Action]) -> Action:
        """Accept an action, unless an earlier attempt under this idempotency key did; then wait."""
        earlier_id = requester.claim and requester.claim.action_id
        earlier = self.outbox.request(requester.user_id, earlier_id) if earlier_id else []
        return self.finished(requester, earlier[0] if earlier else accept())

    def create(
        self, requester: Requester, mailbox: Mailbox, verb: str, letter: Letter, thread: str | None
    ) -> Action:
        action = requester.action(mailbox, Kind.CREATE_DRAFT, verb, detail=Detail(thread_id=thread))
        return self._accept(requester, mailbox, action, write_letter(letter, mailbox.clock()))

    def update(
        self, requester: Requester, mailbox: Mailbox, draft_id: str, edit: DraftEdit, verb: str
    ) -> Action:
        action = requester.action(mailbox, Kind.UPDATE_DRAFT, verb, draft_id=draft_id, changed=1)
        action.undoable = edit.undoes is None
        return self._accept(requester, mailbox, action, msgspec.msgpack.encode(edit))

    def discard(self, requester: Requester, mailbox: Mailbox, draft_id: str) -> Action:
        action = requester.action(mailbox, Kind.DISCARD_DRAFT, "discard draft", draft_id=draft_id)
        return self._accept(requester, mailbox, action)

    def earlier_send(self, user_id: str, mailboxes: list[Mailbox], draft_id: str) -> Action | None:
        """A send of this draft that was made, or may yet be. There is never a second.

        A rejection counts until it is reported, or asking for the result would ask the user again.
        """
        inboxes = {mailbox.id for mailbox in mailboxes}
        sends = self.outbox.of_draft(user_id, draft_id, Kind.SEND)
        sends = [one for one in sends if one.inbox_id in inboxes]
        for one in sends:
            is_news = one is sends[-1] and one.state == State.REJECTED and not one.reported
            if is_news or one.state not in NOT_MADE:
                return one
        return None

    def send(
        self,
        requester: Requester,
        mailbox: Mailbox,
        draft_id: str,
        at: float | None,
        detail: Detail,
        in_place_of: Action | None = None,
        ask_about: Sequence[str] | None = None,
    ) -> Action:
        """With `ask_about`, which lists any new recipients, it waits for the user."""
        action = requester.action(mailbox, Kind.SEND, "send", draft_id=draft_id, detail=detail)
        action.undoable, action.changed = True, 1
        if at is not None:
            action.state, action.due_at = State.SCHEDULED, at
        if ask_about is not None:
            action.state, action.error = State.AWAITING, approval_advice(mailbox, action, ask_about)
        require_sending(mailbox)
        with self.outbox.writing() as writer:
            # Looked for again under the lock, since two callers may send one draft at once.
            twin = self.earlier_send(requester.user_id, [mailbox], draft_id)
            if twin and twin.state == State.REJECTED and in_place_of is None:
                twin = None
            if twin and twin == in_place_of:
                writer.move(twin, State.CANCELLED, error="A later send took its place.")
                twin = None
            if not twin:
                writer.add(action)
                writer.stop_warning_of(mailbox.id, draft_id)
            if requester.claim:
                requester.claim.record(writer.connection, action_id=(twin or action).id)
        return twin or action

    def finished(self, requester: Requester, action: Action) -> Action:
        """The action once it is done, scheduled or awaiting approval. Any other end is raised."""
        mailbox = self.mailboxes.one(requester.user_id, action.inbox_id)
        try:
            action = self._waited_for(mailbox, action)
        except (Unavailable, OperationalError) as error:
            # The action is committed, so whatever failed since, the answer must not deny it.
            raise _outcome_unknown(action) from error
        if action.state in (State.DONE, State.SCHEDULED, State.AWAITING):
            return action
        if action.state in NOT_MADE:
            if requester.claim:
                requester.claim.action_id = None  # Nothing came of it, so the key is free again.
            refusal = _REFUSALS.get(action.error_status or 0, Refusal)
            raise refusal(action.error or "It was undone.", hint=action.hint)
        if limit := rate_limit(mailbox):
            wait = mailbox.provider.throttle().pause_seconds
            raise TryLater(f"{_still_open(mailbox, action)} {limit}", wait)
        raise Unavailable(_still_open(mailbox, action))

    def _accept(
        self, requester: Requester, mailbox: Mailbox, action: Action, content: bytes | None = None
    ) -> Action:
        require_sending(mailbox)
        with self.outbox.writing() as writer:
            writer.add(action, content)
            if requester.claim:
                requester.claim.record(writer.connection, action_id=action.id)
        return action

    def _waited_for(self, mailbox: Mailbox, action: Action) -> Action:
        self.scheduler.run_soon("drain", mailbox, mailbox.draft_changes)
        deadline = time.monotonic() + (WAIT_SECONDS if self.scheduler.is_started else 0)
        with mailbox.progressed:
            while True:
                found = self.outbox.request(action.user_id, action.id)
                if not found:
                    raise NotFound("The inbox was disconnected.")
                action, left = found[0], deadline - time.monotonic()
                is_due = action.state == State.SCHEDULED and (action.due_at or 0) <= mailbox.clock()
                is_open = is_due or action.state in (State.QUEUED, State.STARTED, State.UNKNOWN)
                if not is_open or left <= 0:
                    break
                mailbox.progressed.wait(left)
        if action.state in (*NOT_MADE, State.AWAITING):
            self.outbox.move(action, action.state, reported=True)
            mailbox.reload_troubles()
        return action


def _outcome_unknown(action: Action) -> Unavailable:
    how = "This was accepted, but Mailpane's storage failed before the outcome was known."
    if action.kind != Kind.SEND:
        hint = "To learn it, repeat the call later with the same idempotency key."
        return Unavailable(how, hint=hint)
    return Unavailable(f"{how} The mail may have been sent.", hint=_ASK_AGAIN)


def _still_open(mailbox: Mailbox, action: Action) -> str:
    server = mailbox.provider.name
    if action.kind != Kind.SEND:
        return (
            f"{server} has not confirmed this yet. It is saved, and will be carried out when it "
            "answers. To learn the result, repeat the call with the same idempotency key."
        )
    if action.state == State.QUEUED:
        return (
            f"{server} has not taken this yet. It is queued, and will be sent if it answers within "
            f"the hour; undo_view_action with undoId {action.id} cancels it. {_ASK_AGAIN}"
        )
    return (
        f"The outcome is unknown: {server} has not said whether this was sent. {_ASK_AGAIN} If it "
        f"stays unknown, the user can say what happened at {mailbox.links.unknown_sends}"
    )
