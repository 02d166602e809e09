"""Recognising a draft in Sent, when Gmail never told us of its sending."""

from hashlib import sha256
from secrets import token_hex

from msgspec.structs import replace

from index.clock import DAY
from index.labels import SENT, pack
from index.state.outbox import Action, Detail
from index.store.sort_key import key_at
from ingest.compose import Letter
from ingest.gmail.records import Sent
from workers.accounts.mailbox import Mailbox


def with_signs(detail: Detail, mailbox: Mailbox, letter: Letter) -> Detail:
    """Add what `find_sent` needs, before the letter can be sent."""
    return replace(
        detail,
        signs=_signs(letter.message_id, letter.subject, [to.address for to in letter.to]),
        existing=list(_recently_sent(mailbox, mailbox.services.clock())),
    )


def find_sent(mailbox: Mailbox, action: Action, since: float, draft_is_gone: bool) -> Sent | None:
    """`since` is when the signs were taken."""
    # Gmail may replace the Message-ID. With the draft gone, subject and recipients are enough.
    proofs = set(action.detail.signs if draft_is_gone else action.detail.signs[:1])
    existing = set(action.detail.existing)
    keys = [key for id, key in _recently_sent(mailbox, since).items() if id not in existing]
    with mailbox.index.folder.opened() as files:
        found = files.bodies.stored(keys)
    for _, mail, _ in found:
        envelope = mail.parsed.envelope
        to = [one.address for one in envelope.to]
        if proofs.intersection(_signs(envelope.rfc_message_id, envelope.subject, to)):
            return Sent(mail.id, mail.thread_id)
    return None


def _recently_sent(mailbox: Mailbox, around: float) -> dict[str, int]:
    sql = "SELECT id, key FROM messages WHERE key >= ? AND contains(mirror, ?)"
    return dict(mailbox.index.query(sql, [key_at(around - DAY), pack([SENT])]))


def _signs(message_id: str, subject: str, to: list[str]) -> list[str]:
    """Two hashes to know a sent message by, the surer first."""
    heading = " ".join([*subject.split(), *sorted(address.lower() for address in to)])
    return [sha256(text.encode()).hexdigest() for text in (message_id or token_hex(), heading)]
