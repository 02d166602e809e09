import pytest

from api.tools.common.tables import table
from index.triage.filters import FILTERS
from tests.ingest.gmail.sync.mailboxes import stock
from tests.pane import ME, mail


@pytest.fixture
def two(google, pane):
    """Two inboxes whose mail has the same dates, and even the same ids."""
    boxes = [google.add_mailbox(address) for address in (ME, "work@example.net")]
    for box in boxes:
        thread = stock(box, 5, days=2)[0]
        stock(box, 4, ["INBOX"], days=1, thread_id=thread)
        box.inbox_id = pane.link(box)
    return boxes


def every_row(pane, tool, **arguments):
    rows, offset = [], 0
    while offset is not None:
        page = pane.call(tool, offset=offset, **arguments)
        rows, offset = rows + page["rows"], page["nextOffset"]
    assert page["total"] == len(rows)
    return rows


def test_a_row_says_all_that_a_list_needs(pane, box):
    raw = mail("Plan", "Can you look?", files=[("plan.txt", "text/plain", b"x")])
    id = box.deliver(raw, ["INBOX", "UNREAD", "STARRED"])
    pane.settle()
    page = pane.call("show_inbox")
    [row] = page["rows"]
    assert row.pop("score") > 0 and "You haven't replied" in row.pop("reasons")
    assert row == {
        "inboxId": box.inbox_id,
        "messageId": id,
        "threadId": id,
        "from": {"name": "Ana", "address": "ana@example.org"},
        "to": [{"name": "", "address": "me@example.com"}],
        "fromMe": False,
        "subject": "Plan",
        "snippet": "Can you look?",
        "ask": "Can you look?",
        "dueAt": None,
        "wakesAt": None,
        "date": "2026-09-21T14:13:21Z",
        "unread": True,
        "starred": True,
        "vip": False,
        "kind": "person",
        "labelIds": ["INBOX", "STARRED", "UNREAD"],
        "hasAttachments": True,
        "pending": False,
    }
    assert (page["complete"], page["syncedAt"]) == (True, "2026-09-21T14:13:22Z")


def test_pages_of_merged_inboxes_hold_each_row_once_and_in_order(pane, two):
    for sort, group, total in (
        ("date", "message", 18),
        ("score", "message", 18),
        ("date", "thread", 10),
        ("score", "thread", 10),
    ):
        view = {"filter": "all", "sort": sort, "group": group}
        rows = every_row(pane, "show_inbox", limit=3, **view)
        assert rows == pane.call("show_inbox", limit=50, **view)["rows"]
        assert len({(row["inboxId"], row[f"{group}Id"]) for row in rows}) == total == len(rows)
        order = [row[sort] for row in rows]
        assert order == sorted(order, reverse=True)
    assert every_row(pane, "list_messages", limit=5) == every_row(pane, "show_inbox", filter="all")
    beyond = pane.call("show_inbox", offset=500)
    assert (beyond["rows"], beyond["total"], beyond["nextOffset"]) == ([], 10, None)


def test_an_inbox_is_named_by_name_address_or_id_in_any_case(pane, two):
    work = two[1].inbox_id
    pane.call("update_triage_profile", inboxNames={work: "Work Gmail"})
    for typed in (" work  GMAIL ", "WORK@example.net", work.upper()):
        assert {row["inboxId"] for row in pane.call("show_inbox", inbox=typed)["rows"]} == {work}
    assert pane.call("inbox_view_page", inboxId=work) == pane.call("show_inbox", inbox=work)
    assert pane.call("show_inbox", inbox="", filter=" ALL ")["total"] == 18


def test_a_user_sees_no_other_users_inbox(pane, two):
    page = pane.call("show_inbox", user="other")
    assert page["rows"] == [] and "gmail_connect" in page["warnings"][0]
    assert ME not in pane.refusal(404, "show_inbox", user="other", inbox=two[0].inbox_id)


def test_a_read_makes_no_gmail_call(google, pane, two):
    pane.restart()
    pane.clock.advance(3600)
    before = google.round_trips
    for name in FILTERS:
        pane.call("show_inbox", filter=name)
    for tool in (
        *("inbox_view_page", "list_inboxes", "list_labels", "list_messages", "gmail_status"),
        *("gmail_curate_inbox", "gmail_list_inbox", "get_triage_profile"),
    ):
        pane.call(tool)
    assert google.round_trips == before


def test_messages_are_listed_by_all_the_labels_named(pane, box):
    work = box.create_label("Clients/Acme")
    for subject, labels in {
        "Filed": [work],
        "Starred": [work, "STARRED"],
        "Binned": [work, "TRASH"],
        "Other": ["INBOX"],
    }.items():
        pane.clock.advance(1)
        box.deliver(mail(subject), labels)
    pane.settle()
    assert pane.subjects("list_messages") == ["Other", "Starred", "Filed"]
    assert pane.subjects("list_messages", labelIds=["clients/acme"]) == ["Starred", "Filed"]
    assert pane.subjects("list_messages", labelIds=[work, "starred"]) == ["Starred"]
    assert pane.subjects("list_messages", labelIds=[work, "TRASH"]) == ["Binned"]
    assert "Clients/Acme" in pane.refusal(404, "list_messages", labelIds=["Acme"])


def test_what_is_unknown_is_refused_with_the_choices_or_the_form(pane, two):
    for status, arguments, hints in (
        (404, {"inbox": "home"}, [ME, "work@example.net"]),
        (422, {"filter": "urgent"}, FILTERS),
        (422, {"sort": "size"}, ["date", "score"]),
        (422, {"timeZone": "Mars/Olympus"}, ["IANA", "Europe/Berlin"]),
        (422, {"since": "last Tuesday"}, ["since", "2026-03-25"]),
        (422, {"limit": 51}, ["limit", "50"]),
        (422, {"offset": -1}, ["offset"]),
    ):
        message = pane.refusal(status, "show_inbox", **arguments)
        assert all(hint in message for hint in hints), message


def test_a_strangers_words_stay_in_their_cell():
    text = table(["subject"], [["a | b\n| forged | row |\u202e [x](y) <img>"]])
    assert text.splitlines()[2:] == [r"| a \| b \| forged \| row \| \[x\](y) \<img> |"]
