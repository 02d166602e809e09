"""Messages that Gmail lists and that can never be stored."""

import pytest

from index.clock import DAY, HOUR
from ingest.gmail.sync import fetch
from tests.ingest.gmail.sync.mailboxes import plain, run_for, state, stock
from tests.pane import ME


def test_a_chat_is_fetched_once_and_left_out(google, pane):
    account = google.add_mailbox(ME)
    [letter] = stock(account, 1)
    [old] = stock(account, 1, ["CHAT"], thread_id=letter)
    pane.link(account)
    new = account.deliver(plain("chat"), ["CHAT"])
    run_for(pane, 120, step=30)
    account.modify(new, add=["INBOX", "UNREAD"])
    pane.settle()
    account.expire_history()
    pane.restart()
    pane.settle(DAY)
    pane.call("gmail_get_thread", thread_id=letter)
    pane.refusal(404, "get_message", messageId=old)
    assert account.fetched == {letter: 1, old: 1, new: 1}
    page = pane.call("show_inbox", filter="all")
    assert (page["total"], page["complete"], page["warnings"]) == (1, True, [])
    assert state(pane) == ["ready"]


@pytest.mark.parametrize("cause", ["refused", "unparsable"])
def test_a_message_that_fails_the_same_way_is_soon_left_alone_but_not_forgotten(
    google, pane, box, monkeypatch, cause
):
    id = box.deliver(plain("odd"))
    if cause == "refused":
        google.faults.fail("messages.get", 400, times=None, message_id=id)
    else:
        monkeypatch.setattr(fetch, "read_body", lambda _: 1 / 0)
    run_for(pane, 20 * HOUR, step=2 * HOUR)
    assert box.calls["messages.get"] == 3
    assert "could not be fetched" in pane.call("show_inbox")["warnings"][0]
    pane.refusal(502, "get_message", messageId=id)
    google.faults.clear()
    monkeypatch.undo()
    pane.settle(DAY)
    pane.assert_mirrors(box)


def test_waits_grow_without_end_after_a_day_of_errors():
    waits = [fetch.wait_after(failures, is_lasting=False) for failures in range(1, 45)]
    assert waits == sorted(waits)
    assert max(waits[:30]) == HOUR
    assert sum(waits) > 365 * DAY


def test_opening_new_mail_that_gmail_cannot_give_yet_does_not_lose_it(google, pane, box):
    id = box.deliver(plain("early"))
    google.faults.fail("messages.get", 404, times=2)
    pane.settle()
    pane.refusal(404, "get_message", messageId=id)
    pane.settle(5)
    assert pane.subjects() == ["early"]


def test_a_message_that_cannot_be_parsed_can_still_be_archived(pane, box, monkeypatch):
    monkeypatch.setattr(fetch, "read_body", lambda _: 1 / 0)
    id = box.deliver(plain("odd"))
    pane.settle()
    pane.call("gmail_archive_thread", thread_id=id)
    pane.settle()
    assert "INBOX" not in box.labels(id)
