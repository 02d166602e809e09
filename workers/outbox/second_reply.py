"""Noticing that a thread was answered while a reply to it was still a draft."""

from index.errors import Conflict
from index.labels import SENT
from index.records import Nature
from index.sort_key import time_of
from index.state.outbox import Kind, State
from ingest.compose import Letter
from ingest.compose.replies import is_forward
from workers.inboxes.mailbox import Mailbox

CLOCK_SKEW = 5
"""Gmail dates sent mail by its own clock, to the second."""


class AlreadyAnswered(Conflict):
    def __init__(self, *, surely: bool) -> None:
        super().__init__(
            f"Another message {'was' if surely else 'may have been'} sent in this thread after "
            "this reply was written, so this one was not sent. The draft is intact.",
            hint="Read the thread; if the user wants both, call gmail_send with again: true.",
        )


def is_reply(letter: Letter) -> bool:
    return bool(letter.in_reply_to) and not is_forward(letter.subject)


def other_reply(mailbox: Mailbox, draft_id: str, letter: Letter) -> AlreadyAnswered | None:
    """The refusal, if the index or the outbox knows of a message sent since the draft was made."""
    draft = next((one for one in mailbox.provider.known_drafts() if one.draft_id == draft_id), None)
    if draft is None or not is_reply(letter):
        return None
    outbox, now = mailbox.outbox, mailbox.clock()
    for send in outbox.in_state(mailbox.id, [State.STARTED, State.UNKNOWN], Kind.SEND):
        is_rival = send.draft_id != draft_id and send.detail.thread_id == draft.thread_id
        if is_rival and (send.started_at or now) >= _made_at(mailbox, draft_id, draft.message_id):
            return AlreadyAnswered(surely=False)
    thread = mailbox.index.mirror.thread(draft.thread_id)
    sent = [m.key for m in thread if SENT in m.labels and m.nature != Nature.MACHINE_REPLY]
    if not sent:
        return None
    parsed = mailbox.index.parsed(message.key for message in thread)
    rfc_ids = {key: mail.envelope.rfc_message_id for key, mail in parsed.items()}
    # Whoever wrote the reply had the message that it answers before them, and all earlier ones.
    seen = {letter.in_reply_to, *letter.references}
    since = max(
        _made_at(mailbox, draft_id, draft.message_id) - CLOCK_SKEW,
        min((time_of(key) for key, id in rfc_ids.items() if id == letter.in_reply_to), default=0),
    )
    later = (key for key in sent if time_of(key) >= since)
    if any(rfc_ids.get(key) not in seen for key in later):
        return AlreadyAnswered(surely=True)
    return None


def _made_at(mailbox: Mailbox, draft_id: str, message_id: str) -> float:
    """0 if it is not known: Gmail dates a draft by its last edit, which may be an agent's."""
    outbox, user_id = mailbox.outbox, mailbox.inbox.user_id
    for made in outbox.of_draft(user_id, draft_id, Kind.CREATE_DRAFT):
        if made.inbox_id == mailbox.id:
            return made.created_at
    card = mailbox.index.cards([message_id]).get(message_id)
    if card is None or outbox.of_draft(user_id, draft_id, Kind.UPDATE_DRAFT):
        return 0
    return time_of(card.key)
