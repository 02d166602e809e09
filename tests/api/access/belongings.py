"""One of everything that a user can own, and calls made up from each tool's schema."""

import re

from api.mcp.schemas import inlined
from index.state import webhooks
from tests.api.access.people import App, Browser, account
from tests.pane import mail
from tests.workers.pdf.samples import application

PRIVATE = "xyzzy"

# Gmail's own ids and values, which say nothing of who owns what.
NOT_OWNED = {"labelids", "sincehistoryid"}
_EXAMPLES = {
    "to": "ana@example.org",
    "mimetype": "text/plain",
    "database64": "aGk=",
    "query": PRIVATE,
    "actions": ["star"],
    "ops": [{"op": "add_text", "page": 1, "x": 9, "y": 9, "text": "Hi"}],
}
# What a schema cannot say: these fields count only beside another.
_COMPANIONS = {
    ("triage_messages", "inbox"): "query",
    ("save_rule", "inbox"): "ruleId",
    ("inbox_view_focus", "inboxId"): "threadId",
}


def furnish(pane, user, word=PRIVATE):
    """Returns the ids, each under its field's name without case or underscores."""
    address = f"{user}@example.com"
    box = account(pane.gmail, address)
    # The simulator's ids come from the time and from a count, and two users' must differ.
    pane.clock.advance(60)
    if word != PRIVATE:
        box.discard_draft(box.save_draft(mail()))
    file = (f"{word}.pdf", "application/pdf", application())
    message_id = box.deliver(mail(word, word, to=address, files=[file], html=f"<p>{word}</p>"))
    inbox_id = pane.link(box, user)

    def call(tool, **arguments):
        return pane.call(tool, user=user, **arguments)

    source = {"type": "gmail_attachment", "message_id": message_id, "attachment_id": "1"}
    draft = call("gmail_forward", message_id=message_id, to="ana@example.org")
    item = {"inboxId": inbox_id, "messageId": message_id}
    return {
        "inbox": inbox_id,
        "inboxid": inbox_id,
        "messageid": message_id,
        "messageids": [message_id],
        "ruleid": call("save_rule", name=word, query="from:nobody", actions=["star"])["ruleId"],
        "threadid": box.message(message_id).thread_id,
        "inreplytothreadid": box.message(message_id).thread_id,
        "partid": "1",
        "attachmentid": draft["attachments"][0]["attachment_id"],
        "draftid": draft["draft_id"],
        "docid": call("pdf_open", source=source)["doc_id"],
        "undoid": call("inbox_view_action", action="star", items=[item])["undoId"],
        "subscriptionid": (
            webhook := call("webhook_subscribe", url=f"{pane.gmail.url}/{word}")["id"]
        ),
        "deliveryid": _delivery(pane, webhook, inbox_id),
        "url": f"{pane.gmail.url}/hook",
    }


def _delivery(pane, subscription_id, inbox_id):
    owed = webhooks.Delivery(
        subscription_id=subscription_id,
        inbox_id=inbox_id,
        event_id="1",
        sealed_body="",
        due_at=pane.clock() + 365 * 86_400,
    )
    with pane.node.stores.engine.begin() as connection:
        webhooks.enqueue(connection, [owed])
    return owed.id


def furnish_account(pane, user, ids):
    """Adds what only the pages can make. Returns the ids that the pages' paths take."""
    browser = Browser(pane).as_user(user)
    App(pane, client_name=PRIVATE).connect(browser)
    browser.post("/settings/guards", needs_approval="on")
    waiting = pane.call("gmail_send", user=user, draft_id=ids["draftid"])
    browser.rest("auth/api-keys", {"name": PRIVATE})
    key_id = browser.rest("auth/api-keys", method="GET").json()["items"][0]["id"]
    return {
        "approvalid": waiting["approval_url"].rpartition("/")[2],
        "sendid": waiting["approval_url"].rpartition("/")[2],
        "fileid": ids["attachmentid"],
        "consentid": pane.app.state.gate.consents.of(user)[0].id,
        "keyid": key_id,
        "id": key_id,
    }


def plain(name):
    return name.replace("_", "").lower()


def id_fields(tool):
    """The path to each field that names something, at any depth."""
    return list(_id_fields(inlined(tool.request, "validation"), ()))


def arguments(tool, ids, having=()):
    """What the tool requires, and the field at the path `having`."""
    schema = inlined(tool.request, "validation")
    companion = _COMPANIONS.get((tool.name, *having))
    return _value(schema, "", ids, having) | (
        _value(schema, "", ids, (companion,)) if companion else {}
    )


def _id_fields(schema, path):
    for choice in _choices(schema):
        if "items" in choice:
            yield from _id_fields(choice["items"], path)
        for name, field in choice.get("properties", {}).items():
            if re.search(r"^inbox$|(^id|_id|Id)s?$", name) and plain(name) not in NOT_OWNED:
                yield (*path, name)
            else:
                yield from _id_fields(field, (*path, name))


def _choices(schema):
    choices = schema.get("anyOf") or schema.get("oneOf")
    return [one for choice in choices for one in _choices(choice)] if choices else [schema]


def _value(schema, name, ids, having):
    choices = _choices(schema)
    fitting = (one for one in choices if having and any(_id_fields(one, ())))
    schema = next(fitting, choices[0])
    if known := (ids | _EXAMPLES).get(plain(name)):
        return known
    if "properties" in schema:
        wanted = {*schema.get("required", ()), *having[:1]}
        if name and not schema.get("required"):
            wanted |= {key for key in schema["properties"] if plain(key) in ids}
        return {
            key: _value(field, key, ids, having[1:] if having[:1] == (key,) else ())
            for key, field in schema["properties"].items()
            if key in wanted or "const" in field
        }
    if "items" in schema:
        return [_value(schema["items"], name, ids, having)]
    if "const" in schema or "enum" in schema:
        return schema.get("const") or schema["enum"][0]
    by_type = {"integer": 1, "number": 1, "boolean": True, "object": {}}
    return by_type.get(schema.get("type"), "word")
