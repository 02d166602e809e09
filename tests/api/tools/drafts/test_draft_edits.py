"""No edit erases words unseen or for good, however Gmail stores a draft."""

import pytest
from sqlalchemy import select

from index.clock import DAY, HOUR
from index.state.api_keys import TEMPLATES, ApiKeys
from index.state.draft_records import draft_reads
from index.state.outbox import actions
from ingest.compose import Attachment, Letter, read_letter, write_letter
from tests.api.access.people import over_mcp
from tests.api.tools.read.test_hidden_mail import on_mcp
from tests.pane import ME, mail
from tests.workers.outbox.letters import (
    act,
    activity,
    compose,
    files_in,
    in_gmail,
    later,
    parsed,
    text_of,
    upload,
)
from workers.outbox.approvals import Approvals

pytestmark = pytest.mark.both_databases


LONG = "A line that is long enough for Gmail to wrap when it stores the draft, and then some more."
UPDATE = "gmail_update_draft"


@pytest.fixture
def ref(pane, box):
    return {"draft_id": compose(pane)["draft_id"]}


def with_another_key(pane, tool, **arguments):
    """The key has the same name as the usual one."""
    keys = ApiKeys(pane.node.stores.engine, pane.clock)
    key = keys.create(pane.node.stores.users.ensure("me"), "test", TEMPLATES["standard"])[0]
    headers = {"Authorization": f"Bearer {key}", "Idempotency-Key": key[-20:]}
    return pane.http.post(f"/api/v1/services/{tool}", json=arguments, headers=headers)


def type_in_gmail(box, ref, text):
    box.save_draft(mail("Plan", text, sender=ME, to="bo@example.org"), ref["draft_id"])


def words(box, ref):
    return text_of(in_gmail(box, ref)).strip()


def stored(pane, column):
    with pane.node.stores.engine.connect() as connection:
        return list(connection.scalars(select(column).where(column.is_not(None))))


def test_undo_without_an_id_takes_only_the_callers_own_action_and_names_it(pane, box, ref):
    id = box.deliver(mail())
    pane.settle()
    act(pane, box, "archive", id)
    pane.call("gmail_send", send_at=later(pane, HOUR), **ref)
    assert with_another_key(pane, "undo_view_action").status_code == 404
    results = [pane.call("undo_view_action") for _ in range(2)]
    assert [(one["action"], one["summary"]) for one in results] == [
        ("send", "Cancelled the scheduled send of the draft “Plan”. The draft is intact."),
        ("archive", "Undid “archive” on 1 message."),
    ]


@pytest.mark.parametrize("where", ["gmail", "view"])
def test_words_that_the_caller_has_not_read_are_not_replaced(pane, box, ref, where):
    if where == "gmail":
        type_in_gmail(box, ref, "My own words.")
    else:
        revision = pane.call("gmail_get_draft", **ref)["revision"]
        pane.call(UPDATE, body="My own words.", revision=revision, from_view=True, **ref)
    pane.call("gmail_get_draft", from_view=True, **ref)
    pane.call("gmail_add_attachment", attachment=upload(), **ref)
    pane.restart()
    for _ in range(2):
        assert "My own words." in pane.refusal(409, UPDATE, body="Other.", **ref)
    assert words(box, ref) == "My own words."
    assert "own words" not in str(activity(pane))
    pane.call("gmail_get_draft", **ref)
    pane.restart()
    assert pane.call(UPDATE, body="Other.", **ref)["body"] == "Other."


def test_a_model_is_not_given_what_a_drafts_html_hides(pane, box):
    html = '<p>Seen.</p><p style="display:none">SECRET</p>'
    ref = {"draft_id": box.save_draft(mail("Plan", "Seen. SECRET", sender=ME, html=html))}
    assert on_mcp(pane, "gmail_get_draft", **ref)["body"].strip() == "Seen."
    assert "SECRET" in over_mcp(pane, pane.key(), "gmail_get_draft", from_view=True, **ref).text


def test_a_caller_who_never_read_a_draft_can_only_fill_it_in(pane, box, ref):
    assert with_another_key(pane, UPDATE, body="Other.", **ref).status_code == 409
    assert with_another_key(pane, UPDATE, cc="cy@example.org", **ref).status_code == 200
    assert pane.call(UPDATE, body="One?", **ref)["cc"] == "cy@example.org"


def test_undo_brings_back_text_html_images_and_files(pane, box):
    image = Attachment("a.png", "image/png", b"png", "pic")
    letter = Letter(subject="Plan", text="Hi", html='<b>Hi</b><img src="cid:pic">', inline=[image])
    letter.files = [Attachment("fee.pdf", "application/pdf", b"%PDF fee")]
    ref = {"draft_id": box.save_draft(write_letter(letter, pane.clock()))}
    before = pane.call("gmail_get_draft", **ref)
    undo_id = pane.call(UPDATE, body="Bye", subject="New", attachments=[], **ref)["undo_id"]
    assert files_in(in_gmail(box, ref)) == {}
    pane.restart()
    result = pane.call("undo_view_action", undoId=undo_id)
    assert result["action"] == "update draft" and "body" in result["summary"]
    assert read_letter(box.draft(ref["draft_id"]).raw()).revision == before["revision"]
    assert "already" in pane.refusal(409, "undo_view_action", undoId=undo_id)


def test_undo_leaves_later_words_alone_and_hands_over_the_replaced_ones(pane, box, ref):
    pane.call(UPDATE, body="One?", **ref)
    type_in_gmail(box, ref, "My own words.")
    assert "Noon?" in pane.refusal(409, "undo_view_action")
    assert words(box, ref) == "My own words."


def test_undo_without_an_id_passes_over_autosaves(pane, box, ref):
    revision = pane.call(UPDATE, body="One?", **ref)["revision"]
    pane.call(UPDATE, subject="Typed", revision=revision, from_view=True, **ref)
    pane.call("undo_view_action")
    assert (in_gmail(box, ref)["subject"], words(box, ref)) == ("Typed", "Noon?")
    pane.refusal(404, "undo_view_action")


def test_an_edit_and_its_undo_can_wait_for_gmail(pane, box, google, ref):
    pane.call(UPDATE, body="One?", **ref)
    google.faults.down = True
    pane.refusal(503, UPDATE, body="Two?", **ref)
    assert "Cancelled an edit" in pane.call("undo_view_action")["summary"]
    pane.refusal(503, "undo_view_action", idempotency_key="k")
    google.faults.down = False
    pane.settle(60)
    assert pane.call("undo_view_action", idempotency_key="k")["action"] == "update draft"
    assert words(box, ref) == "Noon?"


@pytest.mark.parametrize("end", ["time", "gmail_send", "gmail_discard_draft"])
def test_replaced_text_is_sealed_and_kept_only_while_it_can_be_restored(pane, box, ref, end):
    pane.call(UPDATE, body="One?", **ref)
    [sealed] = stored(pane, actions.c.sealed_undo)
    assert "Noon" not in sealed
    if end == "time":
        pane.node.stores.outbox.purge(pane.clock() + 7 * DAY + 1)
    else:
        pane.call(end, **ref)
    assert stored(pane, actions.c.sealed_undo) == []
    pane.node.stores.outbox.purge(pane.clock() + 31 * DAY)
    assert stored(pane, draft_reads.c.actor) == []


@pytest.mark.parametrize("how", ["now", "scheduled", "approved"])
def test_revisions_work_though_gmail_rewrites_what_it_stores(pane, box, how):
    box.rewrites_drafts = True
    draft = compose(pane, body=LONG)
    ref = {"draft_id": draft["draft_id"]}
    draft = pane.call(UPDATE, body=f"{LONG} Two.", revision=draft["revision"], **ref)
    draft = pane.call(UPDATE, body=f"{LONG} Three.", **ref)
    pane.service(Approvals).save_guards(
        "me", needs_approval=how == "approved", allowed_recipients=""
    )
    at = None if how == "now" else later(pane, HOUR)
    send = pane.call("gmail_send", revision=draft["revision"], send_at=at, **ref)
    if how == "approved":
        pane.service(Approvals).approve("me", send["undo_id"], draft["revision"])
    pane.settle(HOUR)
    assert [text_of(parsed(raw)).split() for raw in box.sent] == [f"{LONG} Three.".split()]


def test_a_rewritten_edit_whose_answer_was_lost_is_made_once_and_can_be_undone(pane, box, google):
    box.rewrites_drafts = True
    draft = compose(pane)
    google.faults.hang_up("drafts.update", after_effect=True)
    call = {"draft_id": draft["draft_id"], "revision": draft["revision"], "body": LONG}
    pane.refusal(503, UPDATE, idempotency_key="k", **call)
    pane.settle(60)
    undo_id = pane.call(UPDATE, idempotency_key="k", **call)["undo_id"]
    assert box.calls["drafts.update"] == 1
    pane.call("undo_view_action", undoId=undo_id)
    assert words(box, draft) == "Noon?"


def test_reading_again_clears_a_conflict_with_a_copy_rewritten_in_place(pane, box):
    draft = compose(pane)
    ref = {"draft_id": draft["draft_id"]}
    box.draft(draft["draft_id"]).source = mail("Plan", "Noon?", sender=ME, to="bo@example.org")
    pane.refusal(409, "gmail_send", revision=draft["revision"], **ref)
    pane.call("gmail_send", revision=pane.call("gmail_get_draft", **ref)["revision"], **ref)
    assert len(box.sent) == 1


def test_a_send_held_for_a_copy_rewritten_in_place_can_be_scheduled_again(pane, box, ref):
    box.draft(ref["draft_id"]).source = mail("Plan", "Noon?", sender=ME, to="bo@example.org")
    for sent in (0, 1):
        pane.call("gmail_send", send_at=later(pane, HOUR), **ref)
        pane.settle(HOUR)
        assert len(box.sent) == sent


def test_reading_the_focused_email_is_not_reading_its_draft(pane, box, ref):
    type_in_gmail(box, ref, "My own words.")
    pane.settle()
    thread_id = box.draft(ref["draft_id"]).thread_id
    pane.call("inbox_view_focus", threadId=thread_id)
    assert pane.call("gmail_get_focused_email")["focused"]
    pane.refusal(409, UPDATE, body="Other.", **ref)
    pane.call("gmail_get_thread", thread_id=thread_id)
    pane.call(UPDATE, body="Other.", **ref)


@pytest.fixture
def reply(pane, box):
    box.refuses_reply_updates = True
    thread = box.deliver(mail())
    pane.settle()
    draft = pane.call("gmail_reply_to_thread", thread_id=thread, body="Yes.")
    return {"draft_id": draft["draft_id"]}


@pytest.mark.parametrize("lost", [None, "drafts.create", "drafts.delete"])
def test_a_reply_that_gmail_will_not_update_is_replaced_under_its_id(
    pane, box, google, reply, lost
):
    if lost:
        google.faults.hang_up(lost, after_effect=True)
    assert pane.post(UPDATE, body="No.", **reply).status_code == (503 if lost else 200)
    pane.restart()
    pane.settle(60)
    pane.call("gmail_send", send_at=later(pane, HOUR), **reply)
    assert pane.call(UPDATE, body="Maybe.", **reply)["draft_id"] == reply["draft_id"]
    pane.call("undo_view_action")
    listed = pane.call("gmail_list_drafts")["drafts"]
    assert ([one["draft_id"] for one in listed], len(box.drafts)) == ([reply["draft_id"]], 1)
    pane.restart()
    pane.settle(HOUR)
    assert [text_of(parsed(raw)).splitlines()[0] for raw in box.sent] == ["No."]
    assert (box.drafts, box.thread_count) == ({}, 1)
    pane.assert_mirrors(box)


def test_a_reply_that_is_sent_while_it_is_being_replaced_leaves_no_draft(pane, box, google, reply):
    google.faults.before("drafts.create", lambda _: box.send_draft(reply["draft_id"]))
    pane.refusal(404, UPDATE, body="No.", **reply)
    assert (box.drafts, len(box.messages)) == ({}, 2)


@pytest.mark.parametrize("meanwhile", ["rewritten", "added to", "sent"])
def test_a_new_draft_whose_answer_was_lost_leaves_no_spare(pane, box, google, meanwhile):
    box.rewrites_drafts = True
    google.faults.hang_up("drafts.create", after_effect=True)
    pane.refusal(503, "gmail_compose", to="bo@example.org", subject="Plan", body=LONG)
    [draft_id] = box.drafts
    if meanwhile == "added to":
        type_in_gmail(box, {"draft_id": draft_id}, f"{LONG} Thanks!")
    elif meanwhile == "sent":
        box.send_draft(draft_id)
    pane.settle(60)
    assert list(box.drafts) == ([] if meanwhile == "sent" else [draft_id])
    assert activity(pane)[0]["state"] == ("failed" if meanwhile == "sent" else "done")
