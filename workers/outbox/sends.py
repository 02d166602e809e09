"""Accepting a send: now, later, or once the user has confirmed it."""

from dataclasses import dataclass
from typing import NamedTuple

from index.clock import DAY, MINUTE, Clock
from index.errors import Forbidden, Invalid, NotFound
from index.state.api_keys import asks_first
from index.state.cipher import Cipher
from index.state.outbox import Action, Detail, Outbox, State
from index.state.profiles import Profiles
from ingest.compose import Letter
from workers.inboxes.mailbox import Mailbox
from workers.inboxes.mailboxes import Mailboxes
from workers.mail.drafts import Drafts, FoundDraft
from workers.mail.times import reminder_time, time_typed, written_time, zone_of
from workers.options import NodeOptions
from workers.outbox import awaiting
from workers.outbox.draft_edit import check_revision
from workers.outbox.draft_queue import DraftQueue
from workers.outbox.new_recipients import new_recipients
from workers.outbox.requester import Requester
from workers.outbox.second_reply import other_reply
from workers.outbox.sending import approval_advice, check_sendable, settle_if_gone
from workers.outbox.sent_mail import with_signs

FURTHEST_AHEAD = 366 * DAY


class SendOrder(NamedTuple):
    inbox: str | None
    draft_id: str
    revision: str | None
    """The only content that may go, if the caller names one."""
    send_at: str | None
    again: bool
    follow_up_at: str | None = None
    by_person: bool = False
    """It comes from the composer, so it waits a few seconds in which it can be undone."""


class Confirmation(NamedTuple):
    """A send that waits because it goes to someone new, with its draft as it is now."""

    mailbox: Mailbox
    action: Action
    letter: Letter
    strangers: list[str]

    @property
    def advice(self) -> str:
        return approval_advice(self.mailbox, self.action, self.strangers)


@dataclass(frozen=True)
class Sends:
    """Queues sends, and takes the user's confirmation by way of an MCP host."""

    mailboxes: Mailboxes
    drafts: Drafts
    queue: DraftQueue
    outbox: Outbox
    profiles: Profiles
    options: NodeOptions
    clock: Clock

    def send(self, requester: Requester, order: SendOrder) -> Action:
        """The send once it is done, scheduled or waiting for the user. Other ends are raised."""
        return self.queue.once(requester, lambda: self._accept(requester, order))

    def confirmation(self, requester: Requester, action: Action) -> Confirmation | None:
        if action.state != State.AWAITING or not asks_first(requester.scopes):
            return None
        found = self.drafts.find(
            action.user_id, action.inbox_id, action.draft_id or "", fresh=False
        )
        letter = self.drafts.open(found).letter
        strangers = self._strangers(requester, letter)
        return Confirmation(found.mailbox, action, letter, strangers) if strangers else None

    def due_text(self, send: Action) -> str:
        """When a scheduled send would go, in the user's time zone."""
        zone = zone_of(self.profiles.of(send.user_id))
        return written_time(send.due_at, zone) if send.due_at else ""

    def trusts_host(self, requester: Requester) -> bool:
        """Whether this caller's MCP host may say that the person confirmed.

        Whoever holds a key can pose as a host. And the approval guard asks for a signed-in browser.
        """
        needs_approval = self.outbox.guards_of(requester.user_id).needs_approval
        return requester.method != "api_key" and not needs_approval

    def decide(self, requester: Requester, asked: Confirmation, *, send: bool) -> Action:
        if send:
            awaiting.release(asked.mailbox, asked.action, asked.letter, approved=False)
        else:
            awaiting.reject(asked.mailbox, asked.action)
        return self.queue.finished(requester, asked.action)

    def view_token(self, requester: Requester, asked: Confirmation) -> str:
        """Lets this caller's composer view confirm exactly this text."""
        return self._cipher.seal((requester.actor, asked.action.id, asked.letter.revision))

    def confirm(self, requester: Requester, token: str, *, has_host: bool) -> Action:
        sealed = self._cipher.unseal(token, tuple[str, str, str])
        if not (
            sealed and sealed[0] == requester.actor and has_host and self.trusts_host(requester)
        ):
            raise Forbidden("Only the user can confirm a send.", hint="Give them its approval_url.")
        _, action_id, revision = sealed
        if not (found := self.outbox.request(requester.user_id, action_id)):
            raise NotFound("There is no such send.")
        action = found[0]
        if action.state == State.AWAITING:
            mailbox = self.mailboxes.one(action.user_id, action.inbox_id)
            letter = awaiting.current_letter(mailbox, action)
            awaiting.require_as_shown(letter, revision)
            awaiting.release(mailbox, action, letter, approved=False)
        return self.queue.finished(requester, action)

    @property
    def _cipher(self) -> Cipher:
        return Cipher(self.options.secret_key, "send confirmation")

    def _accept(self, requester: Requester, order: SendOrder) -> Action:
        user_id, inbox, draft_id = requester.user_id, order.inbox, order.draft_id
        earlier = self.queue.earlier_send(user_id, self.mailboxes.of(user_id, inbox), draft_id)
        # A rejection is news only to the agent that asked. The person made it themselves.
        is_news = earlier and earlier.actor == requester.actor and not order.by_person
        if earlier and earlier.state == State.REJECTED and not is_news:
            earlier = None
        if earlier and not self._can_be_replaced(earlier):
            return earlier
        at = self._time(user_id, order.send_at) if order.send_at else None
        follow_up_at = self._follow_up_time(user_id, order, at)
        if at is None and earlier is None and not (asks_first(requester.scopes) or order.by_person):
            mailbox = self.drafts.find(user_id, inbox, draft_id, fresh=False).mailbox
            detail = Detail(revision=order.revision, again=order.again, follow_up_at=follow_up_at)
            return self.queue.send(requester, mailbox, draft_id, None, detail)
        try:
            found = self.drafts.find(user_id, inbox, draft_id, fresh=True)
        except NotFound:
            if earlier:
                mailbox = self.mailboxes.one(user_id, earlier.inbox_id)
                if settle_if_gone(mailbox, earlier) == State.DONE:
                    return earlier
            raise
        return self._accept_as_read(requester, order, found, at, earlier)

    def _accept_as_read(
        self,
        requester: Requester,
        order: SendOrder,
        found: FoundDraft,
        at: float | None,
        earlier: Action | None,
    ) -> Action:
        """The send is tied to the revision that is checked here, and no other can leave."""
        mailbox, letter = found.mailbox, self.drafts.open(found).letter
        guards = self.outbox.guards_of(requester.user_id)
        check_revision(letter, order.revision)
        check_sendable(letter, guards)
        strangers, again = self._strangers(requester, letter), order.again
        must_ask = guards.needs_approval or bool(strangers)
        follow_up_at = self._follow_up_time(requester.user_id, order, at)
        if earlier:
            # The approval page shows the draft as it is then, so an edit does not spoil a request.
            is_awaiting = earlier.state == State.AWAITING
            stands = must_ask if is_awaiting else earlier.detail.revision == letter.revision
            again = again or earlier.detail.again
            is_same = follow_up_at in (None, earlier.detail.follow_up_at)
            follow_up_at = follow_up_at or earlier.detail.follow_up_at
            if (
                stands
                and is_same
                and at in (None, earlier.due_at)
                and again == earlier.detail.again
            ):
                return earlier
            if at is None and (stands or is_awaiting) and (earlier.due_at or 0) > self.clock():
                at = earlier.due_at
        if at is None and order.by_person and not must_ask:
            at = self.clock() + self.options.undo_send_seconds
        if not again and (refusal := other_reply(mailbox, order.draft_id, letter)):
            raise refusal
        detail = with_signs(
            Detail(revision=letter.revision, again=again, follow_up_at=follow_up_at),
            mailbox,
            letter,
        )
        # Asked now, so that the user need not be there when a scheduled send is due.
        ask_about = strangers if must_ask else None
        return self.queue.send(requester, mailbox, order.draft_id, at, detail, earlier, ask_about)

    def _strangers(self, requester: Requester, letter: Letter) -> list[str]:
        if not asks_first(requester.scopes):
            return []
        return new_recipients(self.mailboxes.of(requester.user_id), letter)

    def _can_be_replaced(self, send: Action) -> bool:
        is_ahead = send.state == State.SCHEDULED and (send.due_at or 0) > self.clock()
        return is_ahead or send.state == State.AWAITING

    def _follow_up_time(
        self, user_id: str, order: SendOrder, sent_at: float | None
    ) -> float | None:
        if not order.follow_up_at:
            return None
        zone = zone_of(self.profiles.of(user_id))
        at = reminder_time(order.follow_up_at, "follow_up_at", zone, self.clock())
        if sent_at and at <= sent_at:
            raise Invalid("`follow_up_at` must be later than `send_at`.")
        return at

    def _time(self, user_id: str, typed: str) -> float:
        at, now = time_typed(typed, "send_at", zone_of(self.profiles.of(user_id))), self.clock()
        if not now - MINUTE < at < now + FURTHEST_AHEAD:
            raise Invalid(
                "`send_at` must be in the future, by at most a year. Omit it to send now."
            )
        return at
