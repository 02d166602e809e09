"""The profile, aliases, history and watch."""

from itertools import islice

from index.clock import DAY
from mailpane.simulator import history
from mailpane.simulator.errors import GmailError
from mailpane.simulator.methods.call import COMPOSE, METADATA, READ, Call, Method, present
from mailpane.simulator.push import PROJECT
from mailpane.simulator.wire import Json


def profile(call: Call) -> Json:
    return {
        "emailAddress": call.mailbox.address,
        "messagesTotal": len(call.mailbox.messages),
        "threadsTotal": call.mailbox.thread_count,
        "historyId": str(call.mailbox.history_id),
    }


def send_as(call: Call) -> Json:
    mailbox = call.mailbox
    common = {"displayName": mailbox.name, "replyToAddress": "", "signature": ""}
    primary = {"sendAsEmail": mailbox.address, "isPrimary": True, "isDefault": True}
    aliases: list[Json] = [
        {"sendAsEmail": alias, "treatAsAlias": True, "verificationStatus": status}
        for status, listed in (("accepted", mailbox.aliases), ("pending", mailbox.pending_aliases))
        for alias in listed
    ]
    entries: list[Json] = [primary, *aliases]
    return {"sendAs": [e | common | mailbox.send_as.get(e["sendAsEmail"], {}) for e in entries]}


def list_history(call: Call) -> Json:
    request = call.request
    types = set(request.query.get("historyTypes", ()))
    if not types <= history.TYPES:
        raise GmailError(400, "Invalid value at 'history_types'")
    label = request.param("labelId")
    # A token is the last id given out. A leading zero says that its empty page has been served.
    start, token = call.number("startHistoryId"), request.param("pageToken")
    cursor = call.number("pageToken") if token else start
    records = (
        record
        for record in call.mailbox.history.after(cursor)
        if (not types or record.type in types)
        and (not label or label in record.labels or label in record.delta)
    )
    current = str(call.mailbox.history_id)
    page = list(islice(records, call.page_size))
    if page and call.faults.empty_history_pages and not token.startswith("0"):
        return {"nextPageToken": f"0{cursor}", "historyId": current}
    return present(
        history=[record.resource(call.faults.bare_history) for record in page],
        nextPageToken=str(page[-1].id) if next(records, None) else None,
        historyId=current,
    )


def watch(call: Call) -> Json:
    mailbox = call.mailbox
    topic = str(call.body.get("topicName"))
    if not topic.startswith(f"{PROJECT}/topics/"):
        raise GmailError(400, f"Invalid topicName does not match {PROJECT}/topics/*")
    if mailbox.watching and topic != mailbox.watch_topic:
        raise GmailError(400, "Only one user push notification client allowed per developer")
    mailbox.watch_topic = topic
    mailbox.watch_expires = mailbox.clock() + 7 * DAY
    expiration = int(mailbox.watch_expires * 1000)
    return {"historyId": str(mailbox.history_id), "expiration": str(expiration)}


def stop(call: Call) -> None:
    call.mailbox.watch_expires = 0


METHODS = [
    Method("getProfile", "GET", "profile", METADATA | COMPOSE, profile),
    Method("sendAs.list", "GET", "settings/sendAs", READ, send_as),
    Method("history.list", "GET", "history", METADATA, list_history),
    Method("watch", "POST", "watch", METADATA, watch),
    Method("stop", "POST", "stop", METADATA, stop),
]
