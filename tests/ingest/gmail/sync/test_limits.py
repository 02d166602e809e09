"""Gmail's long rate limits, and its daily limit on downloads."""

import pytest

from index.clock import DAY, HOUR, when
from tests.ingest.gmail.sync.mailboxes import plain, refetched, run_for, stock
from tests.pane import ME
from workers.ops.doctor import Doctor
from workers.ops.report import Reporter

MB = 1_000_000


def heavy(subject, size):
    return plain(subject) + (b"x" * 998 + b"\r\n") * (size // 1000)


@pytest.fixture
def account(google, pane):
    """Gmail allows it 2.5 MB a day, and Mailpane's budget is 2."""
    pane.restart(download_mb_per_day=2)
    google.faults.downloads_per_day = 2.5 * MB
    return google.add_mailbox(ME)


def fill(account, count=40, size=50_000):
    return [account.deliver(heavy(f"old-{n}", size), ["INBOX"]) for n in range(count)]


def everything(pane):
    return pane.call("show_inbox", filter="all")


@pytest.mark.parametrize("method", ["history.list", "messages.get", "labels.list"])
def test_a_four_hour_limit_is_reported_as_four_hours_everywhere(google, pane, method):
    account = google.add_mailbox(ME)
    [old] = stock(account, 1, (), days=400)
    pane.link(account)
    account.deliver(plain("new"))
    pane.clock.advance(300)
    google.faults.limit(method, until=pane.clock() + 4 * HOUR)
    pane.settle(0)
    for hours in (4, 2):
        said = when(pane.clock(), hours * HOUR)
        assert f"about {hours} hours" in said
        page = everything(pane)
        assert not page["complete"]
        assert [said in warning for warning in page["warnings"]] == [True]
        assert said in pane.call("list_inboxes")["warnings"][0]
        refusal = pane.post("get_message", messageId=old)
        assert (refusal.status_code, refusal.headers["retry-after"]) == (503, str(hours * HOUR))
        assert said in refusal.json()["error"]["message"]
        assert said in pane.service(Doctor).check("limits").detail
        assert said in pane.service(Reporter).of_this_node().inboxes[0].error
        calls = account.calls.total()
        pane.settle(2 * HOUR - 1)
        assert account.calls.total() == calls
        pane.clock.advance(1)
    pane.settle()
    assert (pane.subjects(), everything(pane)["complete"]) == (["new"], True)
    assert pane.service(Doctor).check("limits").status == "pass"


def test_the_simulator_locks_out_a_client_that_downloads_too_much(google, pane, account):
    pane.restart(download_mb_per_day=2000)
    fill(account, 60)
    pane.link(account)
    assert account.throttled
    assert "Gmail is limiting" in everything(pane)["warnings"][0]


def test_a_first_sync_stops_short_of_the_limit_and_goes_on_the_next_day(pane, account):
    fill(account)
    pane.link(account)
    page = everything(pane)
    assert 10 < page["total"] < 20
    assert not page["complete"]
    [warning] = page["warnings"]
    assert "download" in warning and "hours, at 20" in warning and "minute" not in warning
    assert "download" in pane.service(Doctor).check("limits").detail
    calls = account.calls["messages.get"]
    run_for(pane, 90, step=30)
    assert account.calls["messages.get"] == calls
    run_for(pane, 4 * DAY, step=DAY / 2)
    pane.assert_mirrors(account)
    assert (account.throttled, refetched(account)) == (0, [])


def test_new_mail_and_then_the_users_own_reads_have_a_reserve(pane, account):
    ids = fill(account)
    pane.link(account)
    account.deliver(heavy("new", 100_000))
    pane.settle()
    assert (pane.subjects(), pane.call("show_inbox")["complete"]) == (["new"], True)
    for n in range(12):
        account.deliver(heavy(f"flood-{n}", 50_000))
    pane.settle()
    page = pane.call("show_inbox")
    assert not page["complete"] and "download" in page["warnings"][0]
    answers = [pane.post("get_message", messageId=id) for id in ids[:5]]
    assert (answers[0].status_code, answers[-1].status_code) == (200, 503)
    assert int(answers[-1].headers["retry-after"]) > 23 * HOUR
    assert account.throttled == 0


@pytest.mark.parametrize("database_url", ["sqlite", "postgresql"], indirect=True)
def test_the_count_outlives_restarts_and_is_shared_by_all_who_link_the_account(pane, account):
    fill(account)
    pane.link(account)
    fetched = account.fetched.total()
    pane.restart()
    pane.settle()
    pane.link(account, user="colleague")
    assert (account.fetched.total(), account.throttled) == (fetched, 0)


@pytest.mark.parametrize("is_new", [False, True])
def test_a_message_too_large_for_what_is_left_waits_and_holds_up_no_other(pane, account, is_new):
    fill(account, 8)
    pane.link(account, settle=False)
    if is_new:
        pane.settle()
    else:
        fill(account, 1)
        account.modify(account.deliver(heavy("first", 300_000), ["INBOX"]), add=["UNREAD"])
    large = account.deliver(heavy("large", 1_200_000), ["INBOX"])
    small = account.deliver(plain("small"), ["INBOX"], received_ms=int(pane.clock() * 1000) - 9000)
    pane.settle()
    assert small in account.fetched and large not in account.fetched
    pane.settle(DAY + HOUR)
    pane.assert_mirrors(account)
    assert account.throttled == 0


def test_fetching_a_message_again_for_its_file_is_budgeted_too(pane, account):
    id = account.deliver(heavy("large", 800_000))
    pane.link(account)
    assert "download" in pane.refusal(503, "get_attachment", messageId=id, partId="root")
    assert account.fetched[id] == 1


def test_changes_reach_gmail_when_the_budget_is_spent(pane, account):
    oldest, *_ = fill(account)
    pane.link(account)
    pane.mailbox(account).provider.client.quota.downloads.count(MB)
    pane.call("gmail_archive_thread", thread_id=oldest)
    pane.settle()
    assert (account.labels(oldest), account.fetched[oldest]) == (set(), 0)
