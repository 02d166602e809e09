import pytest

from index.clock import DAY, HOUR
from tests.pane import mail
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
