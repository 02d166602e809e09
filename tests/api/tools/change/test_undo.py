from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from index.clock import DAY
from tests.pane import mail
from tests.workers.outbox.letters import act, activity, items

pytestmark = pytest.mark.both_databases


def undo(pane, undo_id=None):
    return pane.call("undo_view_action", undoId=undo_id)


def test_a_change_that_has_not_begun_is_cancelled(pane, box):
    id = box.deliver(mail())
    pane.settle()
    assert undo(pane, act(pane, box, "archive", id)["undoId"])["changed"] == 1
    assert pane.subjects() == ["Hello"]
    pane.settle()
    assert (box.calls["messages.modify"], activity(pane)[0]["state"]) == (0, "cancelled")


def test_only_what_really_changed_is_restored(pane, box):
    before = [{"INBOX", "STARRED"}, set(), {"SPAM"}, {"TRASH"}, {"INBOX"}]
    ids = [box.deliver(mail(), labels) for labels in before]
    pane.settle()
    # The index has not seen this when the trash is accepted.
    box.modify(ids[-1], remove=["INBOX"])
    undo_id = act(pane, box, "trash", *ids)["undoId"]
    pane.mailbox(box).label_changes.wake()
    pane.node.scheduler.catch_up("me", 60)
    assert all("TRASH" in box.labels(id) for id in ids)
    assert undo(pane, undo_id) == {
        "undone": True,
        "action": "trash",
        "summary": "Undid “trash” on 4 messages.",
        "changed": 4,
        "conflicts": [],
    }
    assert pane.call("show_inbox", filter="all")["total"] == 1
    pane.settle()
    assert [box.labels(id) for id in ids] == [*before[:-1], set()]
    pane.assert_mirrors(box)


def test_a_write_whose_answer_was_lost_can_still_be_undone(pane, box, google):
    id = box.deliver(mail())
    pane.settle()
    google.faults.hang_up("messages.modify", after_effect=True)
    act(pane, box, "archive", id)
    pane.settle()
    pane.restart()
    pane.settle()
    assert undo(pane)["changed"] == 1
    pane.settle()
    assert box.labels(id) == {"INBOX", "UNREAD"}


def test_mail_that_was_changed_since_is_left_alone(pane, box):
    seen, deleted, unseen, plain = ids = [box.deliver(mail(), ["INBOX"]) for _ in range(4)]
    pane.settle()
    act(pane, box, "archive", *ids)
    pane.settle()
    box.modify(seen, add=["TRASH"])
    box.delete(deleted)
    pane.settle()
    box.modify(unseen, add=["SPAM"])
    assert undo(pane)["conflicts"] == [
        {**items(box, seen)[0], "reason": "changed_since"},
        {**items(box, deleted)[0], "reason": "not_found"},
    ]
    pane.settle()
    assert [box.labels(id) for id in (seen, unseen, plain)] == [{"TRASH"}, {"SPAM"}, {"INBOX"}]


def test_undo_works_once_for_seven_days_and_for_its_own_user(pane, box):
    id = box.deliver(mail())
    pane.settle()
    first, second = (act(pane, box, action, id)["undoId"] for action in ("star", "read"))
    pane.settle(7 * DAY - 60)
    pane.refusal(404, "undo_view_action", undoId=first, user="other")
    undo(pane, first)
    assert "already" in pane.refusal(409, "undo_view_action", undoId=first)
    pane.settle(120)
    assert "7 days" in pane.refusal(409, "undo_view_action", undoId=second)
    assert "nothing to undo" in pane.refusal(404, "undo_view_action")
    assert box.labels(id) == {"INBOX"}


def test_with_no_id_undo_walks_back_past_changes_that_changed_nothing(pane, box):
    id = box.deliver(mail())
    pane.settle()
    for action in ("archive", "trash", "unread"):
        act(pane, box, action, id)
        pane.settle()
    for labels in ({"UNREAD"}, {"UNREAD", "INBOX"}):
        undo(pane)
        pane.settle()
        assert box.labels(id) == labels


def test_one_id_undoes_a_change_in_several_inboxes(pane, box, google):
    work = google.add_mailbox("work@example.com")
    pane.link(work)
    ids = {one: one.deliver(mail()) for one in (box, work)}
    pane.settle()
    result = pane.call("triage_messages", action="archive", query="Hello")
    pane.settle()
    assert result["changed"] == undo(pane, result["undoId"])["changed"] == 2
    pane.settle()
    assert all("INBOX" in one.labels(id) for one, id in ids.items())


def test_an_undo_that_waits_for_its_inbox_holds_up_no_other_users_change(pane, box, google):
    theirs = google.add_mailbox("bo@example.com")
    pane.link(theirs, user="bo")
    mine, other = box.deliver(mail()), theirs.deliver(mail(to=theirs.address))
    pane.settle()
    pane.call("gmail_archive_thread", thread_id=mine)
    pane.settle()
    index, entered, release = pane.mailbox(box).index, Event(), Event()
    by_id = index.mirror.by_id
    index.mirror.by_id = lambda ids: (entered.set(), release.wait(), by_id(ids))[2]
    with ThreadPoolExecutor() as threads:
        undo = threads.submit(pane.call, "undo_view_action")
        entered.wait()
        change = threads.submit(pane.call, "gmail_archive_thread", user="bo", thread_id=other)
        try:
            assert change.result(30)["archived"]
        finally:
            release.set()
    assert undo.result()["changed"] == 1
