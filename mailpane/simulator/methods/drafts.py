"""users.drafts, and users.messages.send"""

from mailpane.simulator import mime, outgoing
from mailpane.simulator.errors import GmailError
from mailpane.simulator.methods import messages
from mailpane.simulator.methods.call import COMPOSE, READ, SEND, Call, Method
from mailpane.simulator.methods.listing import Listing
from mailpane.simulator.wire import Json, decode

_NOT_A_DRAFT = "Message not a draft"


def _message(call: Call) -> Json:
    message = call.body.get("message") or {}
    if not isinstance(message, dict):
        raise GmailError(400, "Invalid value at 'draft.message'")
    return message


def _written(call: Call, message: Json, draft_id: str | None = None) -> tuple[bytes, str]:
    """The bytes of a message, and the thread that it joins: empty for a new one."""
    try:
        raw = call.media or decode(str(message.get("raw") or ""))
    except ValueError:
        raise GmailError(400, "Invalid value at 'raw': Base64 decoding failed") from None
    if not raw:
        raise GmailError(400, "'raw' RFC822 payload message string or an upload is required")
    if len(raw) > outgoing.LARGEST_MESSAGE:
        raise GmailError(413)
    if not (thread_id := str(message.get("threadId") or "")):
        return raw, ""
    thread = call.mailbox.thread(thread_id)
    alone = draft_id is not None and thread == [call.mailbox.draft(draft_id)]
    return raw, thread_id if alone or outgoing.continues(raw, thread) else ""


def _require_draft(call: Call, id: str) -> None:
    if "DRAFT" not in call.mailbox.named_by_draft_id(id).labels:
        raise GmailError(400, _NOT_A_DRAFT)


def _save(call: Call, draft_id: str | None) -> Json:
    raw, thread_id = _written(call, _message(call), draft_id)
    if call.mailbox.rewrites_drafts:
        raw = outgoing.rewritten(raw)
    id = call.mailbox.save_draft(raw, draft_id, thread_id)
    return {"id": id, "message": messages.summary(call.mailbox.draft(id))}


def create(call: Call) -> Json:
    return _save(call, None)


def update(call: Call) -> Json:
    _require_draft(call, call.id)
    is_reply = "in-reply-to" in call.mailbox.draft(call.id).headers()
    if is_reply and call.mailbox.refuses_reply_updates:
        raise GmailError(400, _NOT_A_DRAFT)
    return _save(call, call.id)


def get(call: Call) -> Json:
    message = call.mailbox.named_by_draft_id(call.id)
    return {"id": call.id, "message": messages.resource(call, message)}


def list_drafts(call: Call) -> Json:
    ids = {message_id: id for id, message_id in call.mailbox.drafts.items()}
    return Listing(call, ["DRAFT"]).page(
        "drafts", lambda m: {"id": ids[m.id], "message": {"id": m.id, "threadId": m.thread_id}}
    )


def delete(call: Call) -> None:
    call.mailbox.delete(call.mailbox.named_by_draft_id(call.id).id)


def send_draft(call: Call) -> Json:
    if not (id := str(call.body.get("id") or "")):
        raise GmailError(400, "Invalid draft")
    _require_draft(call, id)
    if call.media or _message(call).get("raw"):
        raw, thread_id = _written(call, _message(call), id)
        # Checked first, so that a refusal leaves the draft as it was.
        outgoing.recipients(mime.parse_headers(raw))
        call.mailbox.save_draft(raw, id, thread_id)
    return messages.summary(call.mailbox.message(call.mailbox.send_draft(id)))


def send_message(call: Call) -> Json:
    return messages.summary(call.mailbox.message(call.mailbox.send(*_written(call, call.body))))


METHODS = [
    Method("drafts.list", "GET", "drafts", READ | COMPOSE, list_drafts),
    Method("drafts.get", "GET", "drafts/*", READ | COMPOSE, get),
    Method("drafts.create", "POST", "drafts", COMPOSE, create),
    Method("drafts.update", "PUT", "drafts/*", COMPOSE, update),
    Method("drafts.delete", "DELETE", "drafts/*", COMPOSE, delete),
    Method("drafts.send", "POST", "drafts/send", COMPOSE, send_draft),
    Method("messages.send", "POST", "messages/send", SEND, send_message),
]
