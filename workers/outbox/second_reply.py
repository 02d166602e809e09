"""Noticing that a thread was answered while a reply to it was still a draft."""

import re

from index.errors import Conflict
from index.labels import SENT, pack
from index.records import Nature
from index.state.outbox import Kind, State
from index.store.sort_key import thread_key, time_of
from ingest.compose import Letter
from ingest.gmail.sync.state import drafts_of
from workers.accounts.mailbox import Mailbox

CLOCK_SKEW = 5
"""Gmail dates sent mail by its own clock, to the second."""
RECENT_SENDS = 100

_FORWARD = re.compile(r"\s*fwd?\s?:", re.IGNORECASE)


class AlreadyAnswered(Conflict):
    def __init__(self, *, surely: bool) -> None:
        super().__init__(
            f"Another message {'was' if surely else 'may have been'} sent in this thread after "
            "this reply was written, so this one was not sent. The draft is intact. Read the "
            "thread; if the user wants both, call gmail_send with again: true."
        )


def is_reply(letter: Letter) -> bool:
    return bool(letter.in_reply_to) and not _FORWARD.match(letter.subject)


def fetch_replies(mailbox: Mailbox, thread_id: str) -> None:
    """Index what was sent in a thread just now, which the history may not have told yet."""
    recent = mailbox.gmail.list_messages([SENT], limit=RECENT_SENDS, urgent=True)
    mailbox.mirror.fetch_now(id for id, thread in recent.messages if thread == thread_id)


def other_reply(mailbox: Mailbox, draft_id: str, letter: Letter) -> AlreadyAnswered | None:
    """The refusal, if the index or the outbox knows of a message sent since the draft was made."""
    draft = next((one for one in drafts_of(mailbox.index) if one.draft_id == draft_id), None)
    if draft is None or not is_reply(letter):
        return None
    outbox, now = mailbox.services.outbox, mailbox.services.clock()
    for send in outbox.in_state(mailbox.id, [State.STARTED, State.UNKNOWN], Kind.SEND):
        is_rival = send.draft_id != draft_id and send.detail.thread_id == draft.thread_id
        if is_rival and (send.started_at or now) >= _made_at(mailbox, draft_id, draft.message_id):
            return AlreadyAnswered(surely=False)
    with mailbox.index.reading() as files:
        rows = files.tables.query(
            "SELECT key, contains(mirror, ?) AND nature != ? FROM messages WHERE thread = ?",
            [pack([SENT]), int(Nature.MACHINE_REPLY), thread_key(draft.thread_id)],
        )
        if not any(is_sent for _, is_sent in rows):
            return None
        parsed = files.bodies.parsed(key for key, _ in rows)
    rfc_ids = {key: mail.envelope.rfc_message_id for key, mail in parsed.items()}
    # Whoever wrote the reply had the message that it answers before them, and all earlier ones.
    seen = {letter.in_reply_to, *letter.references}
    since = max(
        _made_at(mailbox, draft_id, draft.message_id) - CLOCK_SKEW,
        min((time_of(key) for key, id in rfc_ids.items() if id == letter.in_reply_to), default=0),
    )
    later = (key for key, is_sent in rows if is_sent and time_of(key) >= since)
    if any(rfc_ids.get(key) not in seen for key in later):
        return AlreadyAnswered(surely=True)
    return None


def _made_at(mailbox: Mailbox, draft_id: str, message_id: str) -> float:
    """0 if it is not known: Gmail dates a draft by its last edit, which may be an agent's."""
    outbox, user_id = mailbox.services.outbox, mailbox.inbox.user_id
    for made in outbox.of_draft(user_id, draft_id, Kind.CREATE_DRAFT):
        if made.inbox_id == mailbox.id:
            return made.created_at
    card = mailbox.index.cards([message_id]).get(message_id)
    if card is None or outbox.of_draft(user_id, draft_id, Kind.UPDATE_DRAFT):
        return 0
    return time_of(card.key)
