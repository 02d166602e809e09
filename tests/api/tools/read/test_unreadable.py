import sqlite3
from contextlib import closing

import pytest

from tests.pane import mail

LISTS = [
    ("show_inbox", {}, "rows"),
    ("triage", {"pane": "newsletters"}, "rows"),
    ("inbox_view_page", {"filter": "all", "sort": "score"}, "rows"),
    ("list_messages", {"labelIds": ["INBOX"]}, "rows"),
    ("search_mailbox", {"query": "plans"}, "rows"),
    ("list_senders", {}, "senders"),
    ("get_mail_stats", {}, "topSenders"),
    ("gmail_list_inbox", {}, "messages"),
    ("gmail_list_inbox", {"query": "plans"}, "messages"),
    ("gmail_curate_inbox", {"query": "plans"}, "threads"),
    ("gmail_list_drafts", {}, "drafts"),
    ("inbox_search", {}, "items"),
    ("inbox_get_curation", {}, "records"),
]


def obstruct(folder):
    (folder / "mail.sqlite").unlink()
    (folder / "mail.sqlite").mkdir()


def make_newer(folder):
    with closing(sqlite3.connect(folder / "mail.sqlite")) as db:
        db.execute("PRAGMA user_version = 99")


@pytest.fixture(params=[(obstruct, "cannot be opened"), (make_newer, "newer Mailpane")])
def work(request, pane, google, box):
    """A second inbox with one message. The files of the first, `box`, do not open."""
    spoil, cause = request.param
    work = google.add_mailbox("me@work.example")
    work.cause, work.inbox_id = cause, pane.link(work)
    box.deliver(mail("Home plans"))
    pane.clock.advance(1)  # The simulator makes ids from the time.
    work.deliver(mail("Work plans", to=work.address))
    pane.settle()
    pane.close()
    spoil(pane.home / "inboxes" / box.inbox_id)
    pane._open()
    return work


def test_lists_go_on_without_an_inbox_that_does_not_open_and_say_so(pane, box, work):
    [row] = pane.call("show_inbox", inbox=work.address)["rows"]
    pane.call(
        "inbox_save_curation", judgments=[{"thread_id": row["threadId"], "bucket": "needs_reply"}]
    )
    pane.call("gmail_compose", inbox=work.address, to="bo@example.org", subject="Hi", body="Hi")
    for tool, arguments, field in LISTS:
        result = pane.call(tool, **arguments)
        assert len(result[field]) == 1 and result["complete"] is False, tool
        [warning] = result["warnings"]
        assert box.address in warning and work.cause in warning, tool
        assert work.cause in pane.refusal(503, tool, inbox=box.address, **arguments)
    labels = pane.call("list_labels")
    assert {label["inboxId"] for label in labels["labels"]} == {work.inbox_id}
    assert labels["complete"] is False and work.cause in labels["warnings"][0]
    inboxes = pane.call("list_inboxes")
    assert [one["messages"] for one in inboxes["inboxes"]] == [0, 2]
    assert work.cause in inboxes["warnings"][0]
    assert work.cause in pane.call("gmail_status")["warnings"][0]


def test_an_id_finds_its_inbox_beside_one_that_does_not_open(pane, box, work):
    [row] = pane.call("show_inbox", inbox=work.address)["rows"]
    assert pane.call("get_message", messageId=row["messageId"])["subject"] == "Work plans"
    assert pane.call("gmail_get_thread", thread_id=row["threadId"])["message_count"] == 1
    assert pane.call("update_triage_profile", vips=["ana@example.org"])["vips"]
    assert pane.subjects(filter="vip") == ["Work plans"]
    draft_id = pane.call("gmail_reply_to_thread", thread_id=row["threadId"], body="Yes")["draft_id"]
    assert pane.call("gmail_send", draft_id=draft_id)["message_id"] in work.messages
    changed = pane.call("triage_messages", action="star", query="from:ana")
    assert changed["changed"] == 1 and changed["complete"] is False
    work.deliver(mail("Later", to=work.address))
    pane.settle()
    pane.assert_mirrors(work)


def test_an_id_that_is_not_found_may_be_in_the_inbox_that_does_not_open(pane, box, work):
    [lost] = box.messages
    assert work.cause in pane.refusal(503, "get_message", messageId=lost)
    assert work.cause in pane.refusal(503, "gmail_archive_thread", thread_id=lost)
    assert work.cause in pane.refusal(503, "gmail_get_draft", draft_id="r-1")
