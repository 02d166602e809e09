import asyncio

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from api.app import create_app
from tests.api.transports.toy import serving
from tests.pane import mail
from tests.workers.outbox.letters import activity, compose, items, later

pytestmark = pytest.mark.both_databases


NEW = {"to": "bo@example.org", "subject": "Plan", "body": "Noon?"}


@pytest.fixture
def on_mcp(pane):
    async def call(url, name, arguments):
        async with (
            httpx2.AsyncClient(headers={"X-API-KEY": pane.key()}, trust_env=False) as http,
            Client(streamable_http_client(f"{url}/mcp", http_client=http)) as client,
        ):
            return await client.call_tool(name, arguments)

    with serving(create_app(pane.node)) as url:
        yield lambda name, **arguments: asyncio.run(call(url, name, arguments))


def test_every_change_is_replayed_after_a_restart_and_made_once(pane, box):
    id = box.deliver(mail())
    pane.settle()
    kept, doomed, now, then = ({"draft_id": compose(pane)["draft_id"]} for _ in range(4))
    calls = [
        ("triage_messages", {"action": "star", "items": items(box, id)}),
        ("undo_view_action", {}),
        ("gmail_archive_thread", {"thread_id": id}),
        ("gmail_mark_thread_done", {"thread_id": id}),
        ("inbox_save_curation", {"judgments": [{"thread_id": id, "bucket": "fyi"}]}),
        ("gmail_compose", NEW),
        ("gmail_reply_to_thread", {"thread_id": id}),
        ("gmail_forward", {"message_id": id, "to": "bo@example.org"}),
        ("gmail_update_draft", {**kept, "body": "One?"}),
        ("gmail_discard_draft", doomed),
        ("gmail_send", now),
        ("gmail_send", {**then, "send_at": later(pane, 7200)}),
    ]

    def call_all():
        results = [
            pane.call(tool, idempotency_key=str(n), **arguments)
            for n, (tool, arguments) in enumerate(calls)
        ]
        pane.settle()
        return results, activity(pane), box.state()

    first = call_all()
    pane.restart()
    assert call_all() == first
    assert "other arguments" in pane.refusal(422, "gmail_send", idempotency_key="10", **kept)


def test_an_error_that_changed_nothing_frees_the_key(pane, box, google):
    id = box.deliver(mail())
    pane.settle()
    call = {"message_id": id, "idempotency_key": "k"}
    pane.refusal(422, "gmail_forward", to="bo@", **call)
    google.faults.fail("messages.get", 503)
    assert "Try again" in pane.refusal(503, "gmail_forward", to="bo@example.org", **call)
    google.faults.fail("drafts.create", 400)
    pane.refusal(400, "gmail_forward", to="bo@example.org", **call)
    pane.call("gmail_forward", to="cy@example.org", **call)
    assert len(box.drafts) == 1


def test_two_drafts_that_are_alike_stay_two_when_one_is_retried(pane, box, google):
    google.faults.hang_up("drafts.create")
    pane.refusal(503, "gmail_compose", idempotency_key="k", **NEW)
    google.faults.fail("drafts.list", 503)
    second = pane.call("gmail_compose", **NEW)
    assert pane.call("gmail_compose", idempotency_key="k", **NEW)["draft_id"] != second["draft_id"]
    assert len(box.drafts) == 2


def test_on_mcp_a_key_works_as_on_rest_and_a_retried_send_goes_once(pane, box, google, on_mcp):
    draft = on_mcp("gmail_compose", idempotency_key="k", **NEW).structured_content
    assert on_mcp("gmail_compose", idempotency_key="k", **NEW).structured_content == draft
    assert pane.call("gmail_compose", idempotency_key="k", **NEW) == draft
    assert on_mcp("gmail_compose", idempotency_key="k", **NEW | {"body": "Other"}).is_error
    assert len(box.drafts) == 1

    google.faults.hang_up("drafts.send", after_effect=True)
    google.faults.after("drafts.send", lambda _: setattr(google.faults, "down", True))
    assert "unknown" in on_mcp("gmail_send", draft_id=draft["draft_id"]).content[0].text
    google.faults.clear()
    assert on_mcp("gmail_send", draft_id=draft["draft_id"]).structured_content["message_id"]
    assert box.calls["drafts.send"] == 1
