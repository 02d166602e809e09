"""users.messages, but for sending."""

import secrets
from collections.abc import Iterable

from index.clock import HOUR
from mailpane.simulator import mime
from mailpane.simulator.errors import GmailError
from mailpane.simulator.mailbox import FOLDERS, READ_ONLY_LABELS
from mailpane.simulator.message import StoredMessage
from mailpane.simulator.methods.call import (
    COMPOSE,
    DELETE,
    METADATA,
    MODIFY,
    READ,
    Call,
    Method,
    present,
)
from mailpane.simulator.methods.listing import Listing
from mailpane.simulator.wire import Json, decode, encode

_MOST_LABELS = 100
_MOST_IDS = 1000


def summary(message: StoredMessage) -> Json:
    return present(id=message.id, threadId=message.thread_id, labelIds=sorted(message.labels))


def resource(call: Call, message: StoredMessage) -> Json:
    """The message in the format that the call asks for."""
    format = call.format
    if format in ("full", "raw"):
        call.require(READ | COMPOSE if "DRAFT" in message.labels else READ)
        call.mailbox.fetched[message.id] += 1
    raw = message.raw() if format != "minimal" else b""
    result = summary(message) | {
        "snippet": message.snippet(raw),
        "sizeEstimate": message.size(),
        "historyId": str(message.history_id),
        "internalDate": str(message.received_ms),
    }
    if format == "raw":
        if "CHAT" not in message.labels:
            result["raw"] = encode(raw)
    elif format == "full":
        expires = int(call.mailbox.clock()) + HOUR
        result["payload"] = mime.payload(
            mime.parse(raw),
            lambda part: encode(f"{secrets.token_hex(8)}|{expires}|{part}|{message.id}".encode()),
            call.faults.bodies_as_attachments,
        )
    elif format == "metadata":
        root = mime.parse_headers(raw)
        wanted = {name.lower() for name in call.request.query.get("metadataHeaders", ())}
        headers = [
            {"name": name, "value": value}
            for name, value in mime.headers(root)
            if not wanted or name.lower() in wanted
        ]
        result["payload"] = present(mimeType=root.get_content_type(), headers=headers)
    return result


def relabel(call: Call, messages: Iterable[StoredMessage]) -> None:
    """Applies the change in the call's body, passing over drafts, which take no labels."""
    add, remove = call.strings("addLabelIds"), call.strings("removeLabelIds")
    if not add and not remove:
        raise GmailError(400, "No label add or removes specified")
    if max(len(add), len(remove)) > _MOST_LABELS:
        raise GmailError(400, f"At most {_MOST_LABELS} labels can be added or removed")
    for label in (*add, *remove):
        if label in READ_ONLY_LABELS or label not in call.mailbox.label_names:
            raise GmailError(400, f"Invalid label: {label}")
    if set(add) & set(remove):
        raise GmailError(400, "Cannot both add and remove the same label")
    if len(set(add) & set(FOLDERS)) > 1:
        raise GmailError(400, "Only one of INBOX, SPAM and TRASH can be added")
    for message in messages:
        if "DRAFT" not in message.labels:
            call.mailbox.modify(message.id, add, remove)


def list_messages(call: Call) -> Json:
    return Listing(call).page("messages", lambda m: {"id": m.id, "threadId": m.thread_id})


def get(call: Call) -> Json:
    return resource(call, call.mailbox.message(call.id))


def get_attachment(call: Call) -> Json:
    message = call.mailbox.message(call.id)
    try:
        _, expires, part_id, message_id = decode(call.ids[1]).decode().split("|", 3)
        valid = message_id == message.id and call.mailbox.clock() < int(expires)
    except ValueError:
        valid = False
    part = dict(mime.walk(mime.parse(message.raw()))).get(part_id) if valid else None
    if part is None:
        raise GmailError(400, "Invalid attachment token")
    data = mime.content(part)
    return {"size": len(data), "data": encode(data)}


def modify(call: Call) -> Json:
    message = call.mailbox.message(call.id)
    if "DRAFT" in message.labels:
        raise GmailError(400, "Cannot set labels on drafts")
    relabel(call, [message])
    return summary(message)


def batch_modify(call: Call) -> None:
    ids, messages = call.strings("ids"), call.mailbox.messages
    if not 0 < len(ids) <= _MOST_IDS:
        raise GmailError(400, f"Number of ids must be between 1 and {_MOST_IDS}")
    relabel(call, [messages[id] for id in ids if id in messages])


def trash(call: Call) -> Json:
    call.mailbox.modify(call.id, add=["TRASH"])
    return summary(call.mailbox.message(call.id))


def untrash(call: Call) -> Json:
    """The message does not go back to the inbox."""
    call.mailbox.modify(call.id, remove=["TRASH"])
    return summary(call.mailbox.message(call.id))


def delete(call: Call) -> None:
    call.mailbox.delete(call.id)


METHODS = [
    Method("messages.list", "GET", "messages", METADATA, list_messages),
    Method("messages.get", "GET", "messages/*", METADATA, get),
    Method("attachments.get", "GET", "messages/*/attachments/*", READ, get_attachment),
    Method("messages.modify", "POST", "messages/*/modify", MODIFY, modify),
    Method("messages.batchModify", "POST", "messages/batchModify", MODIFY, batch_modify),
    Method("messages.trash", "POST", "messages/*/trash", MODIFY, trash),
    Method("messages.untrash", "POST", "messages/*/untrash", MODIFY, untrash),
    Method("messages.delete", "DELETE", "messages/*", DELETE, delete),
]
