import asyncio
import re
from email import message_from_bytes

import pytest

from index.clock import DAY
from index.state.outbox import OPEN
from tests.imap_servers import subject_of
from tests.pane import mail
from tests.workers.outbox.letters import later


def draft(pane, subject="Plan", **fields):
    fields = {"to": "ana@example.org", "body": ".\n..dots", **fields}
    return pane.call("gmail_compose", subject=subject, **fields)["draft_id"]


def browser(pane, user="me"):
    """Signs in, and returns a function that submits a form."""
    pane.http.cookies.clear()
    link = pane.http.get(pane.sign_in_link(user))
    if form := re.search(r'<form[^>]* action="(/sign-in[^"]*)"', link.text):
        fields = re.findall(r'<input[^>]* name="([^"]+)" value="([^"]*)"', link.text)
        pane.http.post(form[1], data=dict(fields))
    token = re.search(r'name="csrf_token" value="([^"]+)"', pane.http.get("/settings").text)[1]
    return lambda path, **fields: pane.http.post(path, data={"csrf_token": token, **fields})


def test_a_refused_recipient_stops_the_whole_send_and_bcc_never_leaves_in_a_header(pane, box):
    draft_id = draft(pane, cc="typo@example.org", bcc="Secret <secret@example.org>")
    box.smtp.refused["typo@example.org"] = "550 No such user"

    said = pane.refusal(400, "gmail_send", draft_id=draft_id)
    assert "typo@example.org: “550 No such user”. Nothing was sent to anyone" in said
    assert box.left() == [] and len(box.drafts()) == 1

    pane.call("gmail_update_draft", draft_id=draft_id, cc="")
    pane.clock.advance(DAY)
    pane.call("gmail_send", draft_id=draft_id)
    [delivery], [kept] = box.smtp.delivered, box.contents("Sent")
    assert delivery[:2] == (box.address, ["ana@example.org", "secret@example.org"])
    assert delivery.raw == kept.replace(b"Bcc: Secret <secret@example.org>\r\n", b"") != kept
    assert b"\r\n..dots" in delivery.raw and b"Date: Tue, 22 Sep 2026" in kept


def test_a_draft_of_another_mail_program_is_sent_without_its_notes(pane, box):
    raw = mail("Theirs", sender=box.address, bcc="a@example.org,\tb@example.org", fcc="imap://x")
    box.deliver(raw.replace(b", b@", b",\n b@"), "Drafts")
    [listed] = pane.call("gmail_list_drafts")["drafts"]
    pane.call("gmail_send", draft_id=listed["draft_id"])

    [delivery] = box.smtp.delivered
    assert len(delivery.recipients) == 3 and box.drafts() == []
    assert not re.search(rb"(?i)bcc|fcc|[ab]@example.org\b(?!>)", delivery.raw)


@pytest.mark.parametrize(("answer", "outcome"), [(None, "sent"), ("421 Relay lost", "not-sent")])
def test_a_lost_answer_stays_unknown_until_the_person_decides(pane, box, answer, outcome):
    draft_id = draft(pane)
    box.smtp.on_delivery = lambda _: answer
    for _ in range(2):
        assert "/sends-in-doubt" in pane.refusal(503, "gmail_send", draft_id=draft_id)
        box.smtp.on_delivery = lambda _: "250 OK"
        pane.settle(DAY)
    assert box.left() == ["Plan"] and box.contents("Sent") == []

    browser(pane)
    page = pane.http.get("/sends-in-doubt").text
    path = re.search(r'action="(/sends-in-doubt/\w+)"', page)[1]
    assert "ana@example.org" in page
    assert browser(pane, "stranger")(path, outcome=outcome).status_code == 404
    submit = browser(pane)
    assert "No send is in doubt" in submit(path, outcome=outcome).text
    pane.settle(DAY)
    assert box.left() == ["Plan"] and len(box.drafts()) == (outcome == "not-sent")
    assert pane.call("show_inbox")["warnings"] == []

    pane.call("gmail_send", draft_id=draft_id)
    assert len(box.left()) == (1 if outcome == "sent" else 2)
    assert box.where("Plan") == ["Sent"]


@pytest.mark.parametrize("when", ["at once", "later", "without an answer"])
def test_a_server_that_files_sent_mail_itself_leaves_one_copy(pane, box, when):
    def file_it(delivery):
        box.deliver(b"Received: by the server\r\n" + delivery.raw, "Sent", ["\\Seen"])
        return None if when == "without an answer" else "250 OK"

    if when != "later":
        box.smtp.on_delivery = file_it
    sent = pane.call("gmail_send", draft_id=draft(pane))
    if when == "later":
        file_it(box.smtp.delivered[0])
    else:
        assert sent["message_id"] == pane.ids(box)["Plan"]
    pane.settle()

    [kept] = box.contents("Sent")
    assert kept.startswith(b"Received") and box.left() == ["Plan"] and box.drafts() == []
    pane.assert_equals(box)


def test_the_copy_waits_for_an_imap_server_that_goes_away_during_the_send(pane, box):
    def hang_up(_command):
        raise ConnectionResetError

    def deliver(_delivery):
        box.before_command = hang_up
        return "250 OK"

    box.smtp.on_delivery = deliver
    sent = pane.call("gmail_send", draft_id=draft(pane))
    pane.restart()
    box.before_command = lambda _: None
    pane.settle()

    assert list(map(subject_of, box.contents("Sent"))) == box.left() == ["Plan"]
    assert pane.ids(box) == {"Plan": sent["message_id"]}
    assert pane.node.stores.outbox.in_state(box.inbox_id, OPEN) == []


def test_a_send_that_the_server_rejects_fails_and_one_that_it_cannot_take_waits(pane, box):
    draft_id = draft(pane)
    box.smtp.on_delivery = lambda _: "554 Looks like spam"
    assert "554 Looks like spam" in pane.refusal(400, "gmail_send", draft_id=draft_id)

    box.smtp.on_delivery = lambda _: "250 OK"
    box.smtp.__exit__()
    assert "It is queued" in pane.refusal(503, "gmail_send", draft_id=draft_id)
    box.smtp._controller.loop = asyncio.new_event_loop()
    box.smtp.__enter__()
    pane.settle(60)
    assert box.left() == ["Plan"] and box.where("Plan") == ["Sent"]


def two_saves(pane, box):
    """Another program has left two saves of one draft. Returns their ids, the newer first."""
    raw = mail("Plan", "old text", sender=box.address, to="ana@example.org")
    for saved in (raw, raw.replace(b"old text", b"new text")):
        box.deliver(saved, "Drafts")
        pane.clock.advance(5)
    pane.settle()
    ids = {words: id for id, words in listed_drafts(pane).items()}
    return ids["new text"], ids["old text"]


def listed_drafts(pane):
    return {one["draft_id"]: one["snippet"] for one in pane.call("gmail_list_drafts")["drafts"]}


def test_editing_the_older_of_two_saves_leaves_each_its_id(pane, box):
    newer, older = two_saves(pane, box)
    pane.call("gmail_get_draft", draft_id=older)
    for words in ("edited", "edited again"):
        pane.call("gmail_update_draft", draft_id=older, body=words, to="bo@example.org")
        pane.restart()
        assert listed_drafts(pane) == {newer: "new text", older: words}

    pane.call("gmail_send", draft_id=newer)
    pane.call("gmail_send", draft_id=older)
    assert [one.recipients for one in box.smtp.delivered] == [
        ["ana@example.org"],
        ["bo@example.org"],
    ]


def test_the_older_save_does_not_take_the_id_of_one_that_was_sent(pane, box):
    newer, older = two_saves(pane, box)
    pane.call("gmail_send", draft_id=newer)
    assert listed_drafts(pane) == {older: "old text"}


def test_a_draft_without_a_message_id_keeps_its_id_when_edited(pane, box):
    box.deliver(b"From: me@example.com\r\nSubject: Plan\r\n\r\nfirst\r\n", "Drafts")
    [draft_id] = listed_drafts(pane)
    pane.call("gmail_get_draft", draft_id=draft_id)
    pane.call("gmail_update_draft", draft_id=draft_id, body="second")
    assert listed_drafts(pane) == {draft_id: "second"}


@pytest.mark.parametrize("is_scheduled", [False, True])
def test_a_draft_that_another_program_sent_and_left_goes_only_if_asked_again(
    pane, box, is_scheduled
):
    draft_id = draft(pane)
    if is_scheduled:
        pane.call("gmail_send", draft_id=draft_id, send_at=later(pane, DAY))
    box.deliver(box.drafts()[0], "Sent")
    if is_scheduled:
        pane.settle(DAY + 60)
        assert "already in Sent" in str(pane.call("show_inbox")["warnings"])
    else:
        assert "already in Sent" in pane.refusal(409, "gmail_send", draft_id=draft_id)
    assert box.left() == []

    pane.call("gmail_send", draft_id=draft_id, again=True)
    pane.settle()
    # Under the same Message-ID, a recipient's server might drop it as a duplicate.
    ids = {message_from_bytes(raw)["Message-ID"] for raw in box.contents("Sent")}
    assert box.left() == ["Plan"] and len(ids) == 2
