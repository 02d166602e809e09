"""A thread or a draft as a row of the inbox view."""

from datetime import datetime
from typing import Any, Literal

from api.tools.common.fields import Camel, Id
from api.tools.common.rows import Person, SearchRow, marks_of, people, row_of
from index.labels import DONE
from index.records import Card, Flag
from index.sort_key import time_of
from index.state.outbox import WAKE, Action, State
from workers.inboxes.mailbox import Mailbox
from workers.mail.brief import Section
from workers.mail.thread_rows import Place, WholeThread
from workers.mail.timers import open_sends, reminder_of
from workers.mail.times import moment, moment_or_none


class LabelName(Camel):
    id: Id
    name: str


class Reminder(Camel):
    kind: Literal["snooze", "follow_up"]
    at: datetime | None


class Send(Camel):
    """A request to send a draft that has not left."""

    state: str
    at: datetime | None
    undo_id: str
    approval_url: str | None


class ThreadRow(SearchRow):
    """`unread`, `starred`, `vip`, `pending` and `hasAttachments` are the whole thread's."""

    message_ids: list[str]
    people: list[Person]
    """Its latest senders. If they are all the user, those who were written to."""
    outgoing: bool
    place: Place
    has_draft: bool
    draft_id: str | None
    """Set if the row's own message is a draft."""
    send: Send | None
    reminder: Reminder | None
    done: bool
    labels: list[LabelName]
    section: Section | None = None
    note: str | None = None
    bounced: bool = False
    """With `section` and `note`, as in get_brief. A thread can be in several sections."""


class DraftRow(Camel):
    inbox_id: str
    draft_id: str
    to: list[Person]
    subject: str
    snippet: str
    date: datetime
    send: Send | None


def thread_row(thread: WholeThread) -> dict[str, Any]:
    mailbox, card = thread.entry.mailbox, thread.entry.card
    known = mailbox.provider.known_drafts() if thread.has_draft else []
    drafts = {ref.message_id: ref.draft_id for ref in known if ref.thread_id == card.thread_id}
    sends = filter(None, map(open_sends(mailbox).get, drafts.values())) if drafts else iter(())
    reminder = reminder_of(mailbox, card.thread_id, thread.message_ids)
    labels = [one for one in thread.user_labels if one.name != DONE]
    return {
        **row_of(thread.entry),
        **marks_of(thread.labels, thread.flags),
        "message_ids": thread.message_ids,
        "people": people(thread.people),
        "outgoing": thread.is_outgoing,
        "place": thread.place,
        "has_draft": thread.has_draft,
        "draft_id": drafts.get(card.id),
        "send": _send(mailbox, next(sends, None)),
        "reminder": reminder and _reminder(reminder),
        "done": bool(thread.entry.hit.flags & Flag.DONE),
        "labels": [LabelName(id=label.id, name=label.name) for label in labels],
    }


def draft_row(mailbox: Mailbox, draft_id: str, card: Card) -> DraftRow:
    return DraftRow(
        inbox_id=mailbox.id,
        draft_id=draft_id,
        to=people(card.to),
        subject=card.subject,
        snippet=card.snippet,
        date=moment(time_of(card.key)),
        send=_send(mailbox, open_sends(mailbox).get(draft_id)),
    )


def _reminder(action: Action) -> Reminder:
    at = moment_or_none(action.due_at)
    return Reminder(kind="snooze" if action.verb == WAKE else "follow_up", at=at)


def _send(mailbox: Mailbox, send: Action | None) -> Send | None:
    if send is None:
        return None
    url = mailbox.links.approval(send) if send.state == State.AWAITING else None
    return Send(state=send.state, at=moment_or_none(send.due_at), undo_id=send.id, approval_url=url)
