"""What has happened by the time that a scheduled send falls due."""

import pytest

from index.clock import DAY, HOUR, MINUTE
from index.state.api_keys import ApiKeys
from index.state.consents import Consents
from tests.api.access.people import App, Browser, over_mcp
from tests.pane import ME
from tests.workers.outbox.letters import activity, compose, later, warnings


def schedule(pane, token):
    draft_id = compose(pane, to=ME)["draft_id"]
    answer = over_mcp(pane, token, "gmail_send", draft_id=draft_id, send_at=later(pane, HOUR))
    assert '"scheduled":true' in answer.text
    return draft_id


@pytest.mark.parametrize(("late", "goes"), [(30 * MINUTE, True), (3 * DAY, False)])
def test_a_send_that_fell_due_long_ago_is_held(pane, box, late, goes):
    draft_id = schedule(pane, pane.key())
    pane.clock.advance(HOUR + late)
    pane.restart()
    pane.settle()
    assert (len(box.sent), "was not running" in warnings(pane)) == (goes, not goes)
    pane.call("gmail_send", draft_id=draft_id)
    assert len(box.sent) == 1


@pytest.mark.parametrize("is_replaced", [False, True])
def test_a_revoked_keys_send_is_held_unless_the_key_replaced_itself(pane, box, is_replaced):
    keys = ApiKeys(pane.node.stores.engine, pane.clock)
    secret, key = keys.create("me")
    _, successor = keys.create("me", made_by=key.id)
    schedule(pane, secret)
    keys.revoke("me", key.id, by=successor.id if is_replaced else None)
    pane.settle(HOUR)
    assert (len(box.sent), "no longer send" in warnings(pane)) == (is_replaced, not is_replaced)


@pytest.mark.parametrize("is_revoked", [False, True])
def test_a_disconnected_apps_send_is_held(pane, box, is_revoked):
    schedule(pane, App(pane).connect(Browser(pane).as_user("me"))["access_token"])
    if is_revoked:
        Consents(pane.node.stores.engine, pane.clock).revoke_all("me")
    pane.settle(HOUR)
    assert activity(pane)[0]["state"] == ("held" if is_revoked else "done")
    assert len(box.sent) == (not is_revoked)


@pytest.mark.parametrize("resolves", [False, True])
def test_a_draft_that_was_sent_from_gmail_meanwhile_counts_as_sent(pane, box, resolves):
    box.sent_drafts_resolve = resolves
    draft_id = schedule(pane, pane.key())
    sent = box.send_draft(draft_id)
    pane.settle(HOUR)
    assert (activity(pane)[0]["state"], warnings(pane), len(box.sent)) == ("done", "", 1)
    assert pane.call("gmail_send", draft_id=draft_id)["message_id"] == sent


@pytest.mark.parametrize("resolves", [False, True])
def test_a_lost_answer_is_settled_whether_or_not_the_drafts_id_resolves(
    pane, box, google, resolves
):
    box.sent_drafts_resolve, box.replace_message_id = resolves, True
    schedule(pane, pane.key())
    google.faults.hang_up("drafts.send", after_effect=True)
    pane.settle(HOUR)
    pane.settle(2 * MINUTE)
    assert (activity(pane)[0]["state"], warnings(pane), len(box.sent)) == ("done", "", 1)
