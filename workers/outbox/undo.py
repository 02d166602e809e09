"""Undo: cancel what has not begun, and queue the inverse of what really changed."""

import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from index.clock import Clock
from index.errors import Conflict, NotFound, Unavailable
from index.labels import INBOX, Delta
from index.state.outbox import (
    FOLLOW_UP,
    NOT_BEGUN,
    NOT_MADE,
    WAKE,
    Action,
    Detail,
    Kind,
    Outbox,
    State,
    Writer,
    new_action_id,
)
from ingest.compose import format_addresses
from ingest.mime.text import shown_text
from workers.inboxes.mailbox import Mailbox
from workers.inboxes.mailboxes import Mailboxes
from workers.mail.drafts import draft_card
from workers.mail.pending import ONE_THREAD
from workers.mail.send_status import send_status
from workers.outbox.draft_queue import DraftQueue
from workers.outbox.draft_update import DraftUpdater
from workers.outbox.follow_ups import restore_replaced
from workers.outbox.label_changes import (
    LabelChange,
    Skipped,
    conflicts,
    current,
    enqueue,
)
from workers.outbox.requester import Requester
from workers.outbox.snoozes import snooze_again


@dataclass
class Undone:
    action: str = ""
    """The verb of what was undone."""
    summary: str = ""
    changed: int = 0
    conflicts: list[Skipped] = field(default_factory=list)


@dataclass(frozen=True)
class Undo:
    """Lists what was done to a user's mail, and takes one request back."""

    mailboxes: Mailboxes
    outbox: Outbox
    queue: DraftQueue
    updater: DraftUpdater
    clock: Clock

    def history(self, user_id: str, offset: int, limit: int) -> tuple[list[Action], int]:
        """A page of actions, newest first, and how many there are."""
        return self.outbox.recent(user_id, offset, limit)

    def undo(
        self, requester: Requester, undo_id: str | None, to_json: Callable[[Undone], str]
    ) -> Undone:
        user_id = requester.user_id
        if requester.claim and requester.claim.action_id:
            # An earlier attempt under this idempotency key queued the undo of an edit.
            return self._undo_edit(requester, requester.claim.action_id)
        undo_id = undo_id or self.outbox.latest_undoable(user_id, requester.actor, self.clock())
        if undo_id is None:
            raise NotFound(
                "There is nothing to undo that this key, app or browser did.",
                hint="get_triage_activity lists every action with its undo id.",
            )
        if ONE_THREAD in undo_id:
            return self._cancel_one(requester, undo_id, to_json)
        while True:
            actions = self.outbox.request(user_id, undo_id)
            if actions and actions[0].kind == Kind.UPDATE_DRAFT and actions[0].state == State.DONE:
                return self._undo_edit(requester, undo_id)
            # Planning opens the inboxes' files, so it comes before the node-wide lock is taken.
            undone, steps = self._plan(requester, actions)
            with self.outbox.writing() as writer:
                if writer.request(user_id, undo_id) != actions:
                    continue  # A worker has moved one of them on meanwhile.
                for step in steps:
                    step(writer)
                writer.mark_undone(undo_id, self.clock())
                if requester.claim:
                    requester.claim.record(writer.connection, to_json(undone))
            return undone

    def _cancel_one(
        self, requester: Requester, undo_id: str, to_json: Callable[[Undone], str]
    ) -> Undone:
        """One thread's share of a request that set several reminders."""
        action_id, _, thread_id = undo_id.partition(ONE_THREAD)
        for action in self.outbox.request(requester.user_id, action_id):
            mailbox = self._mailbox(action)
            cards = mailbox.index.cards(action.message_ids).values()
            ids = [card.id for card in cards if card.thread_id == thread_id]
            if ids and action.state == State.SCHEDULED:
                name = "snooze" if action.verb == WAKE else "follow-up"
                undone = Undone(name.replace("-", "_"), f"Cancelled the {name}.", len(ids))
                change = LabelChange(self.outbox, requester, "unsnooze")
                if action.verb == WAKE:
                    change.add(mailbox, ids, frozenset({INBOX}))
                else:
                    self.outbox.move(action, State.CANCELLED)
                change.commit(to_json(undone))
                return undone
        raise NotFound("Nothing with this id is pending.", hint="list_pending lists what is.")

    def _plan(
        self, requester: Requester, actions: list[Action]
    ) -> tuple[Undone, list[Callable[[Writer], None]]]:
        first = _check(actions, self.clock())
        if first.kind == Kind.UPDATE_DRAFT and first.state not in (State.QUEUED, State.HELD):
            raise Conflict("This edit is on its way to the server. Undo it once it has arrived.")
        undone, inverse_id = Undone(first.verb), new_action_id()
        steps: list[Callable[[Writer], None]] = []
        wakes = [one for one in actions if one.verb == WAKE and one.state == State.SCHEDULED]
        for action in actions:
            mailbox = self._mailbox(action)
            if action.detail.unsnoozed and action.state != State.FAILED:
                steps.append(partial(snooze_again, mailbox=mailbox, move=action))
            if action.verb == FOLLOW_UP and action.state == State.SCHEDULED:
                steps.append(partial(restore_replaced, mailbox=mailbox, follow_up=action))
            if action.state == State.QUEUED and not action.undoable:
                continue  # A snooze that has ended: its mail is on the way back already.
            if action.state in (*NOT_BEGUN, State.HELD):
                steps.append(partial(_cancel, mailbox=mailbox, action=action))
                undone.changed += action.changed
            elif action.undoable and (deltas := _inverse(mailbox, action, wakes, undone)):
                inverse = requester.action(
                    mailbox, Kind.LABELS, f"undo {action.verb}", id=inverse_id
                )
                inverse.detail = Detail(deltas, guarded=True)
                inverse.changed = len(inverse.message_ids)
                steps.append(partial(enqueue, mailbox=mailbox, action=inverse))
                undone.changed += inverse.changed
        undone.summary = self._summary(first, undone)
        return undone, steps

    def _undo_edit(self, requester: Requester, undo_id: str) -> Undone:
        """Write back what an edit replaced, and wait for Gmail as an edit does."""

        def accept() -> Action:
            edit = _check(self.outbox.request(requester.user_id, undo_id), self.clock())
            assert edit.draft_id
            mailbox = self._mailbox(edit)
            inverse = self.updater.stored_inverse(mailbox, edit)
            return self.queue.update(
                requester, mailbox, edit.draft_id, inverse, f"undo {edit.verb}"
            )

        try:
            inverse = self.queue.once(requester, accept)
        except Conflict as conflict:
            edit = self.outbox.request(requester.user_id, undo_id)[0]
            raise Conflict(f"{conflict}{self._replaced_text(edit)}") from None
        fields = " and ".join(inverse.detail.fields) or "text"
        summary = f"Undid an edit: restored the {fields} of {self._draft_named(inverse)}."
        outcomes = {"scheduled": " It is scheduled again.", "held": " Its send is held."}
        summary += outcomes.get(
            send_status(self._mailbox(inverse), inverse.draft_id or "").state, ""
        )
        return Undone(inverse.verb.removeprefix("undo "), summary, changed=1)

    def _replaced_text(self, edit: Action) -> str:
        """What could not be put back, in words, so that the caller can still merge it in."""
        if not edit.can_undo(self.clock()):
            return ""
        inverse = self.updater.stored_inverse(self._mailbox(edit), edit)
        if inverse.words:
            inverse.body = shown_text(inverse.words.text, inverse.words.html)
        people = {"to": inverse.to, "cc": inverse.cc, "bcc": inverse.bcc}
        texts = {name: format_addresses(some) for name, some in people.items() if some}
        texts |= {name: text for name in ("subject", "body") if (text := getattr(inverse, name))}
        return f" The edit replaced: {json.dumps(texts, ensure_ascii=False)}" if texts else ""

    def _summary(self, action: Action, undone: Undone) -> str:
        if action.kind == Kind.SEND:
            send = "scheduled send" if action.due_at else "send"
            return f"Cancelled the {send} of {self._draft_named(action)}. The draft is intact."
        if action.kind == Kind.UPDATE_DRAFT:
            return f"Cancelled an edit to {self._draft_named(action)} before it was made."
        if action.verb == FOLLOW_UP and action.state == State.SCHEDULED:
            was_moved = action.detail.follow_up_at
            return (
                "Restored the follow-up's earlier time."
                if was_moved
                else "Cancelled the follow-up."
            )
        summary = f"Undid “{action.verb}” on {_messages(undone.changed)}"
        if undone.conflicts:
            summary += f", and left alone {_messages(len(undone.conflicts))} changed since"
        return f"{summary}."

    def _draft_named(self, action: Action) -> str:
        # A send can be cancelled even if its inbox's files cannot be read.
        with suppress(Unavailable):
            if (card := draft_card(self._mailbox(action), action.draft_id)) and card.subject:
                return f"the draft “{card.subject[:200]}”"
        return f"draft {action.draft_id}"

    def _mailbox(self, action: Action) -> Mailbox:
        return self.mailboxes.one(action.user_id, action.inbox_id)


def _messages(count: int) -> str:
    return "1 message" if count == 1 else f"{count:,} messages"


def _check(actions: list[Action], now: float) -> Action:
    """Returns the action that was asked for, as opposed to one that it set up."""
    first = next((action for action in actions if action.undoable), None)
    if first is None:
        raise NotFound(
            "There is no action with this undo id.", hint="get_triage_activity lists them."
        )
    if any(action.can_undo(now) or action.state == State.SCHEDULED for action in actions):
        return first
    if first.undone_at is not None:
        raise Conflict("This action was undone already.")
    if first.state in NOT_MADE:
        why = first.explanation
        raise Conflict(f"This action did not happen, so there is nothing to undo. {why}".strip())
    if first.kind == Kind.SEND:
        raise Conflict("This message has been handed over, and cannot be called back.")
    raise Conflict("An action can be undone for 7 days, and this one is older.")


def _cancel(writer: Writer, mailbox: Mailbox, action: Action) -> None:
    if action.kind == Kind.SEND or action.state == State.HELD:
        writer.after_commit.append(mailbox.draft_changes.wake)  # Its warning, if any, must go.
    writer.move(action, State.CANCELLED, error=None)
    writer.after_commit.append(partial(mailbox.index.overlay.drop, action.seq))


def _inverse(mailbox: Mailbox, action: Action, wakes: list[Action], undone: Undone) -> list[Delta]:
    """`wakes` are those of a snooze. What a later move has taken out of them stays where it is."""
    asleep = {id for wake in wakes for id in wake.message_ids}
    if action.state == State.FAILED:
        return []
    changed = [id for delta in action.detail.effect for id in delta.ids]
    # The worker fetches these, and then leaves out any that were changed since.
    unseen = mailbox.provider.unfetched(changed)
    held = current(mailbox, changed)
    deltas = []
    for delta in action.detail.effect:
        back, ids = Delta((), delta.remove, delta.add), []
        for message_id in delta.ids:
            if wakes and message_id not in asleep:
                undone.conflicts.append(Skipped(mailbox.id, message_id, "changed_since"))
            elif message_id in unseen:
                ids.append(message_id)
            elif message_id not in held:
                undone.conflicts.append(Skipped(mailbox.id, message_id, "not_found"))
            elif conflicts(back, held[message_id].labels):
                undone.conflicts.append(Skipped(mailbox.id, message_id, "changed_since"))
            else:
                ids.append(message_id)
        if ids:
            deltas.append(Delta(tuple(ids), back.add, back.remove))
    return deltas
