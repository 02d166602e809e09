from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from index.clock import DAY
from tests.pane import mail
from workers.imports.importer import Importer


def put(box, subject, days=0, labels=(), text="Hi there.", **headers):
    """Mail that was in the account before it was linked."""
    received = int((box.clock() - days * DAY) * 1000)
    return box.deliver(mail(subject, text, **headers), labels, received_ms=received)


@pytest.fixture
def account(google):
    return google.add_mailbox("me@example.com", "Me", aliases=["sales@example.com"])


def search(pane, query, **arguments):
    page = pane.call("search_mailbox", query=query, **arguments)
    return page | {"subjects": [row["subject"] for row in page["rows"]]}


def every_page(pane, query, limit):
    subjects, offset = [], 0
    while offset is not None:
        page = search(pane, query, limit=limit, offset=offset)
        assert page["complete"], page["warnings"]
        subjects, offset = subjects + page["subjects"], page["nextOffset"]
    return subjects


def test_lists_or_and_negated_groups_mean_what_they_mean_in_gmail(pane, box):
    put(box, "red fox", 4, ["INBOX"])
    put(box, "red hen", 3, ["INBOX"], list_id="<news.example.com>")
    put(box, "hen report", 2, ["INBOX"], "See news.example.com")
    put(box, "red hen invoice", 1)
    pane.settle()
    calls = box.calls.total()
    assert search(pane, "list:news.example.com")["subjects"] == ["red hen"]
    assert search(pane, "red fox OR hen")["subjects"] == ["red hen invoice", "red hen", "red fox"]
    page = search(pane, "-(report OR invoice)")
    assert (page["subjects"], page["total"], page["complete"]) == (["red hen", "red fox"], 2, True)
    listed = pane.call("gmail_list_inbox", query="fox OR invoice")["messages"]
    ranked = pane.call("gmail_curate_inbox", query="fox OR invoice")["threads"]
    assert [one["subject"] for one in listed + ranked] == ["red fox"] * 2
    assert box.calls.total() == calls


@pytest.mark.parametrize("tool", ["search_mailbox", "gmail_list_inbox", "gmail_curate_inbox"])
def test_a_malformed_query_is_refused_with_its_place(pane, tool):
    assert "character 6" in pane.refusal(422, tool, query="plan (a OR b")


def test_dates_are_in_the_given_zone_or_else_the_profiles(pane, box):
    evening = datetime.fromisoformat("2026-09-16T17:30-07:00").timestamp()
    box.deliver(mail("Evening"), received_ms=int(evening * 1000))
    pane.settle()
    day = "after:2026/09/16 before:2026/09/17"
    assert search(pane, day)["subjects"] == []
    pane.call("update_triage_profile", timeZone="America/Los_Angeles")
    assert search(pane, day)["subjects"] == ["Evening"]
    assert search(pane, day, timeZone="Europe/Paris")["subjects"] == []


def test_a_change_shows_in_a_search_before_gmail_has_it(pane, account):
    ids = [put(account, f"Old {n}", 100 + n, ["STARRED"]) for n in range(6)]
    inbox_id = pane.link(account)
    assert len(search(pane, "is:starred", limit=3)["rows"]) == 3
    items = [{"inboxId": inbox_id, "messageId": id} for id in ids[:3]]
    pane.call("inbox_view_action", action="unstar", items=items)
    assert "STARRED" in account.labels(ids[0])
    assert every_page(pane, "is:starred", 2) == ["Old 3", "Old 4", "Old 5"]


def test_pages_run_on_into_mail_that_only_gmail_has_and_fetch_it_once(pane, account):
    for days in range(5, 200, 10):
        put(account, f"Plan {days}", days, ["INBOX"] if days == 155 else [])
        put(account, "Other", days + 1)
    pane.link(account)
    held, listings = len(account.fetched), account.calls["messages.list"]
    assert search(pane, "plan", limit=4)["total"] is None
    assert search(pane, "plan newer_than:60d")["total"] == 6
    assert search(pane, "plan in:inbox")["subjects"] == ["Plan 155"]
    assert account.calls["messages.list"] == listings

    assert every_page(pane, "plan", 4) == [f"Plan {days}" for days in range(5, 200, 10)]
    assert search(pane, "plan")["total"] == 20
    assert len(account.fetched) == held + 10
    assert set(account.fetched.values()) == {1}


def test_recent_mail_that_gmail_reads_differently_does_not_crowd_out_older_matches(pane, account):
    for days in range(1, 9):
        put(account, "Recent", days, html="<p>Hello</p><p hidden>budget</p>", text="budget")
    put(account, "Old budget", 200)
    pane.link(account)
    assert every_page(pane, "budget", 3) == ["Old budget"]


def test_a_match_that_is_deleted_while_it_is_fetched_does_not_end_the_pages(google, pane, account):
    ids = [put(account, f"Old {n}", 100 + n) for n in range(6)]
    pane.link(account)
    doomed = ids[:2]
    google.faults.before("batch", lambda _: [account.delete(doomed.pop()) for _ in doomed[:]])
    assert every_page(pane, "old", 2) == ["Old 2", "Old 3", "Old 4", "Old 5"]


def test_the_largest_page_of_old_mail_is_complete(pane, account):
    for n in range(110):
        put(account, f"Old {n}", 100 + n)
    pane.link(account)
    skipped_to = search(pane, "old", offset=60, limit=5)
    assert (skipped_to["complete"], skipped_to["total"]) == (False, None)
    page = search(pane, "old", offset=51, limit=50)
    assert (page["complete"], page["nextOffset"]) == (True, 101)
    assert page["subjects"] == [f"Old {n}" for n in range(51, 101)]


def test_old_mail_is_found_by_alias_and_in_the_trash_only_when_asked(pane, account):
    put(account, "Order", 200, to="sales@example.com")
    put(account, "Binned", 201, ["TRASH"])
    put(account, "Binned lately", 2, ["TRASH"])
    pane.link(account)
    assert search(pane, "to:me")["subjects"] == ["Order"]
    assert search(pane, "in:trash")["subjects"] == ["Binned lately", "Binned"]
    assert search(pane, "to:me")["subjects"] == ["Order"]


def test_an_operator_that_only_gmail_knows_goes_to_gmail_and_is_merged(pane, box):
    muted = box.create_label("Muted")  # The simulator answers in:muted by this label.
    put(box, "Flight", 3, ["INBOX", muted])
    put(box, "in muted", 2, ["INBOX"])
    put(box, "Café", 1, ["INBOX"])
    pane.settle()
    query = "in:muted OR cafe"
    assert every_page(pane, query, 1) == ["Café", "Flight"]
    listed = pane.call("gmail_list_inbox", query=query)["messages"]
    ranked = pane.call("gmail_curate_inbox", query=query)["threads"]
    assert [one["subject"] for one in listed + ranked] == ["Café", "Flight"] * 2


def test_gmails_answer_is_not_called_complete_while_it_lacks_a_change(pane, box):
    id = put(box, "Flight", 1, ["INBOX", box.create_label("Muted")])
    pane.settle()
    items = [{"inboxId": box.inbox_id, "messageId": id}]
    pane.call("inbox_view_action", action="star", items=items)
    assert not search(pane, "in:muted is:starred")["complete"]
    assert not pane.call("gmail_curate_inbox", query="in:muted is:starred")["complete"]
    pane.settle()
    assert every_page(pane, "in:muted is:starred", 5) == ["Flight"]


@pytest.mark.parametrize("query", ["plan", "plan OR has:drive"])
@pytest.mark.parametrize("method", ["messages.list", "batch"])
def test_with_gmail_down_what_is_held_is_given_and_called_incomplete(
    google, pane, account, query, method
):
    put(account, "New plan", 1)
    put(account, "Old plan", 200)
    put(account, "Older plan", 201)
    pane.link(account)
    google.faults.fail(method, 503, times=None)
    page = search(pane, query)
    assert (page["subjects"], page["complete"], page["total"]) == (["New plan"], False, None)
    assert page["nextOffset"] is None
    assert "Try again" in page["warnings"][0]
    google.faults.clear()
    pane.clock.advance(120)
    assert every_page(pane, query, 5) == ["New plan", "Old plan", "Older plan"]


def test_a_search_stays_inside_the_quota_and_says_what_that_left_out(pane, account):
    for n in range(15):
        put(account, f"Old {n}", 100 + n)
    pane.link(account)
    pane.restart(quota_units_per_minute=700)
    page = search(pane, "old")
    assert (page["subjects"], page["complete"]) == ([f"Old {n}" for n in range(11)], False)
    assert "quota" in page["warnings"][0]
    pane.clock.advance(61)
    assert len(every_page(pane, "old", 25)) == 15


def test_a_search_during_the_first_sync_is_whole(pane, account):
    put(account, "Plan", 1, ["INBOX"])
    pane.link(account, settle=False)
    assert every_page(pane, "plan", 5) == ["Plan"]


def test_an_import_says_that_it_cannot_answer_gmails_own_operators(pane, tmp_path):
    (tmp_path / "one.eml").write_bytes(mail("has drive"))
    pane.service(Importer).run(pane.node.stores.users.ensure("me"), [tmp_path / "one.eml"])
    page = search(pane, "has:drive")
    assert (page["rows"], page["complete"]) == ([], False)
    assert "has:drive" in page["warnings"][0]


def test_inboxes_are_merged_by_date_and_another_users_are_not(google, pane, box):
    work, other = google.add_mailbox("me@work.example"), google.add_mailbox("bo@example.com")
    for days in range(1, 7):
        mailbox = work if days % 2 else box
        put(mailbox, f"Plan {days}", days, to=mailbox.address)
    put(work, "Plan copied", 7, to=box.address)
    put(other, "Plan of Bo's", 1, to=box.address)
    pane.link(work)
    pane.link(other, "bo")
    assert every_page(pane, "plan to:me", 2) == [f"Plan {days}" for days in range(1, 7)]


PIECES = [*"(){}\"-|:*\\%'\0 ", " OR ", "a", "語", "from:", "has:x", "after:", "1", "é" * 400]


def test_no_query_text_is_a_server_error(pane, account):
    put(account, "a", 1, ["INBOX"])
    put(account, "a", 200)
    pane.link(account)

    @settings(derandomize=True, deadline=None, max_examples=80, database=None)
    @given(
        st.sampled_from(["search_mailbox", "gmail_list_inbox", "gmail_curate_inbox"]),
        st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=5).map("".join),
    )
    def answered(tool, query):
        assert pane.post(tool, query=query).status_code in (200, 422)

    answered()
    half_a_character = pane.http.post(
        "/api/v1/services/search_mailbox",
        content=rb'{"query": "has:\ud83d"}',
        headers={"Authorization": f"Bearer {pane.key()}", "Content-Type": "application/json"},
    )
    assert half_a_character.status_code in (400, 422)
