"""users.labels"""

from mailpane.simulator.errors import GmailError
from mailpane.simulator.mailbox import SYSTEM_LABELS
from mailpane.simulator.methods.call import METADATA, MODIFY, Call, Method
from mailpane.simulator.wire import Json


def _resource(call: Call, id: str) -> Json:
    if id not in call.mailbox.label_names:
        raise GmailError(404)
    type = "system" if id in SYSTEM_LABELS else "user"
    return {"id": id, "name": call.mailbox.label_names[id], "type": type}


def list_labels(call: Call) -> Json:
    return {"labels": [_resource(call, id) for id in call.mailbox.label_names]}


def get(call: Call) -> Json:
    resource = _resource(call, call.id)
    messages = list(call.mailbox.newest_first([call.id]))
    unread = [message for message in messages if "UNREAD" in message.labels]
    return resource | {
        "messagesTotal": len(messages),
        "messagesUnread": len(unread),
        "threadsTotal": len({message.thread_id for message in messages}),
        "threadsUnread": len({message.thread_id for message in unread}),
    }


def create(call: Call) -> Json:
    return _resource(call, call.mailbox.create_label(str(call.body.get("name") or "")))


def update(call: Call) -> Json:
    name = call.body.get("name", _resource(call, call.id)["name"])
    call.mailbox.rename_label(call.id, str(name or ""))
    return _resource(call, call.id)


def delete(call: Call) -> None:
    call.mailbox.delete_label(call.id)


METHODS = [
    Method("labels.list", "GET", "labels", METADATA, list_labels),
    Method("labels.get", "GET", "labels/*", METADATA, get),
    Method("labels.create", "POST", "labels", MODIFY, create),
    Method("labels.update", "PUT", "labels/*", MODIFY, update),
    Method("labels.patch", "PATCH", "labels/*", MODIFY, update),
    Method("labels.delete", "DELETE", "labels/*", MODIFY, delete),
]
