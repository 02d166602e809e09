"""Shorthand for the tests of changes, drafts and sends."""

import base64
import email
import email.policy
from datetime import UTC, datetime


def compose(pane, to="bo@example.org", subject="Plan", body="Noon?", **more):
    return pane.call("gmail_compose", to=to, subject=subject, body=body, **more)


def upload(filename="plan.png", data=b"\x89PNG plan", mime_type="image/png"):
    encoded = base64.b64encode(data).decode()
    return {"filename": filename, "mime_type": mime_type, "data_base64": encoded}


def parsed(raw):
    """As the standard library reads it, which shares no code with our reader."""
    return email.message_from_bytes(raw, policy=email.policy.default)


def in_gmail(box, draft):
    return parsed(box.draft(draft["draft_id"]).raw())


def text_of(message):
    return message.get_body(["plain"]).get_content().replace("\r\n", "\n")


def files_in(message):
    return {
        p.get_filename(): p.get_payload(decode=True) for p in message.walk() if p.get_filename()
    }


def addresses(message, name):
    return [one.addr_spec for one in message[name].addresses] if message[name] else []


def later(pane, seconds):
    return datetime.fromtimestamp(pane.clock() + seconds, UTC).isoformat()


def items(box, *ids):
    return [{"inboxId": box.inbox_id, "messageId": id} for id in ids]


def act(pane, box, action, *ids, **more):
    return pane.call("triage_messages", action=action, items=items(box, *ids), **more)


def activity(pane):
    return pane.call("get_triage_activity")["actions"]


def warnings(pane):
    return " ".join(pane.call("show_inbox")["warnings"])
