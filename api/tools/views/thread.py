"""A thread as the reader shows it."""

from datetime import datetime

from api.tool import Caller, tool
from api.tools.common.fields import Camel, CamelArguments, Id
from api.tools.common.rows import Person
from api.tools.read.messages import (
    AttachedFile,
    GetHtml,
    GetMessage,
    Html,
    get_message,
    get_message_html,
)
from index.labels import DRAFT, unpack
from index.query import lists
from index.records import Body
from ingest.compose import format_addresses, reply_to
from ingest.gmail.sync.state import drafts_of
from workers.accounts.mailbox import Mailbox
from workers.mail.drafts import freshen, senders_of
from workers.mail.lookup import whole_thread

MAX_MESSAGES = 200
"""Gmail starts a new thread at 100. Imported threads can be longer."""
MAX_OPEN = 3


class OpenThread(CamelArguments):
    inbox_id: Id
    thread_id: Id


class ReadMessage(Camel):
    message_id: str
    sender: Person
    to: list[Person]
    cc: list[Person]
    date: datetime
    snippet: str
    unread: bool
    vip: bool
    attachments: list[AttachedFile]
    body: Html | None = None
    """Given for the last message and the latest unread ones, with quotes left out."""


class Addressing(Camel):
    sender: str
    to: str
    cc: str
    subject: str


class Reading(Camel):
    subject: str
    messages: list[ReadMessage]
    draft_id: str | None
    reply: Addressing | None
    """None in an import, which cannot send."""
    reply_all: Addressing | None
    warnings: list[str]


@tool(app_only=True, text=lambda result: f"{len(result.messages)} messages.")
def inbox_view_thread(caller: Caller, request: OpenThread) -> Reading:
    """A thread for the reader: its messages, the bodies that it opens with, and whom to answer."""
    mailboxes = caller.node.mailboxes.of(caller.user_id, request.inbox_id)
    (mailbox, cards, _), warnings = whole_thread(mailboxes, request.thread_id)
    hits = lists.by_key(mailbox.index, (card.key for card in cards))
    drafts = {hit.key for hit in hits if DRAFT in unpack(hit.verdict.labels) and mailbox.is_gmail}
    mail = [card for card in cards if card.key not in drafts]
    if len(mail) > MAX_MESSAGES:
        warnings.append(f"The oldest {len(mail) - MAX_MESSAGES:,} messages are not shown.")
    messages = []
    for card in mail[-MAX_MESSAGES:]:
        message = get_message(caller, GetMessage(inbox_id=mailbox.id, message_id=card.id))
        shared = ReadMessage.model_fields.keys() - {"body"}
        messages.append(ReadMessage(**{name: getattr(message, name) for name in shared}))
    for one in [one for one in messages if one.unread or one is messages[-1]][-MAX_OPEN:]:
        wanted = GetHtml(inbox_id=mailbox.id, message_id=one.message_id, strip_quoted=True)
        one.body = get_message_html(caller, wanted)
    with mailbox.index.folder.opened() as files:
        parsed = files.bodies.parsed(card.key for card in mail[-MAX_MESSAGES:])
    bodies = [parsed[key].body for key in sorted(parsed)]
    return Reading(
        subject=(mail or cards)[0].subject,
        messages=messages,
        draft_id=_draft_id(mailbox, request.thread_id) if drafts else None,
        reply=_addressing(mailbox, bodies, reply_all=False),
        reply_all=_addressing(mailbox, bodies, reply_all=True),
        warnings=warnings,
    )


def _draft_id(mailbox: Mailbox, thread_id: str) -> str | None:
    def known() -> str | None:
        return next(
            (r.draft_id for r in drafts_of(mailbox.index) if r.thread_id == thread_id), None
        )

    if not known():
        freshen(mailbox)  # History names a draft's message, but not the draft.
    return known()


def _addressing(mailbox: Mailbox, thread: list[Body], *, reply_all: bool) -> Addressing | None:
    if not mailbox.is_gmail or not thread:
        return None
    letter = reply_to(thread, senders_of(mailbox), reply_all=reply_all)
    return Addressing(
        sender=format_addresses([letter.sender] if letter.sender else []),
        to=format_addresses(letter.to),
        cc=format_addresses(letter.cc),
        subject=letter.subject,
    )
