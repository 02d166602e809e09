import shutil

import pytest

from index.clock import DAY, HOUR
from mailpane.simulator import Simulator
from tests.pane import ME, mail
from tests.programs import RedisServer
from workers.imports.importer import Importer
from workers.jobs.pushes import Pushes

TOPIC = Simulator.topic
PUSH = {"push_audience": "mailpane", "push_service_account": "push@p.example"}


def troubles(diagnosis):
    found = {check["name"]: check for check in diagnosis["checks"] if check["status"] != "pass"}
    assert diagnosis["has_failures"] == any(one["status"] == "fail" for one in found.values())
    return found


@pytest.fixture(autouse=True)
def free(monkeypatch):
    """The disk's free bytes, whatever this machine has."""
    free, usage = [10**11], shutil.disk_usage(".")
    monkeypatch.setattr(shutil, "disk_usage", lambda _path: usage._replace(free=free[0]))
    return free


def test_a_sound_server_passes_and_only_an_admin_may_ask(pane, box, admin):
    box.deliver(mail())
    pane.settle()
    assert troubles(admin("doctor")) == {}
    for tool in ("doctor", "doctor_fix"):
        pane.refusal(403, tool)
    admin("doctor", 422, fix=True)


def test_a_wrong_or_missing_oauth_client_is_named(pane, admin):
    pane.restart(google_client_secret="wrong")
    assert "GOOGLE_CLIENT_SECRET" in troubles(admin("doctor"))["oauth_client"]["detail"]
    pane.restart(google_client_id=None)
    assert troubles(admin("doctor"))["oauth_client"]["status"] == "warn"


def test_a_revoked_grant_is_found_before_any_sync_finds_it(pane, google, box, admin):
    google.revoke(ME)
    [check] = troubles(admin("doctor_fix")).values()
    assert (check["name"], check["status"], check["fixable"]) == ("grants", "fail", False)
    assert box.inbox_id in check["detail"] and "mailpane connect" in check["detail"]


def test_a_lapsed_watch_is_renewed_and_silence_is_noticed(pane, google, box, admin):
    pane.restart(pubsub_topic=TOPIC, **PUSH)
    pane.settle()
    pane.clock.advance(8 * DAY)
    assert troubles(admin("doctor"))["watches"]["fixable"] and not box.watching
    google.faults.fail("watch", 403, "forbidden")
    assert "repair failed" in troubles(admin("doctor_fix"))["watches"]["detail"]
    assert "watches" not in troubles(admin("doctor_fix")) and box.watching
    assert "No notification" in troubles(admin("doctor"))["pubsub"]["message"]
    pane.service(Pushes).notify(ME)
    assert troubles(admin("doctor")) == {}


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"pubsub_topic": TOPIC}, "MAILPANE_PUBSUB_SUBSCRIPTION"),
        ({"pubsub_topic": TOPIC, "push_audience": "mailpane"}, "Set both"),
        (PUSH, "MAILPANE_PUBSUB_TOPIC"),
    ],
)
def test_pubsub_that_is_half_set_up_says_what_is_missing(pane, admin, options, advice):
    pane.restart(**options)
    assert advice in troubles(admin("doctor"))["pubsub"]["detail"]


def test_redis_is_asked(pane, admin):
    with RedisServer() as redis:
        pane.restart(redis_url=redis.url)
        assert troubles(admin("doctor")) == {}
    assert troubles(admin("doctor"))["redis"]["status"] == "fail"
    health = pane.http.get("/health/detail").json()
    assert (health["status"], health["components"]["redis"]) == ("degraded", "down")


def test_an_open_folder_is_closed_and_a_full_disk_is_reported(pane, admin, free):
    pane.home.chmod(0o755)
    assert troubles(admin("doctor"))["disk"]["fixable"]
    assert troubles(admin("doctor_fix")) == {} and pane.home.stat().st_mode & 0o777 == 0o700
    for free[0], status in [(5 * 10**8, "warn"), (10**6, "fail")]:
        assert troubles(admin("doctor"))["disk"]["status"] == status


def test_changes_that_gmail_will_not_take_are_reported(pane, google, box, admin):
    thread_id = box.deliver(mail())
    pane.settle()
    google.faults.fail("messages.modify", 503, times=None)
    pane.call("gmail_archive_thread", thread_id=thread_id)
    pane.settle(HOUR)
    assert "waiting for Gmail: 1" in troubles(admin("doctor"))["outbox"]["detail"]


@pytest.mark.parametrize(
    "harm",
    [
        "DELETE FROM messages WHERE key = (SELECT max(key) FROM messages)",
        "INSERT INTO messages FROM messages LIMIT 1",
        "index.duckdb",
        "mail.sqlite",
    ],
)
def test_a_damaged_index_is_found_and_rebuilt(pane, box, admin, harm):
    ids = [box.deliver(mail(f"Secret {number}")) for number in range(3)]
    pane.settle()
    for id in ids:
        box.modify(id, add=["STARRED"])
    pane.settle()
    before, index = pane.call("show_inbox")["rows"], pane.mailbox(box).index
    if " " in harm:
        index.reader.rows(harm)
    else:
        pane.close()
        (index.path / harm).write_bytes(b"not a database" * 1000)
        pane._open()

    check = troubles(admin("doctor"))["index"]
    assert check["fixable"] and box.inbox_id in check["detail"] and "Secret" not in str(check)
    assert troubles(admin("doctor_fix")) == {}
    pane.settle()
    pane.assert_mirrors(box)
    assert pane.call("show_inbox")["rows"] == before


def test_damaged_imported_mail_is_named_and_never_deleted(pane, admin, tmp_path):
    (tmp_path / "one.eml").write_bytes(mail())
    pane.service(Importer).run(pane.node.stores.users.ensure("me"), [tmp_path / "one.eml"])
    store = pane.node.mailboxes.all()[0].index.path / "mail.sqlite"
    pane.close()
    store.write_bytes(damaged := b"not a database" * 1000)
    pane._open()
    check = troubles(admin("doctor_fix"))["index"]
    assert not check["fixable"] and "backup" in check["detail"]
    assert store.with_name("mail.sqlite.damaged").read_bytes() == damaged
