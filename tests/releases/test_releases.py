"""What a release stored opens whole. `write_release.py` says what each archive holds."""

import json
import tarfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from index import snapshot
from index.clock import DAY
from index.records import Label
from tests.api.access.people import over_mcp
from tests.pane import ME, Pane, mail, options_for
from tests.workers.outbox.letters import activity, compose, parsed
from workers.ops import restore

RELEASES = ["1a34975"]
# Scores, reasons and kinds are left out, as a later version may judge mail better.
STORED = ("threadId", "from", "to", "cc", "subject", "date", "labelIds", "text", "attachments")


@pytest.fixture(params=RELEASES)
def folder(request, tmp_path):
    with tarfile.open(Path(__file__).with_name(f"{request.param}.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path


@pytest.fixture
def facts(folder):
    return json.loads((folder / "facts.json").read_text())


@pytest.fixture
def box(google, facts):
    """The Gmail account as the release left it, with the grant that it was given."""
    google.clock.now = facts["now"]
    saved, box = facts["gmail"], google.add_mailbox(ME, "Me")
    box.load(
        [SimpleNamespace(**one | {"raw": one["raw"].encode()}) for one in saved["messages"]],
        [Label(id, name, "user") for id, name in saved["labels"].items()],
    )
    box.history.id = saved["history_id"]
    grants = google._oauth._refresh_tokens
    grants[saved["refresh_token"]] = grants[google.grant(ME)]
    return box


@pytest.fixture
def opened(request, google, folder, facts, box):
    """Opens the release's data in one of the ways that it can arrive, to call with its key."""
    panes = []

    def open_from(source):
        home, url = folder / "home", None
        if source == "snapshots":
            for path in (folder / "snapshots").iterdir():
                with path.open("rb") as stream:
                    snapshot.unpack(stream, home / "inboxes" / path.stem, folder / "scratch")
        elif source != "data folder":
            if source == "backup to postgresql":
                url = request.getfixturevalue("postgres").new_database()
            home = folder / "restored"
            home.mkdir()
            options = options_for(google, home, database_url=url)
            assert restore.restore(options, folder / "backup.tar", ["secret.key"]) == 2
        pane = Pane(google, home, database_url=url, secret_key=(home / "secret.key").read_text())
        panes.append(pane)
        pane.key = lambda *_: facts["key"]
        return pane

    yield open_from
    for pane in panes:
        pane.close()


@pytest.mark.parametrize(
    "source", ["data folder", "snapshots", "backup to sqlite", "backup to postgresql"]
)
def test_all_that_was_stored_is_there_and_no_mail_is_fetched_again(opened, facts, box, source):
    pane = opened(source)
    assert facts["profile"].items() <= pane.call("get_triage_profile").items()
    pane.settle()
    assert [one["messages"] for one in pane.call("list_inboxes")["inboxes"]] in ([6, 3], [3, 6])
    for then in facts["messages"]:
        now = pane.call("get_message", inboxId=then["inboxId"], messageId=then["messageId"])
        assert [now[field] for field in STORED] == [then[field] for field in STORED]
    for query, subject in [
        ("label:work budget", "Minutes"),
        ("label:home", "Old lease"),
        ("lemon is:starred -in:inbox", "Recipe"),
    ]:
        assert pane.subjects("search_mailbox", query=query) == [subject]
    assert [one["url"] for one in pane.call("webhook_list")["subscriptions"]] == [facts["webhook"]]

    new = box.deliver(mail("Since the upgrade"))
    pane.settle()
    assert "Since the upgrade" in pane.subjects()
    assert dict(box.fetched) == {new: 1}
    pane.assert_mirrors(box)


def test_stored_mail_is_read_again_by_todays_rules_and_lists_say_so_until_then(opened):
    pane = opened("data folder")
    page = pane.call("search_mailbox", query="budgets", sort="relevance")
    assert not page["complete"] and any("being upgraded" in one for one in page["warnings"])
    pane.settle()
    page = pane.call("search_mailbox", query="budgets", sort="relevance")
    assert page["complete"] and page["rows"][0]["to"]
    assert {mailbox.index.check() for mailbox in pane.node.mailboxes.all()} == {None}


def test_the_snooze_ends_and_the_scheduled_send_goes_once_each_at_its_time(opened, facts, box):
    pane = opened("data folder")
    pane.settle(DAY)
    assert "INBOX" not in box.labels(facts["snoozed"])
    pane.settle(DAY)
    assert ("INBOX" in box.labels(facts["snoozed"]), box.sent) == (True, [])
    pane.settle(DAY)
    pane.restart()
    pane.settle(DAY)
    assert [parsed(raw)["subject"] for raw in box.sent] == ["See you on Friday"]
    assert {one["state"] for one in activity(pane)} == {"done"}


@pytest.mark.parametrize("source", ["backup to sqlite", "backup to postgresql"])
def test_after_a_restore_the_snooze_and_the_send_wait_for_the_user(opened, facts, box, source):
    pane = opened(source)
    pane.settle(4 * DAY)
    assert ("INBOX" in box.labels(facts["snoozed"]), box.sent) == (False, [])
    held = {one["action"]: one["undoId"] for one in activity(pane) if one["state"] == "held"}
    assert held.keys() == {"wake", "send"}
    pane.call("resolve_held_change", undoId=held["wake"], decision="apply")
    pane.call("gmail_send", draft_id=facts["draft_id"])
    pane.settle()
    assert ("INBOX" in box.labels(facts["snoozed"]), len(box.sent)) == (True, 1)


def test_an_app_stays_signed_in_and_the_guards_stand(opened, facts):
    pane, tokens = opened("data folder"), facts["app"]["tokens"]
    assert ME in over_mcp(pane, tokens["access_token"]).text
    form = {"grant_type": "refresh_token", "refresh_token": tokens["refresh_token"]}
    renewed = pane.http.post("/token", data=facts["app"]["credentials"] | form).json()
    assert (ME in over_mcp(pane, renewed["access_token"]).text, renewed["scope"]) == (
        True,
        tokens["scope"],
    )
    draft = compose(pane, to="eve@example.net", inbox=ME)
    assert "eve@example.net" in pane.refusal(403, "gmail_send", draft_id=draft["draft_id"])
