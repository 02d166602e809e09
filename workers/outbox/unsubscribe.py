"""Leaving a mailing list, by the best way that its mail offers."""

from dataclasses import dataclass
from typing import Literal, NamedTuple
from urllib.parse import parse_qsl, unquote

from index.errors import BadGateway, Refusal
from index.state.unsubscribes import Unsubscribes
from ingest.compose import Letter, recipients, reply_to
from ingest.compose.headers import tamed
from ingest.kinds import unsubscribe_offer
from workers.inboxes.mailboxes import Mailboxes
from workers.mail.drafts import senders_of
from workers.mail.lookup import StoredMessage, find_message
from workers.outbox.draft_queue import DraftQueue
from workers.outbox.requester import Requester
from workers.safe_http import SafeHttp

Method = Literal["one_click", "link", "draft"]


class Outcome(NamedTuple):
    method: Method
    url: str | None = None
    draft_id: str | None = None


@dataclass(frozen=True)
class Unsubscriber:
    """Makes a one-click request (RFC 8058), or else finds a link or saves a draft."""

    mailboxes: Mailboxes
    queue: DraftQueue
    web: SafeHttp
    record: Unsubscribes

    def leave(self, requester: Requester, inbox: str | None, message_id: str) -> Outcome:
        message = find_message(self.mailboxes.of(requester.user_id, inbox), message_id)
        outcome, now = self._leave(requester, message), message.mailbox.clock()
        self.record.note(requester.user_id, message.card.sender, outcome.method, now)
        return outcome

    def _leave(self, requester: Requester, message: StoredMessage) -> Outcome:
        mailbox, offer = message.mailbox, unsubscribe_offer(message.parsed().body)
        if offer is None:
            raise Refusal(
                "This message offers no way to unsubscribe, or only one that would take the user "
                "out of their own group."
            )
        if offer.one_click_url:
            form = {"Content-Type": "application/x-www-form-urlencoded"}
            status = self.web.post(offer.one_click_url, b"List-Unsubscribe=One-Click", form)
            if 200 <= status < 300:
                return Outcome("one_click")
            if status >= 500:
                raise BadGateway(f"The sender's server answered {status}. Try again later.")
        if offer.url or not mailbox.provider.capabilities.sends:
            return Outcome("link", url=offer.url or offer.mailto)
        letter = _letter(message, offer.mailto)
        action = self.queue.once(
            requester, lambda: self.queue.create(requester, mailbox, "unsubscribe", letter, None)
        )
        return Outcome("draft", draft_id=action.draft_id)


def _letter(message: StoredMessage, mailto: str) -> Letter:
    """To one address only: a stranger's `cc` and `bcc` are ignored."""
    target, _, query = mailto.partition(":")[2].partition("?")
    fields = {name.lower(): value for name, value in parse_qsl(query.replace("+", "%2B"))}
    reply = reply_to([message.parsed().body], senders_of(message.mailbox), reply_all=False)
    return Letter(
        sender=reply.letter.sender,
        to=recipients(unquote(target), "List-Unsubscribe")[:1],
        subject=tamed(fields.get("subject", "")) or "unsubscribe",
        text=fields.get("body", "unsubscribe"),
    )
