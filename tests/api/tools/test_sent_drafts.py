"""The id of a sent draft can go on resolving in Gmail, to the sent message."""

import pytest

from tests.workers.outbox.letters import compose

TOOLS = ["gmail_discard_draft", "gmail_update_draft", "gmail_get_draft", "gmail_send"]


@pytest.mark.parametrize("tool", TOOLS)
def test_mail_that_was_just_sent_in_gmail_is_not_taken_for_a_draft(pane, box, tool):
    draft_id = compose(pane)["draft_id"]
    sent = box.send_draft(draft_id)
    assert "sent" in pane.refusal(404, tool, draft_id=draft_id)
    assert (list(box.messages), len(box.sent)) == ([sent], 1)
    assert pane.call("gmail_list_drafts")["drafts"] == []


@pytest.mark.parametrize(
    ("tool", "method", "more"),
    [("gmail_update_draft", "drafts.update", {"body": "One?"}), ("gmail_send", "drafts.send", {})],
)
def test_a_draft_that_is_sent_in_gmail_at_the_last_moment_is_left_alone(
    pane, box, google, tool, method, more
):
    draft_id = compose(pane)["draft_id"]
    google.faults.before(method, lambda _: box.send_draft(draft_id))
    assert "sent" in pane.refusal(404, tool, draft_id=draft_id, **more)
    assert (len(box.messages), len(box.sent), box.drafts) == (1, 1, {})
