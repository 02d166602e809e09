import re

import pytest

from index.clock import HOUR
from tests.ingest.gmail.sync.mailboxes import run_for, state
from tests.pane import ME, mail
from workers.accounts.google import Google

pytestmark = pytest.mark.both_databases


WORK = "work@example.net"


@pytest.fixture
def work(google, pane, box):
    work = google.add_mailbox(WORK)
    work.inbox_id = pane.link(work)
    return work


def test_with_nothing_linked_there_is_nothing_to_report_or_revoke(pane):
    assert not pane.call("gmail_status")["connected"]
    assert pane.call("gmail_disconnect") == {"revoked": False}


def test_linked_accounts_are_listed_with_their_aliases_and_linked_only_once(pane, box, work):
    assert pane.link(box) == box.inbox_id
    inboxes = pane.call("list_inboxes")["inboxes"]
    assert [(one["address"], one["aliases"], one["state"]) for one in inboxes] == [
        (ME, ["sales@example.com"], "ready"),
        (WORK, [], "ready"),
    ]
    status = pane.call("gmail_status")
    assert (status["connected"], status["email"]) == (True, ME)
    assert pane.call("gmail_status", inbox=WORK)["email"] == WORK


def test_a_new_alias_applies_to_mail_that_is_indexed_already(pane, box):
    box.deliver(mail("To the desk", to="desk@example.com"))
    pane.settle()
    assert pane.subjects(filter="reply") == []
    box.aliases.append("desk@example.com")
    run_for(pane, 300, step=300)
    assert pane.subjects(filter="reply") == ["To the desk"]


def test_a_grant_is_stored_only_encrypted(pane, box):
    grant = pane.service(Google).unseal(pane.mailbox(box).inbox.sealed_grant)
    stored = b"".join(path.read_bytes() for path in pane.home.glob("state.db*"))
    assert ME.encode() in stored and grant.refresh_token.encode() not in stored


def test_an_expired_access_token_is_refreshed_in_silence_and_kept(google, pane, box):
    refreshes = []
    google.faults.before("token", refreshes.append)
    for subject, trouble in (
        ("After an hour", lambda: pane.clock.advance(2 * HOUR)),
        ("Refused early", google.expire_access_tokens),
        ("After a restart", pane.restart),
    ):
        trouble()
        box.deliver(mail(subject))
        pane.settle()
        page = pane.call("show_inbox")
        assert (page["rows"][0]["subject"], page["warnings"]) == (subject, [])
    assert len(refreshes) == 2


def test_a_revoked_grant_stops_one_inbox_until_its_link_is_followed(google, pane, box, work):
    box.deliver(mail("Before"))
    pane.settle()
    google.revoke(ME)
    box.deliver(mail("Missed"))
    pane.settle()
    pane.restart()
    attempts = []
    google.faults.before("token", attempts.append)
    work.deliver(mail("At work"))
    run_for(pane, 120, step=30)
    page = pane.call("show_inbox")
    assert [row["subject"] for row in page["rows"]] == ["At work", "Before"]
    assert (state(pane), page["complete"], attempts) == (["needs_reconnect", "ready"], False, [])
    assert pane.call("show_inbox", inbox=WORK)["complete"]
    assert not pane.call("gmail_status")["connected"]

    [warning] = page["warnings"]
    link = re.search(r"http\S+", warning)[0]
    assert pane.consent(pane.http.get(link, follow_redirects=False).headers["location"]).is_success
    pane.settle()
    pane.assert_mirrors(box)
    assert (state(pane), max(box.fetched.values())) == (["ready", "ready"], 1)


def test_a_disconnect_names_its_inbox_revokes_and_deletes_what_was_synced(google, pane, box, work):
    pane.restart(pubsub_topic=google.topic)
    work.deliver(mail("At work"))
    pane.settle()
    message = pane.refusal(400, "gmail_disconnect")
    assert ME in message and WORK in message
    revocations = []
    google.faults.after("revoke", revocations.append)
    assert pane.call("gmail_disconnect", inbox=WORK) == {"revoked": True}
    assert (len(revocations), work.watching, len(work.messages)) == (1, False, 1)
    assert [path.name for path in (pane.home / "inboxes").iterdir()] == [box.inbox_id]
    pane.restart()
    assert (pane.subjects(), state(pane)) == ([], ["ready"])


def test_a_disconnect_leaves_another_user_of_the_account_connected(pane, box):
    pane.link(box, user="other")
    pane.call("gmail_disconnect")
    box.deliver(mail("Shared"))
    pane.settle()
    assert (pane.subjects(), pane.subjects(user="other")) == ([], ["Shared"])


def test_after_a_long_stop_lists_are_not_complete_until_gmail_has_been_asked(pane, box):
    pane.restart()
    assert pane.call("show_inbox")["complete"]
    pane.close()
    pane.clock.advance(86_400)
    box.deliver(mail("While stopped"))
    pane._open()
    for page in pane.call("show_inbox"), pane.call("search_mailbox", query="stopped"):
        assert not page["complete"] and "catching up" in page["warnings"][0]
    pane.settle()
    page = pane.call("show_inbox")
    assert page["complete"] and page["total"] == 1 and not page["warnings"]


def test_a_disconnect_names_the_accepted_changes_that_it_ends(pane, google, box):
    box.deliver(mail("Snoozed"))
    box.deliver(mail("Starred"))
    pane.settle()
    draft = pane.call("gmail_compose", to="bo@example.org", subject="Hi", body="Hi")
    pane.call("gmail_send", draft_id=draft["draft_id"], send_at="2026-12-01T09:00:00Z")
    pane.call("triage_messages", action="snooze", query="snoozed", until="2026-12-01")
    pane.settle()
    google.faults.fail("messages.modify", 503, times=None)
    google.faults.fail("messages.modify", 503, times=None)
    pane.call("triage_messages", action="star", query="starred")
    assert "1 label change would be lost" in pane.refusal(409, "gmail_disconnect")
    send, snooze, change = pane.call("gmail_disconnect", force=True)["warnings"]
    assert draft["draft_id"] in send and "snoozed" in snooze and "1 label change" in change
