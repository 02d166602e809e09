import random

import pytest

from tests.pane import ME, mail
from tests.workers.outbox.letters import (
    addresses,
    compose,
    files_in,
    in_gmail,
    parsed,
    text_of,
    upload,
)


def get(pane, draft):
    return pane.call("gmail_get_draft", draft_id=draft["draft_id"])


def update(pane, draft, **changes):
    return pane.call("gmail_update_draft", draft_id=draft["draft_id"], **changes)


def from_gmail(box, text="Mine.", draft_id=None, **more):
    raw = mail("Plan", text, sender=ME, to="bo@example.org", **more)
    return {"draft_id": box.save_draft(raw, draft_id)}


def test_a_revision_follows_the_content_and_nothing_else(pane, box):
    draft = compose(pane)
    pane.settle(60)
    assert get(pane, draft)["revision"] == update(pane, draft)["revision"] == draft["revision"]
    changes = [
        {"to": "Bo <bo@example.org>"},
        {"cc": "cy@example.org"},
        {"cc": None, "bcc": "cy@example.org"},
        {"subject": "Plans"},
        {"body": "Noon? "},
        {"attachments": [upload()]},
        {"attachments": [upload(data=b"other")]},
    ]
    revisions = {update(pane, draft, **change)["revision"] for change in changes}
    assert len(revisions - {draft["revision"]}) == len(changes)


@pytest.mark.parametrize("tool", ["gmail_update_draft", "gmail_send"])
def test_a_stale_revision_is_refused_and_frees_its_key(pane, box, tool):
    draft = compose(pane)
    from_gmail(box, "My own words.", draft["draft_id"])
    call = {"draft_id": draft["draft_id"], "idempotency_key": "k"}
    call |= {"subject": "New"} if tool == "gmail_update_draft" else {}
    assert "changed" in pane.refusal(409, tool, revision=draft["revision"], **call)
    now = get(pane, draft)
    assert (now["subject"], now["body"].strip(), box.sent) == ("Plan", "My own words.", [])
    pane.call(tool, revision=now["revision"], **call)


@pytest.mark.parametrize("tool", ["gmail_update_draft", "gmail_send"])
def test_a_revision_is_checked_when_gmail_returns_and_not_when_accepted(pane, box, google, tool):
    draft = compose(pane)
    google.faults.down = True
    call = {"draft_id": draft["draft_id"], "revision": draft["revision"]}
    call |= {"body": "Stale."} if tool == "gmail_update_draft" else {}
    pane.refusal(503, tool, idempotency_key="k", **call)
    from_gmail(box, "My own words.", draft["draft_id"])
    google.faults.down = False
    pane.settle(60)
    assert (text_of(in_gmail(box, draft)), box.sent) == ("My own words.\n", [])
    pane.refusal(409, tool, idempotency_key="k", **call)


def test_an_edit_whose_answer_was_lost_does_not_conflict_with_itself(pane, box, google):
    draft = compose(pane)
    google.faults.hang_up("drafts.update", after_effect=True)
    call = {"draft_id": draft["draft_id"], "revision": draft["revision"], "body": "One?"}
    pane.refusal(503, "gmail_update_draft", idempotency_key="k", **call)
    pane.settle(60)
    assert pane.call("gmail_update_draft", idempotency_key="k", **call)["body"] == "One?"
    assert box.calls["drafts.update"] == 1


def test_a_body_that_is_read_saved_and_read_again_is_the_same(pane, box):
    pieces = ["\n", "\n\n", " ", "  ", "\t", "=", "=20", ".", "From ", "> ", "-- ", "<b>", "&amp;"]
    pieces += ["é", "🎉", "\u00a0", "\u2028", "\ufeff", "\x0c", "word", "x" * 80, "y" * 1200]
    choose = random.Random(4)
    bodies = ["End.\n", "\n\nStart", " ", "a \nb\t\n", "\n"]
    bodies += ["".join(choose.choices(pieces, k=12)) for _ in range(12)]
    draft = compose(pane)
    for body in bodies:
        saved = update(pane, draft, body=body)
        assert saved["body"] == text_of(in_gmail(box, draft)) == body
        assert update(pane, draft, subject="Plan")["revision"] == saved["revision"]
    assert update(pane, draft, body="a\r\nb\r\n")["body"] == "a\nb\n"


def test_saving_the_same_text_keeps_the_html_of_a_draft_from_gmail(pane, box):
    draft = from_gmail(box, "Hello *you*", html="<p>Hello <b>you</b></p>")
    first = get(pane, draft)
    again = update(pane, draft, body=first["body"], revision=first["revision"])
    assert (again["body"], again["revision"]) == (first["body"], first["revision"])
    assert "<b>you</b>" in in_gmail(box, draft).get_body(["html"]).get_content()
    update(pane, draft, body="Bye")
    assert "<b>" not in in_gmail(box, draft).get_body(["html"]).get_content()


def test_drafts_made_edited_and_discarded_in_gmail_are_seen(pane, box):
    ours = compose(pane, subject="Ours")
    pane.clock.advance(5)
    theirs = from_gmail(box)
    listed = pane.call("gmail_list_drafts")
    assert [one["draft_id"] for one in listed["drafts"]] == [theirs["draft_id"], ours["draft_id"]]
    from_gmail(box, "Edited there.", ours["draft_id"], cc="cy@example.org")
    assert get(pane, ours)["subject"] == "Plan"
    edited = update(pane, ours, subject="Edited here")
    assert (edited["body"].strip(), edited["cc"]) == ("Edited there.", "cy@example.org")
    box.discard_draft(theirs["draft_id"])
    for tool in ("gmail_update_draft", "gmail_get_draft", "gmail_discard_draft", "gmail_send"):
        pane.refusal(404, tool, **theirs)
    pane.settle()
    pane.assert_mirrors(box)


def test_omitted_keeps_null_clears_and_a_value_replaces(pane, box):
    draft = compose(pane, cc="cy@example.org", bcc="di@example.org", attachments=[upload()])
    new = update(pane, draft, cc=None, subject="Later")
    assert (new["to"], new["cc"], new["bcc"]) == ("bo@example.org", None, "di@example.org")
    assert (new["subject"], new["body"], len(new["attachments"])) == ("Later", "Noon?", 1)
    assert update(pane, draft, attachments=None, body=None)["attachments"] == []
    assert (files_in(in_gmail(box, draft)), text_of(in_gmail(box, draft))) == ({}, "")


def test_editing_the_body_keeps_files_recipients_and_thread(pane, box):
    thread = box.deliver(mail(message_id="<a@example.org>"))
    pane.settle()
    draft = pane.call("gmail_reply_to_thread", thread_id=thread, attachments=[upload()])
    update(pane, draft, body="Better.")
    saved = in_gmail(box, draft)
    assert files_in(saved) == {"plan.png": b"\x89PNG plan"}
    assert (addresses(saved, "to"), saved["in-reply-to"]) == (
        ["ana@example.org"],
        "<a@example.org>",
    )
    assert box.draft(draft["draft_id"]).thread_id == thread


def test_files_are_added_copied_kept_and_removed_by_ids_that_last(pane, box):
    source = box.deliver(mail(files=[("fee.pdf", "application/pdf", b"%PDF fee")]))
    pane.settle()
    draft = compose(pane, attachments=[upload()])
    [plan] = [one["attachment_id"] for one in draft["attachments"]]
    [fee] = pane.call("gmail_get_thread", thread_id=source)["messages"][0]["attachments"]
    ref = {"draft_id": draft["draft_id"]}
    copy = {"message_id": source, "attachment_id": fee["attachment_id"]}
    pane.call("gmail_add_attachment", attachment=copy, **ref)
    assert files_in(in_gmail(box, draft)) == {"plan.png": b"\x89PNG plan", "fee.pdf": b"%PDF fee"}
    update(pane, draft, attachments=[{"attachment_id": plan}, upload("b.txt", b"b", "text/plain")])
    assert list(files_in(in_gmail(box, draft))) == ["plan.png", "b.txt"]
    left = pane.call("gmail_remove_attachment", attachment_id=plan, **ref)["attachments"]
    assert [(one["filename"], one["size"]) for one in left] == [("b.txt", 1)]
    assert "b.txt" in pane.refusal(404, "gmail_remove_attachment", attachment_id=plan, **ref)


def test_a_draft_sent_in_gmail_is_not_sent_again(pane, box):
    draft = compose(pane)
    box.send_draft(draft["draft_id"])
    box.sent_drafts_resolve = False
    assert "sent or discarded" in pane.refusal(404, "gmail_send", draft_id=draft["draft_id"])
    assert [parsed(raw)["subject"] for raw in box.sent] == ["Plan"]


def test_with_gmail_down_drafts_are_read_as_last_seen_and_changes_wait_in_order(pane, box, google):
    draft, doomed = compose(pane), compose(pane, subject="Doomed")
    google.faults.down = True
    assert get(pane, draft)["body"] == "Noon?"
    assert not pane.call("gmail_list_drafts")["complete"]
    for body in ("One?", "Two?"):
        assert "saved" in pane.refusal(
            503, "gmail_update_draft", draft_id=draft["draft_id"], body=body
        )
    pane.refusal(503, "gmail_send", draft_id=draft["draft_id"])
    pane.refusal(503, "gmail_discard_draft", draft_id=doomed["draft_id"])
    pane.restart()
    google.faults.down = False
    pane.settle(60)
    assert ([text_of(parsed(raw)) for raw in box.sent], box.drafts) == (["Two?"], {})
    pane.assert_mirrors(box)


@pytest.mark.parametrize("after_effect", [True, False])
def test_a_draft_whose_answer_was_lost_is_made_once(pane, box, google, after_effect):
    twin = compose(pane)
    google.faults.hang_up("drafts.create", after_effect=after_effect)
    call = {"to": "bo@example.org", "subject": "Plan", "body": "Noon?", "idempotency_key": "k"}
    pane.refusal(503, "gmail_compose", **call)
    pane.settle(60)
    made = pane.call("gmail_compose", **call)
    assert sorted(box.drafts) == sorted([twin["draft_id"], made["draft_id"]])
