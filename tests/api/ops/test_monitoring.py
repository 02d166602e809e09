import re

import msgspec
import pytest
from prometheus_client.parser import text_string_to_metric_families

from index.clock import DAY, HOUR
from index.state.outbox import Action, Kind, State
from index.store.files import IndexFiles
from tests.pane import ME, mail
from workers.ops.inbox_stats import MAX_RECOUNTS
from workers.ops.report import NodeReport, Reporter


def get(pane, path):
    response = pane.http.get(path, headers={"X-API-KEY": pane.key("root", "admin")})
    assert response.status_code == 200, response.text
    return response.text


def scrape(pane):
    families = text_string_to_metric_families(get(pane, "/metrics"))
    return {(s.name, *s.labels.values()): s.value for f in families for s in f.samples}


@pytest.mark.parametrize("path", ["/ops", "/metrics"])
def test_it_takes_an_admin_key(pane, path):
    assert pane.http.get(path).status_code == 401
    assert pane.http.get(path, headers={"X-API-KEY": pane.key()}).status_code == 403
    assert "mailpane" in get(pane, path).lower()


def test_health_needs_no_key_and_a_raw_report_is_for_nodes_only(pane):
    headers = {"X-API-KEY": pane.key("root", "admin")}
    assert pane.http.get("/api/v1/cluster/report", headers=headers).status_code == 401
    assert pane.http.get("/health/detail").json()["components"]["workers"] == "down"
    pane.node.start()
    assert pane.http.get("/health/detail").json() == {
        "status": "ok",
        "components": {"database": "ok", "disk": "ok", "workers": "ok"},
    }


def test_metrics_follow_what_happens_and_show_no_mail(pane, google, box):
    pane.restart(pubsub_topic=google.topic)
    thread_id = box.deliver(mail("Merger plans"))
    box.deliver(mail("Old"), received_ms=int((pane.clock() - 31 * DAY) * 1000))
    pane.settle()
    google.faults.fail("messages.modify", 503, times=None)
    pane.call("gmail_archive_thread", thread_id=thread_id)
    pane.refusal(404, "gmail_archive_thread", thread_id="none")
    with pane.node.stores.outbox.writing() as writer:
        for state, age in [(State.UNKNOWN, 0), (State.FAILED, 0), (State.FAILED, 2 * DAY)]:
            about = {"user_id": "me", "inbox_id": box.inbox_id, "verb": "send", "client": "test"}
            writer.add(Action(kind=Kind.SEND, state=state, created_at=pane.clock() - age, **about))
    assert scrape(pane)["mailpane_quota_units", "local"] > 100
    pane.clock.advance(HOUR)

    samples = scrape(pane)

    expected = {
        ("messages",): 2,
        ("recent_messages", "person"): 1,
        ("inboxes", "syncing"): 1,
        ("sync_lag_seconds",): HOUR,
        ("watches",): 1,
        ("watches_lapsing",): 0,
        ("pushes_total",): 1,
        ("outbox_depth",): 1,
        ("outbox_oldest_seconds",): HOUR,
        ("outbox_failures",): 1,
        ("sends_in_doubt",): 1,
        ("tool_seconds_count", "gmail_archive_thread"): 2,
        ("tool_refusals_total", "gmail_archive_thread"): 1,
        ("tool_failures_total", "gmail_archive_thread"): 0,
    }
    by_name = {
        (name.removeprefix("mailpane_"), *(one for one in labels if one != "local")): value
        for (name, *labels), value in samples.items()
        if name.startswith("mailpane_") and "local" in labels
    }
    assert len(by_name) == len(samples)
    assert {key: by_name[key] for key in expected} == expected
    page = get(pane, "/ops")
    assert ME in page and ME not in str(samples)
    assert not re.search("Merger|ana@example|Hi there", page + str(samples))
    pane.clock.advance(6 * DAY)
    assert scrape(pane)["mailpane_watches_lapsing", "local"] == 1


def test_the_state_and_backfill_of_an_inbox_are_reported(pane, google):
    pane.restart(quota_units_per_minute=1000)
    box = google.add_mailbox(ME)
    for _ in range(30):
        box.deliver(mail())
    inbox_id = pane.link(box)

    def inbox():
        return pane.service(Reporter).of_this_node().inboxes[0]

    assert inbox().state == "syncing" and 0 < inbox().to_fetch == 30 - inbox().messages
    google.faults.fail("history.list", 503, times=None)
    for _ in range(2):
        pane.settle(60)
    assert inbox().state == "failing" and inbox().error in get(pane, "/ops")
    google.faults.clear()
    google.revoke(ME)
    pane.settle(60)
    assert inbox().state == "needs_reconnect"
    pane.close()
    (pane.home / "inboxes" / inbox_id / "mail.sqlite").write_bytes(b"damaged" * 1000)
    pane._open()
    assert inbox().state == "unreadable" and "Unreadable" in get(pane, "/ops")


def test_a_load_opens_only_a_few_of_the_inboxes_that_changed(pane, google, monkeypatch):
    boxes = [google.add_mailbox(f"user{n}@example.com") for n in range(MAX_RECOUNTS + 2)]
    for box in boxes:
        pane.link(box, settle=False)
    pane.settle()
    for box in boxes:
        box.deliver(mail())
    pane.settle()
    opened, really_open = [], IndexFiles._open
    monkeypatch.setattr(IndexFiles, "_open", lambda folder: opened.append(1) or really_open(folder))

    def load():
        for mailbox in pane.node.mailboxes.all():
            mailbox.index.close_if_idle(0)
        opened.clear()
        return scrape(pane)["mailpane_messages", "local"], len(opened)

    assert [load() for _ in range(4)] == [(1, 1), (2, 1), (10, 8), (10, 0)]


def test_other_nodes_are_added_in_and_silent_ones_are_named(pane, box, monkeypatch):
    box.deliver(mail())
    pane.settle()
    pane.call("show_inbox")
    other = msgspec.json.decode(
        msgspec.json.encode(pane.service(Reporter).of_this_node()), type=NodeReport
    )
    other.node_id = 'far "<b>"'
    other.inboxes = [
        msgspec.structs.replace(other.inboxes[0], address=f"u{n:03}@example.com")
        for n in range(250)
    ]
    other.inboxes[-1].state = "failing"
    monkeypatch.setattr("workers.ops.report.from_others", lambda *_: ([other], ["gone"]))

    samples, page = scrape(pane), get(pane, "/ops")

    up = {key[1]: value for key, value in samples.items() if key[0] == "mailpane_node_up"}
    assert up == {"local": 1, other.node_id: 1, "gone": 0}
    assert samples["mailpane_messages", other.node_id] == 250
    assert "No answer from gone" in page and '"<b>"' not in page
    assert "People <b>2</b>" in page and "Calls <b>4</b>" in page
    shown = [re.findall(r"\w+@example.com", get(pane, f"/ops?page={n}")) for n in (1, 2)]
    assert shown[0][0] == "u249@example.com" and len({*shown[0], *shown[1]}) == 251
    assert re.findall(r"\w+@example.com", get(pane, "/ops?find=+U007@")) == ["u007@example.com"]
