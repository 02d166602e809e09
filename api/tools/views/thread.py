"""A thread as the reader shows it."""

from datetime import datetime

from api.tool import Caller, tool
from api.tools.common.fields import Camel, CamelArguments, Id
from api.tools.common.rows import Person, people
from api.tools.drafts.view import Replies, replies_of
from api.tools.read.messages import AttachedFile, Html, attached_files
from api.tools.views.rows import ThreadRow, thread_row
from index.labels import DISCARDED, UNREAD
from index.records import Flag
from index.sort_key import time_of
from ingest.compose.replies import is_forward
from workers.mail.listing import Entry
from workers.mail.messages import Messages
from workers.mail.thread_rows import as_threads
from workers.mail.threads import Conversation, ThreadMail, Threads
from workers.mail.times import moment

MAX_MESSAGES = 200
"""Gmail starts a new thread at 100. Imported threads can be longer."""
MAX_OPEN = 3


class OpenThread(CamelArguments):
    inbox_id: Id
    thread_id: Id
    message_id: Id | None = None
    """The message to open it at, such as the one that a search found."""


class ReadMessage(Camel):
    message_id: str
    sender: Person
    to: list[Person]
    cc: list[Person]
    bcc: list[Person]
    reply_to: list[Person]
    date: datetime
    snippet: str
    unread: bool
    vip: bool
    attachments: list[AttachedFile]
    body: Html | None = None
    """Given for the last message, the latest unread ones and the one asked for, without quotes."""


class OtherDraft(Camel):
    draft_id: str
    subject: str
    to: list[Person]


class Reading(Camel):
    subject: str
    row: ThreadRow | None
    """The thread as a list would show it. None if it has only a draft."""
    messages: list[ReadMessage]
    draft_id: str | None
    """The latest reply that is a draft."""
    other_drafts: list[OtherDraft]
    """Forwards, and earlier replies."""
    replies: Replies | None
    """None in an import, which cannot send."""
    warnings: list[str]


@tool(app_only=True, text=lambda result: f"{len(result.messages)} messages.")
def inbox_view_thread(
    caller: Caller, request: OpenThread, threads: Threads, messages: Messages
) -> Reading:
    """A thread for the reader: its messages, the bodies that it opens with, and whom to answer."""
    thread = threads.read(caller.user_id, request.inbox_id, request.thread_id, MAX_MESSAGES)
    shown = [(one.stored, _message(one)) for one in thread.messages]
    for_model = caller.host is not None and not caller.host.shows_views
    opened = [one for one in shown if one[1].unread or one is shown[-1]][-MAX_OPEN:]
    opened += [
        one for one in shown if one[1].message_id == request.message_id and one not in opened
    ]
    for stored, message in opened:
        body = messages.html(stored, strip_quoted=True, allow_images=False, for_model=for_model)
        message.body = Html(**vars(body))
    drafts, replies = thread.draft_ids(), thread.replies()
    reply_id = next((id for id in reversed(drafts) if not is_forward(drafts[id].subject)), None)
    return Reading(
        subject=thread.subject,
        row=_as_row(thread, request.message_id),
        messages=[message for _, message in shown],
        draft_id=reply_id,
        other_drafts=[
            OtherDraft(draft_id=id, subject=card.subject, to=people(card.to))
            for id, card in drafts.items()
            if id != reply_id
        ],
        replies=replies
        and replies_of(thread.messages[replies[0].answers].stored.card.id, *replies),
        warnings=[notice.text for notice in thread.notices],
    )


def _as_row(thread: Conversation, message_id: str | None) -> ThreadRow | None:
    """Around the message asked for, or else the last one that was not thrown away."""

    def preference(one: ThreadMail) -> tuple[bool, bool, int]:
        return one.stored.card.id == message_id, DISCARDED.isdisjoint(one.hit.labels), one.hit.key

    chosen = sorted(thread.messages, key=preference)[-1:]
    entries = [Entry(thread.mailbox, one.stored.card, one.hit, []) for one in chosen]
    return next((ThreadRow.model_validate(thread_row(one)) for one in as_threads(entries)), None)


def _message(message: ThreadMail) -> ReadMessage:
    (_, card), hit, mail = message
    return ReadMessage(
        message_id=card.id,
        sender=Person(name=card.sender_name, address=card.sender),
        to=people(mail.envelope.to),
        cc=people(mail.envelope.cc),
        bcc=people(mail.envelope.bcc),
        reply_to=people(mail.envelope.reply_to),
        date=moment(time_of(card.key)),
        snippet=card.snippet,
        unread=UNREAD in hit.labels,
        vip=bool(hit.flags & Flag.VIP),
        attachments=attached_files(mail),
    )
