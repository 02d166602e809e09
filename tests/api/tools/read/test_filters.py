from datetime import datetime

import pytest

from index.clock import DAY, HOUR
from tests.pane import ME, mail

UNREAD = ("INBOX", "UNREAD")
ANA, BOSS = "ana@example.org", "boss@work.example"
NEWSLETTER = {
    "sender": "The Weekly <weekly@news.example>",
    "list_id": "<weekly.news.example>",
    "list_unsubscribe": "<https://news.example/leave>",
}
ROBOT = {"sender": "no-reply@shop.example", "auto_submitted": "auto-generated"}


@pytest.fixture
def put(box):
    def deliver(subject, hours=1, labels=UNREAD, thread=None, **headers):
        if "SENT" in labels or "DRAFT" in labels:
            headers = {"sender": ME, "to": ANA, "text": "Does it suit?"} | headers
        received_ms = int((box.clock() - hours * HOUR) * 1000)
        return box.deliver(mail(subject, **headers), labels, thread, received_ms)

    return deliver


@pytest.fixture
def shown(pane):
    def subjects(filter, **arguments):
        pane.settle(0)
        page = pane.call("show_inbox", filter=filter, **arguments)
        assert page["total"] == page["counts"][filter] == len(page["rows"])
        return [row["subject"] for row in page["rows"]]

    return subjects


def test_each_filter_shows_its_own_mail(pane, put, shown):
    put("Unread", 1)
    put("Read", 2, ["INBOX"])
    put("From the boss", 30, ["INBOX"], sender=BOSS, to="team@example.com")
    put("Issue 12", 3, **NEWSLETTER)
    put("Shipped", 4, **ROBOT)
    put("Shipped long ago", 8 * 24, **ROBOT)
    put("Unanswered", 4 * 24, ["SENT"])
    for place in ([], ["SPAM"], ["TRASH"]):
        put("Elsewhere", 1, ["UNREAD", *place], sender=BOSS)
    pane.call("update_triage_profile", vips=[BOSS])
    recent = ["Unread", "Read", "Issue 12", "Shipped"]
    expected = {
        "needs": ["Unread", "Shipped", "From the boss"],
        "reply": ["Unread", "Read"],
        "vip": ["From the boss"],
        "newsletters": ["Issue 12"],
        "today": recent,
        "since": recent,
        "waiting": ["Unanswered"],
        "all": [*recent, "From the boss", "Shipped long ago"],
    }
    assert {name: shown(name) for name in expected} == expected
    assert {name: shown(name, group="thread") for name in expected} == expected
    since = datetime.fromtimestamp(pane.clock() - 2.5 * HOUR).astimezone().isoformat()
    for name, subjects in expected.items():
        assert shown(name, since=since) == [one for one in subjects if one in recent[:2]]


def test_a_reply_is_owed_again_when_they_write_after_my_answer(put, shown):
    thread = put("Monday", 100)
    assert shown("reply") == ["Monday"]
    put("Tuesday", 76, ["SENT"], thread)
    assert (shown("reply"), shown("waiting")) == ([], ["Tuesday"])
    put("Thursday", 28, thread=thread)
    put("Friday", 4, ["INBOX"], thread)
    assert (shown("reply"), shown("waiting")) == (["Friday"], [])


def test_only_mail_to_one_of_my_addresses_is_owed_a_reply(put, shown):
    put("To my alias", 1, to="Sales@Example.com")
    put("To my tag", 2, to="me+shop@example.com")
    put("Copied", 3, to=BOSS, cc=ME)
    put("From myself", 4, ["SENT", "INBOX"], to=ME)
    assert shown("reply") == ["To my alias", "To my tag"]


def test_drafts_bounces_and_auto_replies_settle_nothing(put, shown):
    owed = put("Owed", 5)
    put("Not sent", 4, ["DRAFT"], owed)
    put("Out of office: mine", 3, ["SENT"], owed, auto_submitted="auto-replied")
    asked = put("Asked", 100, ["SENT"])
    put("Automatic reply: Asked", 99, thread=asked, auto_submitted="auto-replied")
    put("Undeliverable: Asked", 98, thread=asked, sender="mailer-daemon@example.org")
    assert (shown("reply"), shown("waiting")) == (["Owed"], ["Asked"])


def test_waiting_is_mail_to_a_person_between_waiting_days_and_30_days_old(pane, put, shown):
    for days in (2, 4, 29, 31):
        put(f"{days} days", days * 24, ["SENT"])
    put("To a robot", 100, ["SENT"], to="no-reply@shop.example")
    put("To myself", 100, ["SENT"], to=ME)
    put("Archived answer", 90, [], put("Answered", 100, ["SENT"]))
    assert shown("waiting") == ["4 days", "29 days"]
    pane.call("update_triage_profile", waitingDays=1)
    assert shown("waiting") == ["2 days", "4 days", "29 days"]
    pane.clock.advance(2 * DAY)
    assert shown("waiting") == ["2 days", "4 days"]


def test_answering_a_stranger_makes_a_person_of_them(put, shown):
    cold = {"sender": "sam@vendor.example", "labels": [*UNREAD, "CATEGORY_PROMOTIONS"]}
    put("An earlier offer", 60, **cold)
    thread = put("An offer", 50, **cold)
    assert (len(shown("newsletters")), shown("reply")) == (2, [])
    for hours in (40, 30):
        put("Tell me more", hours, ["SENT"], thread, to=cold["sender"])
    put("Gladly", 20, thread=thread, **cold)
    assert (shown("newsletters"), shown("reply")[0]) == ([], "Gladly")


@pytest.mark.parametrize(
    ("midnight", "now"),
    [
        ("2027-04-16T00:00-07:00", "2027-04-16T17:30-07:00"),
        ("2027-03-14T00:00-08:00", "2027-03-14T23:30-07:00"),
        ("2026-11-01T00:00-07:00", "2026-11-01T23:30-08:00"),
    ],
    ids=["tomorrow in UTC", "23 hours", "25 hours"],
)
def test_today_begins_at_midnight_in_the_users_zone(pane, box, shown, midnight, now):
    pane.clock.now = datetime.fromisoformat(now).timestamp()
    ms = int(datetime.fromisoformat(midnight).timestamp() * 1000)
    box.deliver(mail("Yesterday"), received_ms=ms - 1)
    box.deliver(mail("Today"), received_ms=ms)
    assert shown("today", timeZone="America/Los_Angeles") == ["Today"]
    pane.call("update_triage_profile", timeZone="America/Los_Angeles")
    assert shown("today") == shown("all", since=midnight[:10]) == ["Today"]
    assert shown("today", timeZone="UTC") == []


def test_since_starts_at_the_last_triage_unless_it_is_given(pane, put, shown):
    put("Seen", 1)
    pane.call("end_triage")
    pane.clock.advance(3 * DAY)
    put("Unseen", 48)
    pane.restart()
    assert shown("since") == ["Unseen"]
    assert shown("since", since="2026-01-01") == ["Unseen", "Seen"]


def test_a_thread_is_shown_by_its_newest_message_in_the_filter(put, shown):
    long = put("First", 20)
    for hours in range(10, 1, -1):
        put(f"{hours} hours", hours, thread=long)
    put("Read", 1, ["INBOX"], long)
    put("Alone", 15)
    assert shown("needs", group="thread", limit=2) == ["2 hours", "Alone"]
    assert shown("all", group="thread") == ["Read", "Alone"]
