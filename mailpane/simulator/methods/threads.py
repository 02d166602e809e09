"""users.threads"""

from mailpane.simulator.errors import GmailError
from mailpane.simulator.message import StoredMessage
from mailpane.simulator.methods import messages
from mailpane.simulator.methods.call import METADATA, MODIFY, Call, Method
from mailpane.simulator.methods.listing import Listing
from mailpane.simulator.wire import Json


def _heading(thread: list[StoredMessage]) -> Json:
    history_id = max(message.history_id for message in thread)
    return {"id": thread[0].thread_id, "historyId": str(history_id)}


def _summary(thread: list[StoredMessage]) -> Json:
    return _heading(thread) | {"messages": [messages.summary(message) for message in thread]}


def list_threads(call: Call) -> Json:
    listing, thread = Listing(call), call.mailbox.thread

    def is_newest_match(message: StoredMessage) -> bool:
        matches = filter(listing.matches, reversed(thread(message.thread_id)))
        return listing.matches(message) and next(matches) is message

    def entry(message: StoredMessage) -> Json:
        return _heading(thread(message.thread_id)) | {"snippet": message.snippet()}

    return listing.page("threads", entry, is_newest_match)


def get(call: Call) -> Json:
    if call.format == "raw":
        raise GmailError(400, "Invalid value at 'format': raw")
    thread = call.mailbox.thread(call.id)
    return _heading(thread) | {"messages": [messages.resource(call, message) for message in thread]}


def modify(call: Call) -> Json:
    thread = call.mailbox.thread(call.id)
    messages.relabel(call, thread)
    return _summary(thread)


def trash(call: Call) -> Json:
    thread = call.mailbox.thread(call.id)
    for message in thread:
        call.mailbox.modify(message.id, add=["TRASH"])
    return _summary(thread)


def untrash(call: Call) -> Json:
    thread = call.mailbox.thread(call.id)
    for message in thread:
        call.mailbox.modify(message.id, remove=["TRASH"])
    return _summary(thread)


METHODS = [
    Method("threads.list", "GET", "threads", METADATA, list_threads),
    Method("threads.get", "GET", "threads/*", METADATA, get),
    Method("threads.modify", "POST", "threads/*/modify", MODIFY, modify),
    Method("threads.trash", "POST", "threads/*/trash", MODIFY, trash),
    Method("threads.untrash", "POST", "threads/*/untrash", MODIFY, untrash),
]
