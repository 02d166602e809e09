"""What waited in a backup is not replayed over what the user did after it."""

import pytest

from index.clock import DAY, HOUR
from tests.api.access.people import Browser, text_of
from tests.mailpane.commands.shell import write_mbox
from tests.pane import Pane, mail, options_for
from tests.workers.outbox.letters import act, activity, compose, in_gmail, later, warnings
from workers.imports.importer import Importer
from workers.ops.backup import Backups
from workers.ops.restore import hold, restore


@pytest.fixture
def id(pane, box):
    id = box.deliver(mail("Lunch"))
    pane.settle()
    return id


@pytest.fixture
def back_up(google, pane, tmp_path):
    """Makes a backup, and returns the function that restores it into a new node."""
    restored = []

    def restored_pane():
        options = options_for(google, tmp_path / "new")
        options.home.mkdir()
        restore(options, tmp_path / "backup", [])
        restored.append(Pane(google, options.home))
        restored[0].settle()
        return restored[0]

    def back_up():
        pane.service(Backups).write(tmp_path / "backup")
        return restored_pane

    yield back_up
    for one in restored:
        one.close()


def decide(pane, decision):
    [held] = [one for one in activity(pane) if one["state"] == "held"]
    pane.call("resolve_held_change", undoId=held["undoId"], decision=decision)
    assert "held" not in warnings(pane)
    pane.settle()
    return held


@pytest.mark.parametrize(("decision", "place"), [("apply", "TRASH"), ("dismiss", "INBOX")])
def test_a_trash_waits_for_the_users_word(pane, box, id, back_up, decision, place):
    undo_id = act(pane, box, "trash", id)["undoId"]
    restore = back_up()
    pane.call("undo_view_action", undoId=undo_id)

    restored = restore()
    assert (restored.subjects(), box.labels(id)) == (["Lunch"], {"INBOX", "UNREAD"})
    assert "1 change" in warnings(restored) and "/settings#held" in warnings(restored)
    restored.settle(20 * DAY)
    assert decide(restored, decision)["messageIds"] == [id]
    assert box.labels(id) == {place, "UNREAD"}
    again = {"undoId": undo_id, "decision": "apply"}
    assert "not held" in restored.refusal(409, "resolve_held_change", **again)
    assert activity(restored)[0]["canUndo"] == (decision == "apply")
    if decision == "apply":
        restored.call("undo_view_action", undoId=undo_id)
        restored.settle()
        assert "INBOX" in box.labels(id)


def test_an_old_snooze_does_not_bring_back_mail_that_was_archived_since(pane, box, id, back_up):
    act(pane, box, "snooze", id, until=later(pane, HOUR))
    pane.settle()
    restore = back_up()
    pane.settle(HOUR)
    box.modify(id, remove=["INBOX"])

    restored = restore()
    restored.settle(60 * DAY)
    restored.node.stores.outbox.purge(restored.clock())
    restored.restart()
    assert "INBOX" not in box.labels(id)
    assert "snoozed mail" in warnings(restored)
    decide(restored, "apply")
    assert "INBOX" in box.labels(id)


def test_a_snooze_that_is_kept_on_the_page_ends_at_its_own_time(pane, box, id, back_up):
    act(pane, box, "snooze", id, until=later(pane, DAY))
    restored = back_up()()
    me = Browser(restored).as_user("me")
    assert "Snooze “Lunch”" in text_of(me.get("/settings"))
    undo_id = activity(restored)[0]["undoId"]
    page = me.post("/settings/held", undo_id=undo_id, decision="apply")
    assert "No change is held" in text_of(page)
    restored.settle(HOUR)
    assert "INBOX" not in box.labels(id)
    restored.settle(DAY)
    assert "INBOX" in box.labels(id)


@pytest.mark.parametrize("tool", ["gmail_update_draft", "gmail_discard_draft"])
def test_an_old_edit_or_discard_leaves_what_was_written_since(google, pane, box, back_up, tool):
    draft = compose(pane)
    google.faults.down = True
    change = {"subject": "Old"} if tool == "gmail_update_draft" else {}
    pane.refusal(503, tool, draft_id=draft["draft_id"], **change)
    restore = back_up()
    google.faults.down = False
    if not change:
        box.save_draft(mail("New"), draft["draft_id"])

    restored = restore()
    assert in_gmail(box, draft)["subject"] == ("Plan" if change else "New")
    decide(restored, "apply")
    assert in_gmail(box, draft)["subject"] == "Old" if change else not box.drafts


def test_an_imported_inbox_keeps_its_changes_and_snoozes(pane, back_up, tmp_path):
    path = write_mbox(tmp_path / "old.mbox", "Done", "Later")
    pane.service(Importer).run(pane.node.stores.users.ensure("me"), [path], "Old")
    pane.call("triage_messages", action="archive", query="done")
    pane.call("triage_messages", action="snooze", query="later", until=later(pane, DAY))
    restored = back_up()()
    assert restored.subjects(filter="all") == []
    restored.settle(DAY)
    assert restored.subjects(filter="all") == ["Later"]


def test_work_can_be_held_in_a_database_that_was_restored_by_other_means(pane, box, id):
    act(pane, box, "snooze", id, until=later(pane, HOUR))
    pane.call("gmail_send", draft_id=compose(pane)["draft_id"], send_at=later(pane, HOUR))
    pane.settle()
    assert hold(pane.node.options) == 2
    pane.restart()
    pane.settle(DAY)
    assert ("INBOX" in box.labels(id), box.sent) == (False, [])
