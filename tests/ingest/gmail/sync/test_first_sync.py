import pytest

from index.clock import DAY
from index.transaction import Transaction
from ingest.gmail.sync import fetch
from mailpane.simulator.sample import SAMPLE_LABELS, sample_mailbox
from tests.ingest.gmail.sync.mailboxes import UNREAD, plain, refetched, run_for, state, stock
from tests.pane import ME


@pytest.fixture
def account(google):
    return google.add_mailbox(ME)


@pytest.fixture
def rationed(pane, account):
    """An account under Gmail's real quota."""
    pane.restart(quota_units_per_minute=6000)
    account.units_per_minute = 6000
    return account


def test_unread_mail_comes_first_then_the_inbox_then_its_threads_then_the_past(pane, rationed):
    past = stock(rationed, 25, (), days=10)
    read = stock(rationed, 25, ["INBOX"], days=20)
    unread = stock(rationed, 25, UNREAD, days=200)
    answers = stock(rationed, 25, ["SENT"], days=150, thread_id=unread[0])
    stock(rationed, 25, (), days=100)
    pane.link(rationed)
    run_for(pane, 70, step=10)
    order = list(rationed.fetched)
    batches = [set(order[start : start + 25]) for start in (0, 25, 50)] + [set(order[75:])]
    assert batches == [set(unread), set(read), set(answers), set(past)]
    assert state(pane) == ["ready"]
    assert rationed.throttled == 0


def test_needs_is_complete_within_a_minute_for_100_000_messages(pane, rationed):
    now = pane.clock()
    rationed.load(sample_mailbox(ME, 100_000, now=now, unread=60), SAMPLE_LABELS)
    unread = {message.id for message in rationed.newest_first(UNREAD)}
    pane.link(rationed)
    while not (page := pane.call("show_inbox"))["complete"]:
        run_for(pane, 1)
        assert pane.clock() - now <= 60
    assert len(unread) == 60
    assert unread <= rationed.fetched.keys()
    assert {row["messageId"] for row in page["rows"]} <= unread
    assert page["total"] > 0
    assert rationed.units <= 6000
    assert rationed.throttled == 0
    everything = pane.call("show_inbox", filter="all")
    assert not everything["complete"]
    assert "is syncing" in everything["warnings"][0]


def test_new_mail_is_fetched_at_once_while_the_backfill_waits_for_quota(pane, rationed):
    stock(rationed, 400, ["INBOX"])
    pane.link(rationed)
    [before] = pane.call("list_inboxes")["inboxes"]
    assert (before["state"], before["messages"] + before["toFetch"]) == ("syncing", 400)
    rationed.deliver(plain("urgent"))
    pane.settle()
    assert pane.subjects() == ["urgent"]
    assert pane.call("show_inbox")["complete"]
    assert rationed.throttled == 0


def test_a_restart_resumes_the_backfill_and_sees_what_changed_meanwhile(pane, rationed):
    ids = stock(rationed, 120, ["INBOX"])
    pane.link(rationed)
    assert 0 < len(rationed.fetched) < 120
    listings = rationed.calls["getProfile"]
    pane.clock.advance(60)
    pane.restart()
    rationed.modify(ids[0], add=["STARRED"])
    rationed.delete(ids[1])
    rationed.delete(ids[-1])
    run_for(pane, 10, step=5)
    pane.assert_mirrors(rationed)
    assert (refetched(rationed), rationed.calls["getProfile"]) == ([], listings)


def test_mail_that_changes_during_the_listing_ends_up_right(google, pane, account):
    ids = stock(account, 6)
    changes = [
        lambda: account.modify(ids[0], remove=UNREAD),
        lambda: account.deliver(plain("meanwhile")),
        lambda: account.delete(ids[1]),
        lambda: account.modify(ids[2], add=["TRASH"]),
    ]
    google.faults.after("messages.list", lambda _: changes and changes.pop()())
    pane.link(account)
    pane.settle()
    assert not changes
    pane.assert_mirrors(account)


def test_a_wider_window_fetches_only_the_older_mail(pane, account):
    stock(account, 3, (), days=10)
    stock(account, 4, (), days=200)
    pane.link(account)
    page = pane.call("list_messages")
    assert (page["total"], page["complete"]) == (3, False)
    assert "BACKFILL_DAYS" in page["warnings"][0]
    assert pane.call("list_messages", since="2026-09-01")["complete"]
    pane.restart(backfill_days=0)
    pane.settle()
    page = pane.call("list_messages")
    assert (page["total"], page["complete"], refetched(account)) == (7, True, [])


def test_marking_old_archived_mail_unread_fetches_none_of_it(pane, rationed):
    old = stock(rationed, 200, (), days=400)
    read = stock(rationed, 100, ["INBOX"])
    pane.link(rationed)
    for id in (*old, read[-1]):
        rationed.modify(id, add=["UNREAD"])
    pane.settle()
    assert not pane.call("show_inbox")["complete"]
    pane.settle(60)
    assert pane.subjects() == [read[-1]]
    assert pane.call("show_inbox")["complete"]
    assert rationed.fetched.keys().isdisjoint(old)


def test_old_mail_that_returns_to_the_inbox_is_fetched_with_its_thread(pane, account):
    [question] = stock(account, 1, (), days=400)
    stock(account, 1, ["SENT"], days=399, thread_id=question)
    pane.link(account)
    account.modify(question, add=["INBOX"])
    pane.settle(DAY)
    pane.assert_mirrors(account)
    assert pane.subjects(filter="reply") == []


def test_one_message_that_gmail_never_gives_stops_nothing_and_is_reported(google, pane, account):
    ids = stock(account, 5)
    google.faults.fail("messages.get", 500, times=None, message_id=ids[2])
    pane.link(account)
    run_for(pane, 30, step=5)
    page = pane.call("show_inbox")
    assert (page["total"], page["complete"], state(pane)) == (4, False, ["ready"])
    assert "1 message of me@example.com could not be fetched" in page["warnings"][0]
    google.faults.clear()
    run_for(pane, 120, step=30)
    pane.assert_mirrors(account)


def test_one_message_that_cannot_be_parsed_stops_nothing(pane, account, monkeypatch):
    ids, parse = stock(account, 5), fetch.read_body
    monkeypatch.setattr(
        fetch, "read_body", lambda raw: 1 / 0 if ids[2].encode() in raw else parse(raw)
    )
    pane.link(account)
    account.deliver(plain(ids[2] + "-too"))
    account.deliver(plain("later"))
    pane.settle()
    page = pane.call("show_inbox")
    assert (page["total"], page["complete"]) == (5, False)


def test_a_crash_between_the_two_commits_refetches_nothing(pane, account, monkeypatch):
    stock(account, 5)
    draft = account.save_draft(plain("draft"))
    finish = Transaction.finish

    def crash_once_per_haul(change, *arguments):
        if len(account.fetched) > len(seen):
            seen.update(account.fetched)
            raise OSError
        return finish(change, *arguments)

    seen = set()
    monkeypatch.setattr(Transaction, "finish", crash_once_per_haul)
    pane.link(account)
    run_for(pane, 20, step=4)
    pane.assert_mirrors(account)
    assert refetched(account) == []
    assert [one["draft_id"] for one in pane.call("gmail_list_drafts")["drafts"]] == [draft]
