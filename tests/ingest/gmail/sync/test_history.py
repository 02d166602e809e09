import pytest

from index.clock import DAY, MINUTE
from ingest.gmail.sync.state import state_of
from tests.ingest.gmail.sync.mailboxes import plain, refetched, run_for, state, stock
from tests.pane import ME, mail


def cursor(pane, box):
    return state_of(pane.mailbox(box).index).cursor


def test_label_changes_and_deletions_are_applied_without_fetching(google, pane, box):
    google.faults.bare_history = True
    ids = [box.deliver(plain(f"m{n}")) for n in range(4)]
    pane.settle()
    work = box.create_label("Work")
    box.modify(ids[0], add=[work], remove=["UNREAD"])
    box.modify(ids[1], add=["TRASH"])
    box.modify(ids[2], add=["STARRED"])
    box.modify(ids[2], remove=["STARRED"])
    box.delete(ids[3])
    pane.settle()
    pane.assert_mirrors(box)
    assert box.calls["messages.get"] == 4
    assert pane.subjects("list_messages", labelIds=["work"]) == ["m0"]


def test_labels_that_are_renamed_or_deleted_follow_within_minutes(pane, box):
    kept, lost = box.create_label("Kept"), box.create_label("Lost")
    box.deliver(plain("filed"), [kept, lost])
    pane.settle()
    box.rename_label(kept, "Renamed")
    box.delete_label(lost)
    run_for(pane, 5 * MINUTE, step=MINUTE)
    pane.assert_mirrors(box)
    labels = pane.call("list_labels")["labels"]
    assert [label["name"] for label in labels if label["type"] == "user"] == ["Renamed"]


def test_an_empty_history_page_is_not_the_last(google, pane, box):
    google.faults.empty_history_pages = True
    box.deliver(plain("behind-an-empty-page"))
    pane.settle()
    assert pane.subjects() == ["behind-an-empty-page"]
    assert cursor(pane, box) == box.history_id


def test_the_cursor_moves_only_when_the_last_page_is_applied(google, pane, box):
    id = box.deliver(plain("busy"))
    pane.settle()
    for _ in range(300):
        box.modify(id, add=["STARRED"])
        box.modify(id, remove=["STARRED"])
    box.modify(id, add=["IMPORTANT"])
    before = cursor(pane, box)
    google.faults.after("history.list", lambda _: setattr(google.faults, "down", True))
    pane.settle()
    assert cursor(pane, box) == before
    google.faults.clear()
    pane.restart()
    pane.settle()
    pane.assert_mirrors(box)
    assert cursor(pane, box) == box.history_id


def test_expired_history_is_made_good_by_one_resync_that_refetches_nothing(google, pane, box):
    ids = [box.deliver(plain(f"old{n}")) for n in range(3)]
    pane.settle()
    for n in range(3):
        box.deliver(plain(f"new{n}"))
    box.delete(ids[0])
    box.modify(ids[1], add=[box.create_label("Work")], remove=["INBOX"])
    box.expire_history()
    late = [lambda: box.modify(ids[2], remove=["UNREAD"])]
    google.faults.after("messages.list", lambda _: late and late.pop()())
    resyncs = box.calls["getProfile"]
    pane.settle()
    pane.assert_mirrors(box)
    run_for(pane, 90, step=30)
    assert (box.calls["getProfile"] - resyncs, refetched(box)) == (1, [])
    assert pane.call("show_inbox", filter="all")["complete"]


def test_a_quiet_mailbox_does_not_resync_again_and_again(pane, box):
    box.deliver(plain("long-ago"))
    pane.settle()
    box.expire_history()
    resyncs = box.calls["getProfile"]
    run_for(pane, 20 * DAY, step=4 * DAY)
    assert box.calls["getProfile"] - resyncs == 1
    pane.assert_mirrors(box)


def test_a_resync_that_cannot_finish_its_listing_deletes_nothing(google, pane, box):
    box.deliver(plain("kept"))
    pane.settle()
    box.expire_history()
    google.faults.fail("messages.list", 500, times=None)
    run_for(pane, 60, step=20)
    page = pane.call("show_inbox")
    assert (page["total"], page["complete"]) == (1, False)
    assert "The last attempt failed" in page["warnings"][0]


@pytest.mark.parametrize("arriving", [False, True])
def test_parts_of_a_batch_that_fail_are_retried_and_missed_until_then(google, pane, arriving):
    box = google.add_mailbox(ME)
    if arriving:
        pane.link(box)
    ids = [box.deliver(plain(f"m{n}")) for n in range(25)] if arriving else stock(box, 25)
    for id in ids[:4]:
        google.faults.fail("messages.get", 429, message_id=id)
    pane.settle() if arriving else pane.link(box)
    page = pane.call("show_inbox")
    assert (page["total"], page["complete"], len(page["warnings"])) == (21, False, 1)
    run_for(pane, 6, step=2)
    page = pane.call("show_inbox")
    assert (page["total"], page["complete"], refetched(box)) == (25, True, [])


def test_a_message_that_is_announced_before_it_can_be_fetched_is_not_lost(google, pane, box):
    google.faults.fail("messages.get", 404)
    box.deliver(plain("early"))
    pane.settle()
    run_for(pane, 5)
    assert pane.subjects() == ["early"]


def test_while_gmail_is_down_reads_go_on_and_say_how_old_they_are(google, pane, box):
    box.deliver(mail("Before"))
    pane.settle()
    synced = pane.call("show_inbox")["syncedAt"]
    google.faults.down = True
    box.deliver(mail("During"))
    run_for(pane, 120, step=30)
    page = pane.call("show_inbox")
    assert (page["total"], page["complete"], page["syncedAt"]) == (1, False, synced)
    assert "last synced at" in page["warnings"][0]
    google.faults.clear()
    run_for(pane, 32, step=32)
    page = pane.call("show_inbox")
    assert (page["total"], page["complete"], state(pane)) == (2, True, ["ready"])
