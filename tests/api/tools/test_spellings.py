"""An argument means the same in either family's spelling."""

import pytest

from tests.pane import mail

LETTER = {"to": "bo@example.org", "subject": "Hi", "body": "Hi"}


def test_a_send_time_in_the_other_familys_spelling_still_holds_the_send(pane, box):
    draft_id = pane.call("gmail_compose", **LETTER)["draft_id"]
    result = pane.call("gmail_send", draft_id=draft_id, sendAt="2026-12-01T09:00:00Z")
    assert result["scheduled"] and result["message_id"] is None


def test_a_reply_to_all_in_the_other_familys_spelling_leaves_nobody_out(pane, box):
    box.deliver(mail(cc="cy@example.org"))
    pane.settle()
    [row] = pane.call("show_inbox")["rows"]
    draft = pane.call("gmail_reply_to_thread", threadId=row["threadId"], replyAll=True)
    assert draft["cc"] == "cy@example.org"
    edited = pane.call("gmail_update_draft", draftId=draft["draft_id"], subject="New")
    assert edited["cc"] == "cy@example.org"


@pytest.mark.parametrize("name", ["inboxId", "inbox_id"])
def test_a_rows_inbox_id_narrows_a_call_as_inbox_does(pane, google, box, name):
    work = google.add_mailbox("me@work.example")
    pane.link(work)
    box.deliver(mail("Home"))
    work.deliver(mail("Work", to=work.address))
    pane.settle()
    pane.call("triage_messages", action="trash", query="from:ana", **{name: box.inbox_id})
    assert pane.subjects() == ["Work"]
    assert pane.subjects(inbox=work.address, **{name: box.inbox_id}) == ["Work"]
    assert pane.subjects(inbox="", **{name: box.inbox_id}) == []


@pytest.mark.parametrize("query", ["\u200b", "\ufeff ", "\x00"])
def test_a_query_that_only_looks_empty_does_not_choose_all_mail(pane, box, query):
    box.deliver(mail())
    pane.settle()
    assert "`query`" in pane.refusal(422, "triage_messages", action="trash", query=query)
