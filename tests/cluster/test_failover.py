import shutil
import threading
from datetime import UTC, datetime, timedelta

import pytest

from tests.cluster.fleet import Fleet
from tests.mailpane.commands.shell import fetch, until, write_mbox
from tests.pane import mail
from tests.programs import PostgresServer


def has_snapshots(fleet, messages):
    whole = "SELECT snapshot_messages FROM inbox_files WHERE snapshot_at > coalesce(imported_at, 0)"
    return sorted(fleet.sql(whole)) == [(n,) for n in messages]


def test_a_successor_restores_snapshots_and_loses_no_change(fleet, account, tmp_path):
    fleet.settings["SNAPSHOT_URL"] = tmp_path / "snapshots"
    a, _ = fleet.start("a", "b")
    box = account(a, "ada", 12)
    owner, other = fleet.owner("ada"), fleet.other("ada")
    owner.run(
        "import",
        write_mbox(tmp_path / "old.mbox", "Old", "Older"),
        "--user",
        "ada",
        "--name",
        "Old",
    )
    until(lambda: has_snapshots(fleet, [2, 12]))
    fleet.call(
        other, "ada", "triage_messages", action="archive", query="subject:older", inbox="Old"
    )
    until(lambda: fleet.sql("SELECT state FROM actions") == [("done",)])
    fleet.gmail.faults.down = True
    fleet.call(other, "ada", "triage_messages", action="archive", items=box.item(0))

    owner.kill()
    fleet.gmail.faults.down = False
    new = box.deliver(mail("Meanwhile"))

    until(lambda: "INBOX" not in box.labels(box.ids[0]))
    until(lambda: "Meanwhile" in fleet.subjects(other, "ada"))
    assert fleet.subjects(other, "ada", inbox="Old") == ["Old"]
    assert dict(box.fetched) == dict.fromkeys([*box.ids, new], 1)

    fleet.call(other, "ada", "gmail_disconnect", inbox=box.inbox_id)
    until(lambda: not list(tmp_path.glob(f"snapshots/*/{box.inbox_id}")))
    fleet.start(owner.name)
    until(lambda: not (owner.home / "inboxes" / box.inbox_id).exists())


def test_with_no_snapshot_mail_is_refetched_and_an_import_waits_for_its_node(
    fleet, account, tmp_path
):
    a, _ = fleet.start("a", "b")
    box = account(a, "ada")
    owner, other = fleet.owner("ada"), fleet.other("ada")
    owner.run("import", write_mbox(tmp_path / "old.mbox", "Old"), "--user", "ada", "--name", "Old")
    fleet.gmail.faults.down = True
    fleet.call(other, "ada", "triage_messages", action="archive", items=box.item(0))

    owner.kill()
    page = fleet.call(other, "ada", "show_inbox", filter="all")
    assert (page["rows"], page["complete"]) == ([], False)
    assert f"waits for node {owner.name}" in " ".join(page["warnings"])

    fleet.gmail.faults.down = False
    until(lambda: "INBOX" not in box.labels(box.ids[0]))
    until(lambda: sorted(fleet.subjects(other, "ada")) == ["ada 1", "ada 2"])
    backup = other.start("backup", "all.tar")
    said = backup.communicate()[0]
    assert backup.returncode == 1
    assert "2 inboxes" in said and f"waits for node {owner.name}" in said
    fleet.start(owner.name)
    until(lambda: fleet.subjects(other, "ada", inbox="Old") == ["Old"])
    fleet.ready(other, "ada")
    assert fleet.owner("ada") is other


def test_a_node_that_wakes_after_losing_its_lease_sends_nothing(fleet, account):
    a, _ = fleet.start("a", "b")
    box = account(a, "ada")
    owner, other = fleet.owner("ada"), fleet.other("ada")
    draft = fleet.call(
        other, "ada", "gmail_compose", to="bo@example.org", subject="Once", body="Hi"
    )
    is_paused = threading.Event()

    def pause_once(*_):
        if not is_paused.is_set():
            owner.pause()
            is_paused.set()

    # The node has taken up the send, and stops with Gmail's copy of the draft in its hands.
    fleet.gmail.faults.before("drafts.get", pause_once)
    sent = fleet.call(other, "ada", "gmail_send", draft_id=draft["draft_id"])
    assert is_paused.is_set() and fleet.owner("ada") is other
    calls = dict(box.calls)

    owner.resume()
    assert fleet.call(owner, "ada", "gmail_send", draft_id=draft["draft_id"]) == sent
    until(lambda: "lost its lease" in owner.process.log.read_text())
    assert (len(box.sent), box.calls["drafts.send"]) == (1, calls["drafts.send"])
    assert fleet.sql("SELECT state FROM actions WHERE kind = 'send'") == [("done",)]


def test_draining_hands_the_files_over_and_fetches_nothing(fleet, account, tmp_path):
    [a] = fleet.start("a")
    boxes = [account(a, user) for user in ("ada", "bo")]
    a.run("import", write_mbox(tmp_path / "old.mbox", "Old"), "--user", "ada", "--name", "Old")
    assert "No other node" in a.fail("node", "drain")
    [b] = fleet.start("b")
    before = {user: fleet.subjects(a, user) for user in ("ada", "bo")}

    assert "Handed over 2" in a.run("node", "drain")
    assert list((a.home / "inboxes").iterdir()) == []
    assert fleet.subjects(a, "ada") == before["ada"]
    a.process.terminate()
    assert a.process.wait(60) == 0
    assert {user: fleet.subjects(b, user) for user in before} == before
    assert all(set(box.fetched.values()) == {1} for box in boxes)


def test_with_postgres_down_a_node_answers_only_within_its_lease_and_nobody_is_moved(tmp_path):
    with PostgresServer() as postgres, Fleet(tmp_path, postgres.new_database()) as fleet:
        a, _ = fleet.start("a", "b")
        box = fleet.gmail.add_mailbox("ada@example.com")
        id = box.deliver(mail("Hello"))
        fleet.link(a, "ada", box)
        items = [{"inboxId": fleet.ready(a, "ada")[0]["inboxId"], "messageId": id}]
        owner = fleet.owner("ada")

        admin = {"X-API-KEY": fleet.key("ada", "admin")}
        assert fetch("GET", f"{owner.url}/ops", headers=admin).ok

        postgres.stop()
        star = fleet.post(owner, "ada", "triage_messages", action="star", items=items)
        assert star.status_code == 503
        # It cannot tell an outage from being cut off, with its users and their keys elsewhere.
        until(lambda: fetch("GET", f"{owner.url}/health").status_code == 503, seconds=30)
        assert "lease has run out" in fleet.post(owner, "ada", "show_inbox").text
        assert fetch("GET", f"{owner.url}/ops", headers=admin).status_code == 503
        assert fleet.push(owner, box).status_code == 503
        detail = fetch("GET", f"{owner.url}/health/detail").json()
        assert detail["components"]["database"] == "down"
        assert 'component="database"' in fetch("GET", f"{owner.url}/metrics", headers=admin).text

        postgres.start()
        fleet.call(owner, "ada", "triage_messages", action="archive", items=items)
        until(lambda: box.labels(id) == {"UNREAD"})
        assert fleet.owner("ada") is owner
        assert fetch("GET", f"{owner.url}/health").ok


def test_a_node_that_lost_its_disk_gets_its_files_from_the_snapshot(fleet, account, tmp_path):
    fleet.settings["SNAPSHOT_URL"] = tmp_path / "snapshots"
    [a] = fleet.start("a")
    box = account(a, "ada")
    until(lambda: has_snapshots(fleet, [3]))
    a.kill()
    shutil.rmtree(a.home)
    fleet.start("a")
    assert len(fleet.subjects(a, "ada")) == 3
    assert set(box.fetched.values()) == {1}


@pytest.mark.parametrize("event", ["restart", "failover"])
def test_reminders_come_and_scheduled_mail_goes_out_with_no_request(fleet, account, event):
    a, *_ = fleet.start(*("ab" if event == "failover" else "a"))
    box = account(a, "ada")
    owner, later = fleet.owner("ada"), (datetime.now(UTC) + timedelta(hours=1)).isoformat()
    draft = fleet.call(a, "ada", "gmail_compose", to="bo@example.org", subject="Later", body="Hi")
    fleet.call(a, "ada", "gmail_send", draft_id=draft["draft_id"], send_at=later)
    fleet.call(a, "ada", "triage_messages", action="snooze", items=box.item(0), until=later)
    fleet.call(a, "ada", "triage_messages", action="follow_up", items=box.item(1), until=later)
    fleet.call(a, "ada", "triage_messages", action="archive", items=box.item(1))
    until(lambda: not any("INBOX" in box.labels(id) for id in box.ids[:2]))

    with fleet.engine.begin() as connection:
        soon = "UPDATE actions SET due_at = due_at - 3585 WHERE state = 'scheduled'"
        assert connection.exec_driver_sql(soon).rowcount == 3
        owner.kill()
    if event == "restart":
        fleet.start(owner.name)
    until(lambda: box.sent and all("INBOX" in box.labels(id) for id in box.ids[:2]))
    assert len(box.sent) == 1
