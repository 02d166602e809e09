import pytest

from index.clock import DAY
from tests.pane import ME, mail

pytestmark = pytest.mark.both_databases


WEEKLY = "weekly@news.example"


def update(pane, **change):
    return pane.call("update_triage_profile", **change)


def test_what_is_omitted_is_kept_and_entries_are_read_as_people_type_them(pane, box):
    assert pane.call("get_triage_profile") == {
        "vips": [],
        "senderKinds": {},
        "attentionDays": 7,
        "waitingDays": 3,
        "timeZone": None,
        "inboxNames": {box.inbox_id: ME},
    }
    vips = ["Ana <ANA@example.org>", " ana@example.org", "", "Work.example", "*@b.example"]
    update(pane, vips=vips, timeZone="america/new york", senderKinds={WEEKLY.upper(): "Person"})
    update(pane, waitingDays=5)
    pane.restart()
    profile = pane.call("get_triage_profile")
    assert profile["vips"] == ["ana@example.org", "@work.example", "@b.example"]
    assert (profile["timeZone"], profile["waitingDays"]) == ("America/New_York", 5)
    assert profile["senderKinds"] == {WEEKLY: "person"}
    assert update(pane, timeZone="", vips=[]) == profile | {"timeZone": None, "vips": []}
    assert pane.call("get_triage_profile", user="other")["senderKinds"] == {}


def test_changes_apply_to_mail_that_is_indexed_already(google, pane, box):
    box.deliver(mail("Issue", sender=WEEKLY, list_unsubscribe="<https://news.example/u>"))
    box.deliver(mail("Note", sender="bo@mail.work.example"), ["INBOX"])
    pane.settle()
    before, calls = pane.call("show_inbox", filter="all"), google.round_trips
    assert (pane.subjects(), pane.subjects(filter="newsletters")) == ([], ["Issue"])
    update(pane, vips=["@work.example", "@news.example"])
    assert pane.subjects() == ["Note"]
    update(pane, vips=[WEEKLY])
    assert (pane.subjects(), pane.subjects(filter="newsletters")) == (["Issue"], [])
    update(pane, vips=[], senderKinds={"@work.example": "newsletter", WEEKLY: "person"})
    assert pane.subjects(filter="reply") == ["Issue"]
    assert pane.subjects(filter="newsletters") == ["Note"]
    update(pane, senderKinds={})
    assert (pane.call("show_inbox", filter="all"), google.round_trips) == (before, calls)


def test_attention_days_say_how_long_automated_mail_needs_the_user(pane, box):
    box.deliver(mail("Shipped", sender="no-reply@shop.example", auto_submitted="auto-generated"))
    pane.settle(10 * DAY)
    for days, subjects in ((9, []), (11, ["Shipped"]), (0, ["Shipped"])):
        update(pane, attentionDays=days)
        assert pane.subjects() == subjects


def test_a_change_with_any_fault_is_refused_whole(google, pane, box):
    pane.link(google.add_mailbox("work@example.net"))
    before = pane.call("get_triage_profile")
    for status, change, hint in (
        (422, {"vips": ["Ana Lopez"]}, "Ana Lopez"),
        (422, {"senderKinds": {WEEKLY: "robot"}}, "automated"),
        (422, {"attentionDays": 91}, "90"),
        (422, {"timeZone": "Pacific"}, "IANA"),
        (422, {"inboxNames": {ME: " "}}, "name"),
        (404, {"inboxNames": {"home": "Home"}}, ME),
        (409, {"inboxNames": {ME: "WORK@example.net"}}, "both"),
    ):
        assert hint in pane.refusal(status, "update_triage_profile", waitingDays=9, **change)
    assert pane.call("get_triage_profile") == before
