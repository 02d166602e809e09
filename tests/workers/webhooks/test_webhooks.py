import hashlib
import hmac
import shutil

import pytest
from sqlalchemy import text

from api.tool import TOOLS
from index.clock import DAY
from tests.pane import ME, mail, wait_until
from workers.jobs.pushes import Pushes
from workers.safe_http import SafeHttp
from workers.webhooks.subscriptions import MAX_ACTIVE, Webhooks

pytestmark = pytest.mark.both_databases


@pytest.fixture
def hook(pane, box, receiver):
    return pane.call("webhook_subscribe", url=receiver.url + "/hook")


def settle(pane, seconds=1):
    pane.clock.advance(1)
    pane.settle(seconds - 1)
    pane.service(Webhooks).sender.deliver_due()


def ago(pane, days):
    return int((pane.clock() - days * DAY) * 1000)


def is_signed_by(secret, post):
    signed = post.headers["X-Webhook-Timestamp"].encode() + b"." + post.body
    expected = hmac.new(secret.encode(), signed, hashlib.sha256).hexdigest()
    return post.headers["X-Webhook-Signature"] == f"sha256={expected}"


def test_a_new_message_is_posted_once_and_signed(pane, box, receiver, hook):
    date = "Mon, 21 Sep 2026 10:00:00 +0200"
    id = box.deliver(mail("Grüße", "See you there.", date=date))
    settle(pane)
    box.modify(id, remove=["UNREAD", "INBOX"])
    settle(pane)
    box.modify(id, add=["INBOX"])
    settle(pane, 10 * DAY)
    box.modify(id, add=["STARRED"])
    settle(pane)

    [post] = receiver.posts
    assert post.event["data"] == {
        "message_id": id,
        "thread_id": id,
        "label_ids": ["INBOX", "UNREAD"],
        "snippet": "See you there.",
        "from": "Ana <ana@example.org>",
        "subject": "Grüße",
        "date": date,
        "inbox_id": box.inbox_id,
    }
    assert post.event["type"] == post.headers["X-Webhook-Event-Type"] == "gmail.message.new"
    assert post.event["id"] == post.headers["X-Webhook-Event-Id"]
    assert hook["secret"].startswith("whsec_") and is_signed_by(hook["secret"], post)


def test_mail_that_skips_the_inbox_or_came_before_makes_no_event(pane, box, receiver):
    earlier = box.deliver(mail("Before"))
    pane.settle(0)
    pane.call("webhook_subscribe", url=receiver.url + "/hook")
    box.deliver(mail("Same second"))
    box.modify(earlier, remove=["UNREAD"])
    for labels in (["SPAM"], ["SENT"], []):
        box.deliver(mail("Elsewhere"), labels=labels)
    settle(pane)
    assert receiver.subjects() == ["Same second"]


def test_a_backfill_makes_no_events_but_mail_that_comes_during_it_does(pane, google, receiver):
    pane.restart(quota_units_per_minute=1000)
    box = google.add_mailbox(ME)
    old = [box.deliver(mail(f"Old {n}"), received_ms=ago(pane, n - 1)) for n in range(30)]
    pane.call("webhook_subscribe", url=receiver.url + "/hook")
    pane.link(box)
    assert old[-1] not in pane.indexed(box)
    box.modify(old[-1], add=["STARRED"])
    box.deliver(mail("New"))
    for _ in range(5):
        settle(pane, 61)
    pane.assert_mirrors(box)
    assert receiver.subjects() == ["New"]


def test_new_mail_with_an_old_date_is_new_and_old_mail_moved_back_is_not(pane, google, receiver):
    box = google.add_mailbox(ME)
    archived = box.deliver(mail("Archived"), labels=[], received_ms=ago(pane, 400))
    pane.link(box)
    pane.call("webhook_subscribe", url=receiver.url + "/hook")
    box.modify(archived, add=["INBOX"])
    box.deliver(mail("Fetched by POP"), received_ms=ago(pane, 400))
    settle(pane)
    assert receiver.subjects() == ["Fetched by POP"]


@pytest.mark.parametrize("mishap", ["expired history", "lost index", "older snapshot"])
def test_each_message_has_one_event_across(mishap, pane, box, receiver, hook, tmp_path):
    folder = pane.home / "inboxes" / box.inbox_id
    pane.close()
    shutil.copytree(folder, tmp_path / "snapshot")
    pane._open()
    pane.clock.advance(1)
    first = box.deliver(mail("First"))
    settle(pane)
    box.modify(first, remove=["UNREAD"])
    box.deliver(mail("Second"))

    pane.close()
    if mishap == "expired history":
        box.expire_history()
    else:
        shutil.rmtree(folder)
    if mishap == "older snapshot":
        shutil.copytree(tmp_path / "snapshot", folder)
    pane._open()
    settle(pane, 20 * DAY)
    settle(pane, 5)

    pane.assert_mirrors(box)
    assert receiver.subjects() == ["First", "Second"]


def test_mail_synced_just_before_a_crash_still_gets_its_event(pane, box, receiver, hook):
    box.deliver(mail("Synced"))
    pane.mailbox(box).provider.catch_up()
    pane.restart()
    settle(pane)
    assert receiver.subjects() == ["Synced"]


@pytest.mark.parametrize("status", [500, 302])
def test_a_delivery_is_tried_six_times_across_restarts(status, pane, box, receiver, hook):
    receiver.status = status
    box.deliver(mail())
    settle(pane)
    pane.restart()
    for _ in range(200):
        pane.clock.advance(10)
        pane.service(Webhooks).sender.deliver_due()

    times = [int(post.headers["X-Webhook-Timestamp"]) for post in receiver.posts]
    assert [time - times[0] for time in times] == [0, 30, 90, 210, 450, 930]
    assert len({(p.path, p.headers["X-Webhook-Delivery-Id"], p.body) for p in receiver.posts}) == 1
    assert str(status) in pane.call("webhook_list")["subscriptions"][0]["last_error"]
    assert pane.service(Webhooks).sender.outcomes["abandoned"] == 1


def test_a_retry_is_signed_with_the_new_secret_and_unsubscribing_ends_it(pane, box, receiver, hook):
    receiver.status = 503
    box.deliver(mail())
    settle(pane)
    secret = pane.call("webhook_rotate_secret", subscription_id=hook["id"])["secret"]
    settle(pane, 30)
    assert secret != hook["secret"] and is_signed_by(secret, receiver.posts[1])

    assert pane.call("webhook_unsubscribe", subscription_id=hook["id"]) == {"unsubscribed": True}
    assert pane.call("webhook_unsubscribe", subscription_id=hook["id"]) == {"unsubscribed": False}
    pane.refusal(404, "webhook_rotate_secret", subscription_id="no\0such")
    box.deliver(mail("While nobody listened"))
    settle(pane, 3600)
    later = pane.call("webhook_subscribe", url=receiver.url + "/hook")
    settle(pane)
    assert len(receiver.posts) == 2
    listed = pane.call("webhook_settings")["subscriptions"]
    assert [(s["id"], s["active"]) for s in listed] == [(later["id"], True), (hook["id"], False)]


def test_another_user_neither_sees_nor_changes_nor_hears_a_webhook(pane, box, receiver, hook):
    pane.refusal(404, "webhook_rotate_secret", user="bo", subscription_id=hook["id"])
    assert not pane.call("webhook_unsubscribe", user="bo", subscription_id=hook["id"])[
        "unsubscribed"
    ]
    assert pane.call("webhook_list", user="bo") == {"subscriptions": []}
    pane.call("webhook_subscribe", user="bo", url=receiver.url + "/bo")
    box.deliver(mail("Mine"))
    settle(pane)
    assert [post.path for post in receiver.posts] == ["/hook"]


def test_a_slow_receiver_delays_neither_mail_nor_other_webhooks(pane, box, receiver, hook):
    pane.restart(worker_threads=1)
    pane.call("webhook_subscribe", url=receiver.url + "/slow")
    pane.node.start()
    for subject in ("One", "Two", "Three"):
        box.deliver(mail(subject))
        pane.service(Pushes).notify(ME)
        wait_until(lambda: subject in receiver.subjects())  # noqa: B023
    assert wait_until(lambda: receiver.subjects("/slow")) == ["One"]
    receiver.released.set()
    wait_until(lambda: len(receiver.subjects("/slow")) == 3)


def test_only_the_node_that_holds_the_inbox_delivers(pane, box, receiver, hook, monkeypatch):
    box.deliver(mail())
    pane.settle()
    with monkeypatch.context() as patch:
        patch.setattr(pane.node.mailboxes, "get", lambda _id: None)
        pane.service(Webhooks).sender.deliver_due()
        assert receiver.posts == []
    pane.service(Webhooks).sender.deliver_due()
    assert len(receiver.posts) == 1


def test_disconnecting_erases_events_and_keeps_subscriptions(pane, box, receiver, hook):
    box.deliver(mail())
    pane.settle()
    pane.call("gmail_disconnect")
    assert pane.service(Webhooks).store.waiting() == {}
    settings = pane.call("webhook_settings")
    assert not settings["gmail_connected"] and settings["subscriptions"][0]["active"]


def test_neither_secret_nor_mail_is_stored_in_the_clear(pane, box, receiver):
    made = pane.call("webhook_subscribe", url=receiver.url, idempotency_key="once")
    assert pane.call("webhook_subscribe", url=receiver.url, idempotency_key="once") == made
    box.deliver(mail("Confidential"))
    pane.settle()
    with pane.node.stores.engine.connect() as connection:
        for table in ("webhook_subscriptions", "webhook_deliveries", "idempotency_keys"):
            stored = str(connection.execute(text(f"SELECT * FROM {table}")).all())
            assert stored != "[]" and "whsec_" not in stored and "Confidential" not in stored


def test_private_and_plain_addresses_are_refused_now_and_at_delivery(pane, box, receiver, hook):
    pane.restart(webhook_allow_private=False)
    secure = receiver.url.replace("http:", "https:")
    assert "https://" in pane.refusal(422, "webhook_subscribe", url=receiver.url)
    assert "public" in pane.refusal(422, "webhook_subscribe", url=secure)

    addresses = []
    pane.service(Webhooks).sender.web = SafeHttp(lambda _host: addresses)
    url = f"https://hooks.test:{receiver.server_port}/"
    assert "not found" in pane.call("webhook_subscribe", url=url)["warnings"][0]
    addresses.append("127.0.0.1")
    box.deliver(mail())
    settle(pane)
    renamed, plain = pane.call("webhook_list")["subscriptions"]
    assert "not a public" in renamed["last_error"] and "https://" in plain["last_error"]
    assert receiver.posts == []


def test_event_types_and_the_number_of_webhooks_are_checked(pane, receiver):
    assert "gmail.message.new" in pane.refusal(
        422, "webhook_subscribe", url=receiver.url, event_types=["mail.new"]
    )
    named = pane.call("webhook_subscribe", url=receiver.url, event_types=[" Gmail.Message.New"])
    assert named["event_types"] == ["gmail.message.new"]
    for _ in range(MAX_ACTIVE - 1):
        assert not pane.call("webhook_subscribe", url=receiver.url, event_types=[])["event_types"]
    pane.refusal(422, "webhook_subscribe", url=receiver.url)


def test_no_model_can_change_a_webhook(pane):
    on_mcp = {name for name, tool in TOOLS.items() if name.startswith("webhook_") and tool.on_mcp}
    assert on_mcp == {"webhook_list", "webhook_settings"}
