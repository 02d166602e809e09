import pytest

from index.clock import DAY, HOUR
from tests.pane import mail
from tests.talk import Talk
from tests.workers.outbox.letters import act, items, later

pytestmark = pytest.mark.both_databases


@pytest.fixture
def id(pane, box):
    id = box.deliver(mail())
    pane.settle()
    return id


def snooze(pane, box, id, seconds):
    return act(pane, box, "snooze", id, until=later(pane, seconds))["undoId"]


def test_snoozed_mail_comes_back_at_its_time_even_months_and_a_restart_later(pane, box, id):
    snooze(pane, box, id, 60 * DAY)
    assert pane.subjects() == []
    pane.settle()
    pane.restart()
    pane.settle(60 * DAY - 10)
    pane.node.stores.outbox.purge(pane.clock())
    assert "INBOX" not in box.labels(id)
    pane.settle(10)
    assert (pane.subjects(), "INBOX" in box.labels(id)) == (["Hello"], True)


def test_undo_ends_a_snooze_for_good(pane, box, id):
    undo_id = snooze(pane, box, id, HOUR)
    pane.settle()
    pane.call("undo_view_action", undoId=undo_id)
    assert pane.subjects() == ["Hello"]
    act(pane, box, "archive", id)
    pane.settle(2 * HOUR)
    assert "INBOX" not in box.labels(id)


def test_undoing_a_snooze_that_has_just_ended_leaves_the_mail_in_the_inbox(pane, box, google, id):
    undo_id = snooze(pane, box, id, HOUR)
    pane.settle()
    google.faults.down = True
    pane.settle(HOUR)
    pane.call("undo_view_action", undoId=undo_id)
    google.faults.down = False
    pane.settle(60)
    assert "INBOX" in box.labels(id)


def test_mail_trashed_meanwhile_does_not_come_back(pane, box, google, id):
    snooze(pane, box, id, HOUR)
    act(pane, box, "trash", id)
    pane.settle()
    google.faults.down = True
    pane.settle(HOUR)
    assert pane.indexed(box)[id] == {"TRASH", "UNREAD"}
    google.faults.down = False
    pane.settle(60)
    assert box.labels(id) == {"TRASH", "UNREAD"}


@pytest.mark.parametrize("first", [1, 3])
def test_the_latest_snooze_of_a_message_counts(pane, box, id, first):
    snooze(pane, box, id, first * HOUR)
    snooze(pane, box, id, 2 * HOUR)
    pane.settle(1.5 * HOUR)
    assert pane.subjects() == []
    pane.settle(HOUR)
    assert pane.subjects() == ["Hello"]
    act(pane, box, "archive", id)
    pane.settle(HOUR)
    assert pane.subjects() == []


def test_a_time_that_is_missing_past_or_unclear_is_refused(pane, box, id):
    for until, named in [(None, "needs"), (later(pane, -5), "future"), ("03/04/2027", "03/04")]:
        call = {"action": "snooze", "items": items(box, id), "until": until}
        assert named in pane.refusal(422, "triage_messages", **call)


def pending(pane, **arguments):
    return [
        (one["kind"], one["subject"]) for one in pane.call("list_pending", **arguments)["items"]
    ]


def due(pane):
    return [row["note"] for row in pane.call("get_brief")["due"]["items"]]


def test_read_mail_wakes_unread_on_top_and_is_due_until_it_is_dealt_with(pane, box, id):
    act(pane, box, "read", id)
    snooze(pane, box, id, 40 * DAY)
    pane.settle(40 * DAY - 60)
    pane.call("end_triage")
    pane.clock.advance(1)
    box.deliver(mail("Newer"))
    pane.settle()
    pane.settle(60)
    for filter in ("needs", "today", "since"):
        page = pane.call("show_inbox", filter=filter)
        assert ([row["subject"] for row in page["rows"]], page["total"]) == (["Hello", "Newer"], 2)
    assert (box.labels(id), due(pane)) == ({"INBOX", "UNREAD"}, ["The snooze has ended."])
    act(pane, box, "done", id)
    assert due(pane) == []


def test_a_snooze_is_listed_and_found_and_can_be_cancelled_after_months(pane, box, id):
    until = later(pane, 90 * DAY)
    act(pane, box, "snooze", id, until=until)
    pane.settle()
    [row] = pane.call("search_mailbox", query="in:snoozed")["rows"]
    assert row["wakesAt"][:19] == until[:19]
    assert pane.subjects("search_mailbox", query="-in:snoozed") == []
    pane.settle(60 * DAY)
    pane.node.stores.outbox.purge(pane.clock())
    [item] = pane.call("list_pending", kind="snooze")["items"]
    pane.call("undo_view_action", undoId=item["undoId"])
    assert (pane.subjects(), pending(pane)) == (["Hello"], [])


@pytest.mark.parametrize("move", ["archive", "unsnooze"])
@pytest.mark.parametrize("is_undone", [False, True])
def test_a_later_move_cancels_a_snooze_unless_it_is_undone(pane, box, id, move, is_undone):
    snooze(pane, box, id, HOUR)
    pane.settle()
    moved = act(pane, box, move, id)
    pane.settle()
    assert (moved["changed"], pending(pane)) == (1, [])
    assert ("INBOX" in box.labels(id)) == (move == "unsnooze")
    if is_undone:
        pane.call("undo_view_action")
        pane.settle()
        assert (pending(pane), pane.subjects()) == ([("snooze", "Hello")], [])
    else:
        act(pane, box, "archive", id)
    pane.settle(2 * HOUR)
    assert ("INBOX" in box.labels(id)) == is_undone


def test_a_move_in_gmail_cancels_a_snooze_too(pane, box, id):
    snooze(pane, box, id, HOUR)
    pane.settle()
    box.modify(id, add={"INBOX"})
    pane.settle()
    box.modify(id, remove={"INBOX"})
    pane.settle(2 * HOUR)
    assert "INBOX" not in box.labels(id)


def test_only_the_thread_that_a_person_writes_in_wakes_early(pane, box):
    first, second = Talk(pane, box, "First").they("One."), Talk(pane, box, "Second").they("Two.")
    act(pane, box, "snooze", *first.ids, *second.ids, until=later(pane, DAY))
    second.they("I am away.", auto_submitted="auto-replied")
    first.they("More.")
    assert pending(pane) == [("snooze", "Second")]
    assert ["INBOX" in box.labels(talk.ids[0]) for talk in (first, second)] == [True, False]
    pane.settle(DAY)
    assert "INBOX" in box.labels(second.ids[0])


@pytest.mark.parametrize("meanwhile", ["nothing", "away", "answer", "undo", "done"])
def test_a_follow_up_is_due_only_if_the_thread_is_still_open(pane, box, meanwhile):
    talk = Talk(pane, box).i("Does Friday suit?")
    act(pane, box, "follow_up", talk.ids[0], until=later(pane, HOUR))
    act(pane, box, "follow_up", talk.ids[0], until=later(pane, 20 * DAY))
    undo_id = pane.call("list_pending")["items"][0]["undoId"]
    pane.settle(10 * DAY)
    assert (pending(pane), due(pane)) == ([("follow_up", "Plan")], [])
    if meanwhile == "away":
        talk.they("I am away.", auto_submitted="auto-replied")
    elif meanwhile == "answer":
        talk.they("It does.")
        assert pending(pane) == []
    elif meanwhile == "undo":
        assert "follow-up" in pane.call("undo_view_action", undoId=undo_id)["summary"]
    elif meanwhile == "done":
        act(pane, box, "done", talk.ids[0])
    pane.restart()
    pane.settle(10 * DAY)
    assert due(pane) == ["Nobody has answered."] * (meanwhile in ("nothing", "away"))
    talk.i("Any news?")
    assert due(pane) == []


def test_a_scheduled_send_is_pending_and_its_follow_up_begins_when_it_has_gone(pane, box):
    draft = pane.call("gmail_compose", to="ana@example.org", subject="Offer", body="Deal?")
    times = {"send_at": later(pane, HOUR), "follow_up_at": later(pane, DAY)}
    pane.call("gmail_send", draft_id=draft["draft_id"], **times)
    assert pending(pane) == [("send", "Offer")]
    assert pane.subjects("search_mailbox", query="in:scheduled") == ["Offer"]
    pane.settle(HOUR)
    pane.settle()
    assert pending(pane) == [("follow_up", "Offer")]
    pane.settle(DAY)
    assert (due(pane), pane.subjects()) == (["Nobody has answered."], ["Offer"])


def test_woken_mail_shows_at_once_even_while_gmail_is_down(pane, box, google, id):
    act(pane, box, "read", id)
    snooze(pane, box, id, HOUR)
    pane.settle()
    google.faults.down = True
    pane.settle(HOUR)
    assert pane.indexed(box)[id] == {"INBOX", "UNREAD"}


@pytest.mark.parametrize("move", ["archive", "trash", "done"])
def test_undoing_a_move_after_the_snooze_would_have_ended_brings_the_mail_back(pane, box, id, move):
    snooze(pane, box, id, HOUR)
    undo_id = act(pane, box, move, id)["undoId"]
    pane.settle(DAY)
    assert "INBOX" not in box.labels(id)
    pane.call("undo_view_action", undoId=undo_id)
    pane.settle()
    assert box.labels(id) == {"INBOX", "UNREAD"}


def test_a_query_moves_snoozed_mail_only_if_it_names_it(pane, box, id):
    snooze(pane, box, id, HOUR)
    pane.settle()
    pane.call("save_rule", name="Ana", query="from:ana", actions=["archive"], applyNow=True)
    pane.call("triage_messages", action="archive", query="from:ana")
    assert pending(pane) == [("snooze", "Hello")]
    assert pane.call("triage_messages", action="archive", query="is:snoozed")["changed"] == 1
    assert pending(pane) == []


@pytest.mark.parametrize("kind", ["snooze", "follow_up"])
def test_one_of_several_that_were_set_together_can_be_cancelled(pane, box, kind):
    ids = [Talk(pane, box, subject).they("Hi.").ids[0] for subject in ("First", "Second")]
    act(pane, box, kind, *ids, until=later(pane, DAY))
    pane.call("undo_view_action", undoId=pane.call("list_pending")["items"][0]["undoId"])
    assert (pending(pane), "First" in pane.subjects()) == ([(kind, "Second")], True)


def test_undoing_a_follow_ups_new_time_restores_the_old_one(pane, box, id):
    first = later(pane, DAY)
    for until in (first, later(pane, 2 * DAY)):
        act(pane, box, "follow_up", id, until=until)
    pane.call("undo_view_action")
    assert [one["at"][:19] for one in pane.call("list_pending")["items"]] == [first[:19]]
