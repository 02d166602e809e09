"""A real PostgreSQL that stops in the middle of a request."""

import pytest
from sqlalchemy import event

from tests.pane import mail
from tests.programs import PostgresServer
from tests.workers.outbox.letters import compose, items


@pytest.fixture(scope="module")
def server():
    with PostgresServer() as server:
        yield server


@pytest.fixture
def database_url(server):
    return server.new_database()


def assert_denies_nothing(message):
    assert "not accepted" not in message and "nothing was" not in message.lower()


def test_a_send_that_gmail_took_is_not_denied_and_is_found_afterwards(pane, box, google, server):
    draft = {"draft_id": compose(pane)["draft_id"], "idempotency_key": "k"}
    google.faults.after("drafts.send", lambda _: server.stop())
    try:
        first, second = (pane.refusal(503, "gmail_send", **draft) for _ in range(2))
    finally:
        server.start()
    assert "may have been sent" in first
    assert_denies_nothing(first + second)
    pane.settle(60)
    assert pane.call("gmail_send", **draft)["message_id"] in box.messages
    assert len(box.sent) == 1


def test_a_draft_that_gmail_took_is_not_denied(pane, box, google, server):
    draft = {"to": "bo@example.org", "subject": "Plan", "body": "", "idempotency_key": "k"}
    google.faults.after("drafts.create", lambda _: server.stop())
    try:
        assert "was accepted" in pane.refusal(503, "gmail_compose", **draft)
    finally:
        server.start()
    pane.settle(60)
    assert [pane.call("gmail_compose", **draft)["draft_id"]] == list(box.drafts)


@pytest.mark.parametrize("tool", ["triage_messages", "update_triage_profile"])
def test_a_change_is_not_denied_after_its_commit(pane, box, server, tool):
    id = box.deliver(mail())
    pane.settle()
    arguments = {
        "triage_messages": {"action": "archive", "items": items(box, id)},
        "update_triage_profile": {"attentionDays": 9},
    }[tool]
    seen = []

    def note(_connection, _cursor, statement, *_):
        if statement.startswith(("INSERT", "UPDATE")) and "idempotency_keys" not in statement:
            seen.append(statement)

    def stop_once_written(*_):
        if seen:
            server.stop()

    event.listen(pane.node.stores.engine, "after_cursor_execute", note)
    event.listen(pane.node.stores.engine, "checkin", stop_once_written)
    try:
        answer = pane.post(tool, **arguments)
    finally:
        event.remove(pane.node.stores.engine, "checkin", stop_once_written)
        server.start()
    assert answer.status_code == 200, answer.text
