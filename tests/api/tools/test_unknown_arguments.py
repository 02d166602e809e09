"""An argument that a tool does not know stops a change, and is named by a read."""

import pytest

import api.tools  # noqa: F401
from api.tool import TOOLS, Access
from tests.pane import mail

LETTER = {"to": "bo@example.org", "subject": "Hi", "body": "Hi"}


def post(pane, path, body, template="standard"):
    headers = {"Authorization": f"Bearer {pane.key(template=template)}", "Idempotency-Key": "one"}
    return pane.http.post(f"/api/v1/{path}", json=body, headers=headers)


def test_every_tool_that_changes_something_refuses_an_unknown_argument(pane):
    for name, tool in TOOLS.items():
        if tool.access is not Access.READ:
            response = post(pane, f"services/{name}", {"colour": "red", "user_id": "x"}, "admin")
            assert response.status_code == 422, name
            [fault] = response.json()["error"]["details"]["errors"]
            assert (fault["type"], fault["loc"]) == ("extra_forbidden", ["body", "colour"]), name


def test_every_read_tool_names_what_it_ignored(pane, box):
    pane.restart(webhook_allow_private=True)
    box.deliver(mail(files=[("a.txt", "text/plain", b"A")]))
    pane.settle()
    [row] = pane.call("show_inbox")["rows"]
    known = {
        "inbox_id": row["inboxId"],
        "message_id": row["messageId"],
        "message_ids": [row["messageId"]],
        "thread_id": row["threadId"],
        "draft_id": pane.call("gmail_compose", **LETTER)["draft_id"],
        "attachment_id": "1",
        "part_id": "1",
        "query": "hello",
        "subscription_id": pane.call("webhook_subscribe", url="https://127.0.0.1:9/")["id"],
    }
    for name, tool in TOOLS.items():
        # An admin's tools need a settings file, and the PDF tools a document.
        if tool.access is Access.READ and not tool.admin and tool.toolset != "pdf":
            fields = tool.request.model_fields.items()
            given = {field: known[field] for field, info in fields if info.is_required()}
            assert "colour was ignored" in pane.call(name, **given, colour=1)["warnings"][0], name


@pytest.mark.parametrize("name", ["schedule_at", "scheduledTime", "send_on", "sendat", "when"])
def test_a_misnamed_send_time_sends_nothing(pane, box, name):
    draft_id = pane.call("gmail_compose", **LETTER)["draft_id"]
    given = {"draft_id": draft_id, name: "2026-12-01T09:00:00Z"}
    assert "Did you mean send_at?" in pane.refusal(422, "gmail_send", **given)
    pane.settle()
    assert len(pane.call("gmail_list_drafts")["drafts"]) == 1


def test_a_misnamed_dry_run_trashes_nothing(pane, box):
    box.deliver(mail())
    pane.settle()
    trash = {"action": "trash", "query": "hello"}
    for name in ("preview", "dry-run", "dryrun", "simulate"):
        refusal = pane.refusal(422, "triage_messages", **trash, **{name: True})
        assert "Did you mean dryRun?" in refusal
    assert "dryRun" in pane.refusal(422, "triage_messages", **trash, dry_run=True, dryRun=False)
    assert post(pane, "services/triage_messages?dryRun=true", trash).status_code == 422
    assert pane.call("triage_messages", **trash, dry_run=True, dryRun=True, user_id="x")["dryRun"]
    assert pane.subjects() == ["Hello"]


def test_names_inside_objects_and_lists_are_checked(pane, box):
    items = [{"inbox": box.inbox_id, "messageId": "1"}, {"inboxId": "1", "mesageId": "2"}]
    refusal = pane.refusal(422, "triage_messages", action="trash", items=items)
    assert refusal.startswith("items.1.mesageId") and "Did you mean messageId?" in refusal
    destination = {"draft_id": "1", "file_name": "a.pdf"}
    refusal = pane.refusal(422, "pdf_export", doc_id="1", destination=destination)
    assert refusal.startswith("destination.file_name") and "Did you mean filename?" in refusal
    assert pane.call("update_triage_profile", senderKinds={"ana@example.org": "person"})


def test_a_read_suggests_the_nearest_name_and_says_nothing_of_a_clean_call(pane, box):
    [warning] = pane.call("show_inbox", max_results=1)["warnings"]
    assert "Did you mean limit?" in warning
    assert "Did you mean query?" in pane.refusal(422, "search_mailbox", q="hello")
    assert pane.call("show_inbox", user_id="x", time_zone="UTC")["warnings"] == []
    [warning] = pane.call("show_inbox", inbox=box.address, inboxId="other")["warnings"]
    assert "inboxId was ignored" in warning


def test_a_misnamed_scope_or_lifetime_makes_no_key(pane):
    for body, meant in [({"template": "read_only"}, "scope_template"), ({"days": 1}, "expires_in")]:
        response = post(pane, "auth/api-keys", body)
        assert response.status_code == 422
        assert f"Did you mean {meant}" in response.json()["error"]["message"]
    assert post(pane, "auth/api-keys?scope_template=read_only", {}).status_code == 422
    made = post(pane, "auth/api-keys", {"scopeTemplate": "read_only", "user_id": "x"})
    assert made.json()["scopes"] == ["services:read"]


def test_the_schema_of_every_read_has_warnings(pane):
    spec = pane.http.get("/openapi.json").json()
    for name, tool in TOOLS.items():
        if tool.access is Access.READ:
            result = spec["paths"][f"/api/v1/services/{name}"]["post"]["responses"]["200"]
            model = result["content"]["application/json"]["schema"]["$ref"].rpartition("/")[2]
            assert "warnings" in spec["components"]["schemas"][model]["properties"], name
