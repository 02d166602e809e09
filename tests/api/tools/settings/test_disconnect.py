"""Leaving drops no waiting work unsaid, and says what became of the grant."""

import pytest

from index.clock import DAY
from tests.api.access.people import Browser, text_of, visit_google
from tests.pane import ME, mail
from tests.workers.outbox.letters import act, compose, later
from workers.accounts.delete_account import AccountDeletion
from workers.inboxes.links import Links


@pytest.fixture
def snoozed(pane, box):
    id = box.deliver(mail("Renew the permit"))
    pane.settle()
    act(pane, box, "snooze", id, until=later(pane, DAY))
    pane.settle()
    return id


@pytest.fixture
def scheduled(pane, box):
    draft_id = compose(pane, subject="Friday")["draft_id"]
    pane.call("gmail_send", draft_id=draft_id, send_at=later(pane, DAY))
    return draft_id


def is_connected(pane):
    return bool(pane.node.mailboxes.of("me"))


def test_a_disconnect_is_previewed_and_then_wakes_snoozed_mail(pane, box, snoozed, scheduled):
    preview = pane.call("gmail_disconnect", dry_run=True)
    assert (preview["revoked"], preview["woken"]) == (False, 1)
    assert preview["cancelled_sends"] == [scheduled]
    assert is_connected(pane) and "INBOX" not in box.labels(snoozed)

    result = pane.call("gmail_disconnect")
    assert (result["revoked"], result["woken"], result["cancelled_sends"]) == (True, 1, [scheduled])
    assert "“Friday”" in " ".join(result["warnings"])
    assert ("INBOX" in box.labels(snoozed), box.sent, len(box.drafts)) == (True, [], 1)


def test_snoozed_mail_that_was_trashed_stays_there_and_each_message_counts_once(pane, box, snoozed):
    trashed = box.deliver(mail("Junk"))
    pane.settle()
    act(pane, box, "snooze", snoozed, trashed, until=later(pane, 2 * DAY))
    pane.settle()
    box.modify(trashed, add=["TRASH"])
    assert pane.call("gmail_disconnect")["woken"] == 1
    assert (box.labels(snoozed), box.labels(trashed)) == ({"INBOX", "UNREAD"}, {"TRASH", "UNREAD"})


def test_a_snooze_that_gmail_has_not_seen_yet_ends_too(pane, box):
    id = box.deliver(mail())
    pane.settle()
    act(pane, box, "snooze", id, until=later(pane, DAY))
    assert pane.call("gmail_disconnect")["woken"] == 1
    assert "INBOX" in box.labels(id)


def test_while_gmail_is_down_nothing_is_disconnected_and_the_snooze_stands(
    google, pane, box, snoozed
):
    google.faults.down = True
    assert "1 snoozed message" in pane.refusal(409, "gmail_disconnect")
    google.faults.down = False
    pane.settle(60)
    assert is_connected(pane) and "INBOX" not in box.labels(snoozed)
    pane.settle(DAY)
    assert "INBOX" in box.labels(snoozed)


@pytest.mark.parametrize("status", [400, 503])
def test_mail_that_gmail_did_not_put_back_is_never_counted_as_woken(
    google, pane, box, snoozed, status
):
    for method in ("messages.modify", "messages.batchModify"):
        google.faults.fail(method, status, times=None)
    result = pane.call("gmail_disconnect", force=True)
    assert (result.get("woken", 0), result["left_archived"]) == (0, [snoozed])


def test_with_a_dead_grant_it_takes_force_and_names_what_stays_archived(google, pane, box, snoozed):
    google.revoke(ME)
    assert "Reconnect" in pane.refusal(409, "gmail_disconnect")
    result = pane.call("gmail_disconnect", force=True)
    assert result["left_archived"] == [snoozed] and "Renew the permit" in result["warnings"][0]
    assert not is_connected(pane)


def test_with_nothing_waiting_an_outage_is_no_obstacle(google, pane, box):
    google.faults.down = True
    assert pane.call("gmail_disconnect") == {"revoked": True}


@pytest.mark.parametrize("status", [400, 503])
def test_a_revocation_that_failed_is_reported_with_what_to_do(google, pane, box, status):
    google.faults.fail("revoke", status, times=None)
    result = pane.call("gmail_disconnect")
    assert result["revoked"] is False and not is_connected(pane)
    assert "myaccount.google.com/connections" in result["warnings"][0]


def test_a_grant_that_another_user_shares_is_not_reported_as_revoked(pane, box):
    pane.link(box, user="other")
    result = pane.call("gmail_disconnect")
    assert result["revoked"] is False and "another user" in result["warnings"][0]


def test_deleting_an_account_wakes_its_mail_and_tells_an_admin_only_counts(
    pane, box, snoozed, scheduled
):
    for lines in (
        pane.service(AccountDeletion).preview("me"),
        pane.service(AccountDeletion).delete("me"),
    ):
        said = " ".join(lines)
        assert "1 snoozed message" in said and "1 send" in said
        assert "permit" not in said and "Friday" not in said
    assert "INBOX" in box.labels(snoozed)


def test_a_deletion_that_would_strand_mail_deletes_nothing_until_it_is_confirmed(
    google, pane, box, snoozed
):
    me = Browser(pane).as_user("me")
    google.faults.down = True
    page = me.post("/settings/delete-account", account="me")
    assert page.status_code == 409 and "Delete anyway" in text_of(page)
    assert pane.call("gmail_status")["connected"]
    said = text_of(me.post("/settings/delete-account", account="me", force="on"))
    assert "is deleted" in said and "Renew the permit" in said


@pytest.mark.parametrize("way", ["settings", "tool", "link"])
def test_reconnecting_takes_no_other_account(google, pane, box, way):
    other = google.add_mailbox("other@example.com")
    google.revoke(ME)
    pane.settle()
    me = Browser(pane).as_user("me")
    if way == "settings":
        url = me.submit(me.get("/settings")).headers["location"]
    elif way == "tool":
        url = pane.call("gmail_connect", inbox=" Me@Example.com ")["auth_url"]
    else:
        url = me.get(pane.service(Links).reconnect(pane.mailbox(box).inbox)).headers["location"]
    assert f"is for {ME}" in text_of(me.get(visit_google(url, other.address)))
    assert [one.inbox.address for one in pane.node.mailboxes.of("me")] == [ME]
