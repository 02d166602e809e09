"""SQLite's own SQLITE_FULL, from a cap on the pages of the state database."""

from contextlib import ExitStack, contextmanager

from sqlalchemy import event

from tests.pane import mail
from tests.workers.outbox.letters import act, activity, compose, items


@contextmanager
def full_disk(pane):
    """Rows may still fit in pages that are there, so each write to the outbox needs new ones."""
    engine, errors = pane.node.stores.engine, []

    def cap(connection, *_):
        connection.execute("PRAGMA max_page_count = 1")

    def note(context):
        errors.append(context.original_exception.sqlite_errorname)

    with engine.begin() as connection:
        connection.exec_driver_sql("CREATE TABLE ballast (bytes)")
        for write in ("INSERT", "UPDATE"):
            connection.exec_driver_sql(
                f"CREATE TRIGGER on_{write} AFTER {write} ON actions "
                "BEGIN INSERT INTO ballast VALUES (zeroblob(1000000)); END"
            )
    event.listen(engine, "checkout", cap)
    event.listen(engine, "handle_error", note)
    try:
        yield
    finally:
        event.remove(engine, "checkout", cap)
        engine.dispose()
    assert set(errors) == {"SQLITE_FULL"}


def test_with_the_disk_full_changes_are_refused_and_their_keys_stay_free(pane, box):
    id = box.deliver(mail())
    pane.settle()
    act(pane, box, "star", id)
    pane.settle()
    calls = {
        "triage_messages": {"action": "archive", "items": items(box, id)},
        "undo_view_action": {},
        "gmail_send": {"draft_id": compose(pane)["draft_id"]},
        "gmail_compose": {"to": "bo@example.org", "subject": "Other", "body": ""},
    }
    before = box.state(), activity(pane), pane.indexed(box)
    with full_disk(pane):
        for tool, arguments in calls.items():
            assert "not accepted" in pane.refusal(503, tool, idempotency_key="k", **arguments)
        pane.settle()
        assert (box.state(), activity(pane), pane.indexed(box)) == before
    for tool, arguments in calls.items():
        pane.call(tool, idempotency_key="k", **arguments)
    assert (len(box.sent), len(box.drafts)) == (1, 1)


def test_a_disk_that_fills_during_a_send_neither_loses_nor_repeats_it(pane, box, google):
    draft = {"draft_id": compose(pane)["draft_id"]}
    with ExitStack() as later:
        google.faults.after("drafts.send", lambda _: later.enter_context(full_disk(pane)))
        assert "unknown" in pane.refusal(503, "gmail_send", **draft)
        pane.settle(120)
    pane.settle(120)
    assert pane.call("gmail_send", **draft)["message_id"] in box.messages
    assert box.calls["drafts.send"] == 1
