"""Recognising a draft in Sent, when Gmail never told us of its sending."""

from hashlib import sha256
from secrets import token_hex

from msgspec.structs import replace

from index.clock import DAY
from index.labels import SENT
from index.state.outbox import Action, Detail
from ingest.compose import Letter
from ingest.provider import Sent
from workers.inboxes.mailbox import Mailbox


def with_signs(detail: Detail, mailbox: Mailbox, letter: Letter) -> Detail:
    """Add what `find_sent` needs, before the letter can be sent."""
    return replace(
        detail,
        signs=_signs(letter.message_id, letter.subject, [to.address for to in letter.to]),
        existing=list(_recently_sent(mailbox, mailbox.clock())),
    )


def find_sent(mailbox: Mailbox, action: Action, since: float, draft_is_gone: bool) -> Sent | None:
    """`since` is when the signs were taken."""
    # Gmail may replace the Message-ID. With the draft gone, subject and recipients are enough.
    proofs = set(action.detail.signs if draft_is_gone else action.detail.signs[:1])
    existing = set(action.detail.existing)
    keys = [key for id, key in _recently_sent(mailbox, since).items() if id not in existing]
    for mail in mailbox.index.as_added(keys):
        envelope = mail.parsed.envelope
        to = [one.address for one in envelope.to]
        if proofs.intersection(_signs(envelope.rfc_message_id, envelope.subject, to)):
            return Sent(mail.id, mail.thread_id)
    return None


def is_in_sent(mailbox: Mailbox, thread_id: str, letter: Letter) -> bool:
    """A mail program that sends by SMTP can leave its draft behind."""
    mailbox.provider.drafts.fetch_sent_in(thread_id)
    keys = [one.key for one in mailbox.index.mirror.thread(thread_id) if SENT in one.labels]
    ids = {mail.envelope.rfc_message_id for mail in mailbox.index.parsed(keys).values()}
    return bool(letter.message_id) and letter.message_id in ids


def _recently_sent(mailbox: Mailbox, around: float) -> dict[str, int]:
    return {one.id: one.key for one in mailbox.index.mirror.with_label(SENT, around - DAY)}


def _signs(message_id: str, subject: str, to: list[str]) -> list[str]:
    """Two hashes to know a sent message by, the surer first."""
    heading = " ".join([*subject.split(), *sorted(address.lower() for address in to)])
    return [sha256(text.encode()).hexdigest() for text in (message_id or token_hex(), heading)]
