"""A thread or a draft as a row of the inbox view."""

from datetime import datetime
from typing import Any, Literal

from api.tools.common.fields import Camel, Id
from api.tools.common.rows import Person, SearchRow, marks_of, people, row_of
from index.labels import DONE
from index.records import Flag
from index.sort_key import time_of
from workers.mail import timers
from workers.mail.brief import Section
from workers.mail.thread_rows import Place, WholeThread
from workers.mail.timers import DraftLine, drafts_of, reminder_of
from workers.mail.times import moment, moment_or_none


class LabelName(Camel):
    id: Id
    name: str


class Reminder(Camel):
    kind: Literal["snooze", "follow_up"]
    at: datetime | None
    undo_id: str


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
    reminder, (draft_id, send) = reminder_of(thread), drafts_of(thread)
    labels = [one for one in thread.user_labels if one.name != DONE]
    return {
        **row_of(thread.entry),
        **marks_of(thread.labels, thread.flags),
        "message_ids": thread.message_ids,
        "people": people(thread.people),
        "outgoing": thread.is_outgoing,
        "place": thread.place,
        "has_draft": thread.has_draft,
        "draft_id": draft_id,
        "send": send and _timed(send),
        "reminder": reminder and _timed(reminder),
        "done": bool(thread.entry.hit.flags & Flag.DONE),
        "labels": [LabelName(id=label.id, name=label.name) for label in labels],
    }


def draft_row(line: DraftLine) -> DraftRow:
    return DraftRow(
        inbox_id=line.inbox_id,
        draft_id=line.draft_id,
        to=people(line.card.to),
        subject=line.card.subject,
        snippet=line.card.snippet,
        date=moment(time_of(line.card.key)),
        send=Send(**_timed(line.send)) if line.send else None,
    )


def _timed(timer: timers.Reminder | timers.OpenSend) -> dict[str, Any]:
    return timer._asdict() | {"at": moment_or_none(timer.at)}
