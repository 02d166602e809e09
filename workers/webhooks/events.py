"""The JSON event that announces a new message."""

import hashlib
from datetime import UTC, datetime

import msgspec

from index.records import NewMail
from ingest.mime import header

NEW_MESSAGE = "gmail.message.new"


def event_id(inbox_id: str, mail: NewMail) -> str:
    return hashlib.sha256(f"{inbox_id} {mail.id}".encode()).hexdigest()[:32]


def event_json(inbox_id: str, mail: NewMail, now: float) -> str:
    headers, envelope = mail.parsed.body.headers, mail.parsed.envelope
    event = {
        "id": event_id(inbox_id, mail),
        "type": NEW_MESSAGE,
        "created_at": datetime.fromtimestamp(int(now), UTC),
        "data": {
            "message_id": mail.id,
            "thread_id": mail.thread_id,
            "label_ids": sorted(mail.labels),
            "snippet": envelope.snippet,
            "from": header(headers, "from"),
            "subject": envelope.subject,
            "date": header(headers, "date"),
            "inbox_id": inbox_id,
        },
    }
    return msgspec.json.encode(event).decode()


class About(msgspec.Struct):
    """The message that an event announces."""

    message_id: str | None = None
    subject: str | None = None
    sender: str | None = msgspec.field(default=None, name="from")


class _Event(msgspec.Struct):
    data: About


def about(event: str) -> About:
    return msgspec.json.decode(event, type=_Event).data
