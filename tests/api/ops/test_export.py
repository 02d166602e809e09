"""The export that dashboards read, and the page that documents it."""

import re
from datetime import UTC, datetime
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile

import duckdb
import pytest

from index.clock import DAY
from index.export import TABLES
from mailpane.simulator.sample import SAMPLE_LABELS, sample_mailbox
from tests.api.access.people import Browser
from tests.pane import ME, mail

GUIDE = (Path(__file__).parents[3] / "docs/guide/dashboards.md").read_text("utf-8")


def download(pane, user="me", **query):
    headers = {"X-API-KEY": pane.key(user, "read_only")}
    return pane.http.get("/api/v1/export", params=query, headers=headers)


@pytest.fixture
def opened(tmp_path, monkeypatch):
    """Unzips a download, and gives what runs SQL on its views."""

    def open_views(response):
        assert response.headers["content-type"] == "application/zip", response.text
        ZipFile(BytesIO(response.content)).extractall(tmp_path / "export")
        monkeypatch.chdir(tmp_path / "export")
        db = duckdb.connect().execute(Path("views.sql").read_text("utf-8"))
        return db.sql

    return open_views


@pytest.fixture
def sample(pane, google):
    box = google.add_mailbox(ME)
    box.load(sample_mailbox(ME, 120, now=pane.clock(), days=12), SAMPLE_LABELS)
    for subject, text, labels, headers in [
        (
            "Action required: your payment failed",
            "Update your card.",
            ["INBOX"],
            {"sender": "no-reply@shop.example"},
        ),
        (
            "Slides",
            "I will send you the slides on Friday.",
            ["SENT"],
            {"sender": ME, "to": "bo@example.org"},
        ),
    ]:
        box.deliver(mail(subject, text, **headers), labels)
    pane.link(box)


def test_the_guides_queries_and_columns_hold_for_a_download(pane, sample, opened):
    top, *_ = rows = pane.call("show_inbox", filter="all", sort="score", limit=50)["rows"]
    pane.call("gmail_archive_thread", thread_id=top["threadId"])
    pane.call("undo_view_action")
    pane.settle()
    sql = opened(download(pane))

    weeks, best, owed, newsletters, actions = (
        sql(query).fetchall() for query in re.findall(r"```sql\n(.*?)```", GUIDE, re.S)
    )
    assert {kind for _, kind, _ in weeks} == {"person", "newsletter", "automated"}
    assert len(best) == 10 and best[0][0] == top["subject"]
    assert owed[0][2] == max(days for *_, days in owed) > 0
    assert newsletters[0][2] > 0
    assert ("test", "archive", 1, 1) in actions

    scores = dict(sql("SELECT message_id, score FROM scores").fetchall())
    assert [scores[row["messageId"]] for row in rows] == pytest.approx(
        [row["score"] for row in rows], abs=0.01
    )
    for view in TABLES:
        [columns] = re.findall(rf"^\| `{view}` \|.*\|(.*)\|$", GUIDE, re.M)
        assert sql(f"FROM {view}").columns == ["inbox_id", *re.findall(r"`(\w+)`", columns)]


def test_reply_state_agrees_with_the_brief(pane, sample, opened):
    first = pane.call("get_brief")["owed"]["items"][0]
    until = datetime.fromtimestamp(pane.clock() + DAY, UTC).isoformat()
    pane.call(
        "triage_messages", action="snooze", until=until, items=[{"messageId": first["messageId"]}]
    )
    brief, sql = pane.call("get_brief", limit=25), opened(download(pane))
    for state, section in zip(
        ("owed", "waiting", "promised", "notice"),
        ("owed", "waiting", "promised", "notices"),
        strict=True,
    ):
        found = sql(f"SELECT thread_id FROM reply_state WHERE state = '{state}' AND NOT snoozed")
        assert (
            {id for (id,) in found.fetchall()}
            == {row["threadId"] for row in brief[section]["items"]}
            != set()
        )
    asks = dict(sql("SELECT message_id, sentence FROM reply_state WHERE state = 'owed'").fetchall())
    assert all(asks[row["messageId"]] == row["ask"] for row in brief["owed"]["items"])


@pytest.mark.both_databases
def test_a_user_downloads_only_their_own(pane, google, opened):
    inboxes = {}
    for user in ("ada", "bob"):
        box = google.add_mailbox(f"{user}@example.com")
        id = box.deliver(mail(f"For {user}", "Can you sign this?", to=box.address))
        inboxes[user] = pane.link(box, user)
        pane.call("triage_messages", user=user, action="star", items=[{"messageId": id}])
    bob = Browser(pane).as_user("bob")
    for response in (download(pane, "bob", user_id="ada"), bob.get("/insights/export")):
        sql = opened(response)
        for view in TABLES:
            assert sql(f"SELECT DISTINCT inbox_id FROM {view}").fetchall() == [(inboxes["bob"],)]
    assert download(pane, "bob", inbox=inboxes["ada"]).status_code == 404
    assert bob.get(f"/insights/export?inbox={inboxes['ada']}").status_code == 404
    assert download(pane, "cy").status_code == 404
    assert list((pane.home / "scratch").iterdir()) == []
