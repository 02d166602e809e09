"""The id of a sent draft can go on resolving in Gmail, to the sent message."""

import pytest

from tests.workers.outbox.letters import compose

TOOLS = ["gmail_discard_draft", "gmail_update_draft", "gmail_get_draft"]


@pytest.mark.parametrize("tool", TOOLS)
def test_mail_that_was_just_sent_in_gmail_is_not_taken_for_a_draft(pane, box, tool):
    draft_id = compose(pane)["draft_id"]
    sent = box.send_draft(draft_id)
    assert "sent" in pane.refusal(404, tool, draft_id=draft_id)
    assert (list(box.messages), len(box.sent)) == ([sent], 1)
    assert pane.call("gmail_list_drafts")["drafts"] == []


def test_a_draft_that_is_sent_in_gmail_at_the_last_moment_is_not_edited(pane, box, google):
    draft_id = compose(pane)["draft_id"]
    google.faults.before("drafts.update", lambda _: box.send_draft(draft_id))
    assert "sent" in pane.refusal(404, "gmail_update_draft", draft_id=draft_id, body="One?")
    assert (len(box.messages), len(box.sent), box.drafts) == (1, 1, {})


@pytest.mark.parametrize("at_the_last_moment", [False, True])
def test_sending_a_draft_that_went_from_gmail_gives_that_message(
    pane, box, google, at_the_last_moment
):
    draft_id = compose(pane)["draft_id"]
    if at_the_last_moment:
        google.faults.before("drafts.send", lambda _: box.send_draft(draft_id))
    else:
        box.send_draft(draft_id)
    result = pane.call("gmail_send", draft_id=draft_id)
    assert (list(box.messages), len(box.sent)) == ([result["message_id"]], 1)


def test_discarding_stops_a_send_that_gmail_has_put_off(pane, box, google):
    draft_id = compose(pane)["draft_id"]
    google.faults.fail("drafts.send", 429)
    pane.refusal(503, "gmail_send", draft_id=draft_id)
    pane.clock.advance(60)
    assert pane.call("gmail_discard_draft", draft_id=draft_id)["discarded"]
    pane.settle(60)
    assert (box.sent, box.drafts) == ([], {})


def test_discarding_says_that_it_cannot_stop_a_send_that_gmail_may_be_making(pane, box, google):
    draft_id = compose(pane)["draft_id"]
    google.faults.hang_up("drafts.send")
    pane.refusal(503, "gmail_send", draft_id=draft_id)
    assert "may still go" in pane.refusal(409, "gmail_discard_draft", draft_id=draft_id)
    box.send_draft(draft_id)
    pane.settle(60)
    assert pane.call("gmail_send", draft_id=draft_id)["message_id"] in box.messages


@pytest.mark.parametrize("resolves", [True, False])
def test_a_discard_that_waited_does_not_claim_a_draft_sent_meanwhile(pane, box, google, resolves):
    call = {"draft_id": compose(pane)["draft_id"], "idempotency_key": "k"}
    box.sent_drafts_resolve, google.faults.down = resolves, True
    pane.refusal(503, "gmail_discard_draft", **call)
    sent = box.send_draft(call["draft_id"])
    google.faults.down = False
    pane.settle(60)
    assert "sent" in pane.refusal(404, "gmail_discard_draft", **call)
    assert list(box.messages) == [sent]
