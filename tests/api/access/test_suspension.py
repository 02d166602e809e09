"""Nothing is done for someone who is suspended, and nothing of theirs is lost."""

from datetime import UTC, datetime

import pytest

from index.clock import DAY, MINUTE
from tests.api.access.people import App, Browser, account, over_mcp, text_of
from tests.api.access.test_sign_in import who
from tests.pane import Pane, mail, options_for
from tests.workers.webhooks.conftest import receiver  # noqa: F401
from workers.ops import restore
from workers.ops.backup import Backups
from workers.webhooks.subscriptions import Webhooks

ADA, BOSS = "ada@example.com", "boss@example.net"


@pytest.fixture
def pane(google, tmp_path):
    lists = {"allowed_users": ("@example.com",), "admins": (BOSS,)}
    pane = Pane(
        google, tmp_path / "home", pubsub_topic=google.topic, webhook_allow_private=True, **lists
    )
    yield pane
    pane.close()


@pytest.fixture
def box(pane):
    Browser(pane).with_google(ADA)
    box = account(pane.gmail, ADA)
    box.first = box.deliver(mail("Secret plans", to=ADA, files=[("a.txt", "text/plain", b"hi")]))
    box.inbox_id = pane.link(box, ADA)
    return box


def admin(pane):
    return Browser(pane).as_user(BOSS)


@pytest.fixture(params=["by an admin", "by the list"])
def switch(pane, request):
    def switch(verb):
        if request.param == "by the list":
            pane.restart(allowed_users=("@example.com",) if verb == "restore" else ())
        else:
            assert admin(pane).post(f"/ops/users/{verb}", user=ADA).status_code == 200

    return switch


def later(pane, seconds):
    return datetime.fromtimestamp(pane.clock() + seconds, UTC).isoformat()


def schedule(pane, seconds):
    draft = pane.call("gmail_compose", user=ADA, to="bo@example.org", subject="Secret", body="Hi")
    pane.call("gmail_send", user=ADA, draft_id=draft["draft_id"], send_at=later(pane, seconds))
    return draft["draft_id"]


def snooze(pane, box, seconds):
    items = [{"inboxId": box.inbox_id, "messageId": box.first}]
    pane.call("triage_messages", user=ADA, action="snooze", items=items, until=later(pane, seconds))
    pane.settle()


def sent(box):
    return sum("SENT" in box.labels(id) for id in box.messages)


def test_sync_and_sends_wait_and_a_send_whose_time_passed_is_held(pane, box, switch):
    overdue, ahead = schedule(pane, 5 * MINUTE), schedule(pane, 30 * MINUTE)
    snooze(pane, box, 5 * MINUTE)
    switch("suspend")
    meanwhile = box.deliver(mail("Meanwhile", to=ADA))
    pane.settle(6 * MINUTE)
    pane.restart()
    pane.settle()
    assert sent(box) == 0 and meanwhile not in pane.indexed(box, ADA)
    assert not pane.mailbox(box, ADA).is_watched and "INBOX" not in box.labels(box.first)

    switch("restore")
    pane.settle()
    assert sent(box) == 0 and meanwhile in pane.indexed(box, ADA)
    assert pane.mailbox(box, ADA).is_watched and "INBOX" in box.labels(box.first)
    assert "suspended" in " ".join(pane.call("show_inbox", user=ADA)["warnings"])
    pane.settle(25 * MINUTE)
    assert sent(box) == 1 and overdue in box.drafts and ahead not in box.drafts


def test_keys_apps_sessions_links_and_webhooks_stop_and_come_back(pane, box, switch, receiver):  # noqa: F811
    by_link = Browser(pane).as_user(ADA)
    secrets = pane.key(ADA), App(pane).connect(by_link)["access_token"]
    pane.call("webhook_subscribe", user=ADA, url=f"{receiver.url}/hook")
    message = pane.call("get_message", user=ADA, messageId=box.first)
    part = message["attachments"][0]["partId"]
    url = pane.call("attachment_link", user=ADA, messageId=box.first, partId=part)["url"]
    pane.clock.advance(1)
    box.deliver(mail("Owed", to=ADA))
    pane.settle()

    def statuses():
        pane.service(Webhooks).sender.deliver_due()
        return [over_mcp(pane, one).status_code for one in secrets], pane.http.get(url).status_code

    switch("suspend")
    assert statuses() == ([401, 401], 401) and receiver.subjects() == []
    assert Browser(pane).with_google(ADA).status_code == 403
    again = Browser(pane)
    again.http.cookies = by_link.http.cookies
    assert who(again) is None
    switch("restore")
    assert statuses() == ([200, 200], 200) and receiver.subjects() == ["Owed"]


def test_a_link_from_the_operator_lets_a_suspended_user_read_and_change_nothing(pane, box):
    admin(pane).post("/ops/users/suspend", user=ADA)
    operator = Browser(pane).as_user(ADA)
    assert operator.rest("services/show_inbox", {}).status_code == 200
    refused = operator.rest("services/gmail_compose", {"to": "bo@example.org"})
    assert refused.status_code == 403 and "suspended" in refused.text


def test_a_suspended_inbox_sets_off_no_alert(pane, box):
    admin(pane).post("/ops/users/suspend", user=ADA)
    pane.settle(DAY)
    headers = {"X-API-KEY": pane.key("me", "admin")}
    lines = pane.http.get("/metrics", headers=headers).text.splitlines()

    def figure(*words):
        [line] = [one for one in lines if one[0] != "#" and all(word in one for word in words)]
        return float(line.split()[-1])

    assert figure("sync_lag") == figure("watches_lapsing") == 0
    assert figure("mailpane_inboxes", "suspended") == 1


def test_deleting_asks_first_wakes_snoozes_sends_nothing_and_shows_no_mail(pane, box):
    draft_id = schedule(pane, 5 * MINUTE)
    snooze(pane, box, DAY)
    boss = admin(pane)
    boss.post("/ops/users/suspend", user=ADA)
    pane.settle(6 * MINUTE)

    question = boss.get(f"/ops/users/delete?user={ADA}")
    assert "send" in text_of(question) and "sign in again" in text_of(question)
    assert boss.submit(question, confirm="ada").status_code == 422
    assert pane.node.stores.users.joined() == [ADA]
    result = boss.submit(question, confirm=f" {ADA.upper()}")

    assert result.request.method == "GET" and "send" in text_of(result)
    assert "Secret" not in question.text + result.text
    assert pane.node.stores.users.joined() == pane.node.stores.inboxes.all() == []
    assert sent(box) == 0 and draft_id in box.drafts and "INBOX" in box.labels(box.first)
    Browser(pane).with_google(ADA)
    assert boss.submit(question, confirm=ADA).status_code == 409
    assert pane.node.stores.users.joined() == [ADA]


def test_a_user_whose_snoozes_cannot_be_woken_is_deleted_only_on_a_second_yes(pane, box):
    snooze(pane, box, DAY)
    pane.gmail.revoke(ADA)
    boss = admin(pane)
    warning = boss.submit(boss.get(f"/ops/users/delete?user={ADA}"), confirm=ADA)
    assert "Delete anyway" in text_of(warning) and "Secret" not in warning.text
    assert pane.node.stores.users.joined() == [ADA]
    assert "is deleted" in text_of(boss.submit(warning, confirm=ADA))
    assert pane.node.stores.users.joined() == []


def test_a_suspension_is_in_the_backup(pane, box, tmp_path):
    key = pane.key(ADA)
    admin(pane).post("/ops/users/suspend", user=ADA)
    pane.service(Backups).write(tmp_path / "backup")
    (tmp_path / "new").mkdir()
    restore.restore(options_for(pane.gmail, tmp_path / "new"), tmp_path / "backup", [])
    pane.home = tmp_path / "new"
    pane.restart()
    assert "suspended" in over_mcp(pane, key).text and pane.mailbox(box, ADA).is_suspended


def test_only_an_admin_manages_users_and_never_themselves_or_the_local_user(pane, box, me):
    boss, ada = admin(pane), Browser(pane).as_user(ADA)
    assert ada.get("/ops/users").status_code == 403
    assert ada.get(f"/ops/users/delete?user={BOSS}").status_code == 403
    for verb in ("suspend", "restore", "delete"):
        assert ada.post(f"/ops/users/{verb}", user=BOSS, confirm=BOSS).status_code == 403
    for verb in ("suspend", "delete"):
        assert "yourself" in text_of(boss.post(f"/ops/users/{verb}", user=BOSS, confirm=BOSS))
    assert boss.post("/ops/users/suspend", user="me").status_code == 409
    assert boss.get("/ops").status_code == me.get("/ops").status_code == 200


def test_restoring_someone_who_is_off_the_list_says_what_is_left_to_do(pane, box):
    pane.restart(allowed_users=())
    assert "MAILPANE_ALLOWED_USERS" in text_of(admin(pane).post("/ops/users/restore", user=ADA))
    assert over_mcp(pane, pane.key(ADA)).status_code == 401
