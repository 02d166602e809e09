"""Sends whose answer was lost. SMTP leaves no proof either way, so a person can settle them."""

from dataclasses import dataclass
from typing import NamedTuple

from index.errors import Conflict, NotFound
from index.records import Address
from index.state.outbox import Action, Kind, Outbox, State
from ingest.provider import Gone, Sent
from workers.inboxes.mailbox import Mailbox
from workers.inboxes.mailboxes import Mailboxes
from workers.inboxes.provider_errors import calling_provider
from workers.mail.drafts import draft_card
from workers.outbox import sending

NOT_SENT = "The user has found that this was not sent. The draft can be sent again."


class UnknownSend(NamedTuple):
    id: str
    inbox_name: str
    client: str
    at: float
    subject: str | None
    """None if its draft is gone."""
    to: list[Address]


@dataclass(frozen=True)
class UnknownSends:
    """Lists a user's sends that are in doubt, and records their decision. It never sends."""

    mailboxes: Mailboxes
    outbox: Outbox

    def of(self, user_id: str) -> list[UnknownSend]:
        return [
            _described(mailbox, send)
            for mailbox in self.mailboxes.of(user_id)
            for send in self.outbox.in_state(mailbox.id, [State.UNKNOWN], Kind.SEND)
        ]

    def decide(self, user_id: str, send_id: str, *, was_sent: bool) -> None:
        mailbox = self.mailboxes.one(user_id, self._send(user_id, send_id).inbox_id)
        with mailbox.working_on("drain"), calling_provider(mailbox):
            send = self._send(user_id, send_id)
            if send.state == State.UNKNOWN:
                sending.advance(mailbox, send)  # Proof may have come since the page was drawn.
            if send.state == State.DONE and not was_sent:
                raise Conflict("This was sent: it is in Sent.")
            if send.state == State.UNKNOWN and was_sent:
                thread_id = send.detail.thread_id or ""
                sending.finish(mailbox, send, Sent("", thread_id, _copy(mailbox, send)))
            elif send.state == State.UNKNOWN:
                self.outbox.move(send, State.HELD, error=NOT_SENT, error_status=400, reported=True)
            elif was_sent and send.state != State.DONE:
                raise Conflict("This has been settled already, as not sent.")
        mailbox.reload_troubles()

    def _send(self, user_id: str, send_id: str) -> Action:
        for action in self.outbox.request(user_id, send_id):
            if action.kind == Kind.SEND:
                return action
        raise NotFound("There is no such send.")


def _copy(mailbox: Mailbox, send: Action) -> bytes:
    """What was handed over, unless the draft has been edited or discarded since."""
    try:
        draft = mailbox.provider.drafts.get(send.draft_id or "")
    except Gone:
        return b""
    return draft.raw if draft.id == send.detail.message_id else b""


def _described(mailbox: Mailbox, send: Action) -> UnknownSend:
    card = draft_card(mailbox, send.draft_id)
    return UnknownSend(
        send.id,
        mailbox.inbox.name,
        send.client,
        send.started_at or send.created_at,
        card.subject if card else None,
        card.to if card else [],
    )
