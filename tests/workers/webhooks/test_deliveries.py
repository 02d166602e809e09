"""The record of recent deliveries, and sending one again."""

import pytest

from index.clock import DAY, HOUR
from index.state import webhooks
from tests.pane import mail
from tests.workers.webhooks.test_webhooks import is_signed_by, settle
from workers.webhooks.subscriptions import Webhooks

pytestmark = pytest.mark.both_databases


@pytest.fixture
def hook(pane, box, receiver):
    return pane.call("webhook_subscribe", url=receiver.url + "/hook")


def listed(pane, hook, **arguments):
    return pane.call("webhook_deliveries", subscription_id=hook["id"], **arguments)["deliveries"]


def outcomes(pane, hook, **arguments):
    return [(one["subject"], one["state"]) for one in listed(pane, hook, **arguments)]


def drop(pane, box, receiver, subject):
    receiver.status = 500
    box.deliver(mail(subject))
    for _ in range(6):
        settle(pane, HOUR)
    receiver.status = 204


def test_a_dropped_event_stays_listed_after_later_successes_and_can_be_sent_again(
    pane, box, receiver, hook, monkeypatch
):
    monkeypatch.setattr(webhooks, "DELIVERED_KEPT", 2)
    drop(pane, box, receiver, "Lost")
    for subject in "abc":
        box.deliver(mail(subject))
        settle(pane)
    assert outcomes(pane, hook) == [("c", "delivered"), ("b", "delivered"), ("Lost", "dropped")]
    assert outcomes(pane, hook, offset=1, limit=1) == [("b", "delivered")]
    [lost] = listed(pane, hook, only_dropped=True)
    assert lost["attempts"] == 6 and "status 500" in lost["last_error"]

    secret = pane.call("webhook_rotate_secret", subscription_id=hook["id"])["secret"]
    for _ in range(2):
        pane.call("webhook_redeliver", subscription_id=hook["id"], delivery_id=lost["id"])
    settle(pane)
    first, *_, again = receiver.posts
    assert len(receiver.posts) == 6 + 3 + 1
    assert again.body == first.body and is_signed_by(secret, again)
    assert outcomes(pane, hook)[0] == ("Lost", "delivered")


def test_a_delivery_that_waits_shows_why_and_can_be_tried_at_once(pane, box, receiver, hook):
    receiver.status = 503
    box.deliver(mail())
    settle(pane)
    [one] = listed(pane, hook)
    assert one["state"] == "waiting" and one["next_attempt_at"] > one["last_attempt_at"]
    assert "status 503" in one["last_error"]
    receiver.status = 204
    pane.call("webhook_redeliver", subscription_id=hook["id"], delivery_id=one["id"])
    settle(pane)
    assert outcomes(pane, hook) == [("Hello", "delivered")]


def test_past_deliveries_go_with_age_and_with_their_webhook(pane, box, receiver, hook):
    store = pane.service(Webhooks).store
    pane.call("webhook_subscribe", url=receiver.url + "/other")
    drop(pane, box, receiver, "Old")
    [old] = listed(pane, hook)
    box.deliver(mail("New"))
    settle(pane, 15 * DAY)
    store.purge(pane.clock())
    assert outcomes(pane, hook) == [("New", "delivered")]
    pane.refusal(404, "webhook_redeliver", subscription_id=hook["id"], delivery_id=old["id"])
    pane.call("webhook_unsubscribe", subscription_id=hook["id"])
    assert store.recent(hook["id"], slice(0, 9)) == ([], 0)
