"""Mail that the user scheduled in Gmail itself."""

import pytest

from index.clock import DAY, HOUR
from mailpane.simulator import scheduled
from tests.pane import ME, mail

ANA = "ana@example.org"
THREAD = {"in_reply_to": "<first@example.org>", "references": "<first@example.org>"}
REPLY = mail("Re: Plans", "Can you do Thursday?", sender=ME, to=ANA, **THREAD)


@pytest.fixture(params=[("SENT",), ()], ids=["labelled SENT", "unlabelled"])
def planned(request, pane, box):
    """A question, and a reply that is to go in two days."""
    box.deliver(mail("Plans", "When can we meet?", message_id="<first@example.org>"))
    id = scheduled.schedule(box, REPLY, pane.clock() + 2 * DAY, request.param)
    pane.settle()
    return id


def counts_as_sent(pane, box):
    """Every place that tells must agree."""
    index = pane.mailbox(box).index
    signs = {
        "Plans" not in pane.subjects(filter="reply"),
        bool(index.reader.rows("SELECT 1 FROM senders WHERE address = ? AND written > 0", [ANA])),
        any("SENT" in labels for labels in pane.indexed(box).values()),
        any(flow == "sent" for _, flow in index.statistics.volumes(0)),
    }
    assert len(signs) == 1
    return signs.pop()


def test_it_is_no_answer_and_hides_no_later_question(pane, box, planned):
    assert not counts_as_sent(pane, box)
    pane.clock.advance(HOUR)
    box.deliver(mail("Re: Plans", "And where?", **THREAD))
    pane.settle()
    assert pane.subjects(filter="reply") == ["Re: Plans"]
    assert pane.indexed(box)[planned] == {"SCHEDULED"}


@pytest.mark.parametrize("keep_id", [True, False])
def test_it_counts_once_gmail_has_sent_it_and_not_merely_when_it_is_due(
    pane, box, planned, keep_id
):
    pane.settle(2 * DAY + 60)
    assert not counts_as_sent(pane, box)
    pane.restart()
    scheduled.send(box, planned, keep_id=keep_id)
    pane.settle()
    assert counts_as_sent(pane, box)
    pane.assert_mirrors(box)
    listings = box.calls["messages.list"]
    pane.settle(4 * DAY)
    assert box.calls["messages.list"] == listings
    assert pane.subjects(filter="waiting") == ["Re: Plans"]


@pytest.mark.parametrize("cancel", [scheduled.cancel, scheduled.trash])
def test_once_cancelled_it_never_counts(pane, box, planned, cancel):
    cancel(box, planned)
    for seconds in (1, 3 * DAY):
        pane.settle(seconds)
        assert not counts_as_sent(pane, box)
    box.expire_history()
    pane.settle()
    assert not counts_as_sent(pane, box)


def test_sent_early_under_the_same_id_it_takes_its_real_date(pane, box, planned):
    with box.locked():
        # Gmail changes the date, and history says nothing of it.
        record, box.history.record = box.history.record, lambda *_: None
        box.delete(planned)
        box.deliver(REPLY, ["SENT"], id=planned)
        box.history.record = record
    pane.settle()
    assert counts_as_sent(pane, box)
    box.deliver(mail("Re: Plans", "And where?", **THREAD))
    pane.settle()
    assert pane.subjects(filter="reply") == ["Re: Plans"]


def test_a_rebuilt_index_and_a_resync_know_it_too(pane, box, planned):
    pane.close()
    (pane.home / "inboxes" / box.inbox_id / "index.duckdb").unlink()
    pane._open()
    pane.settle()
    assert not counts_as_sent(pane, box)
    box.expire_history()
    pane.settle(300)
    assert not counts_as_sent(pane, box)


def test_it_never_counts_while_gmail_does_not_say_what_is_scheduled(google, pane, box):
    box.deliver(mail("Plans", "When can we meet?", message_id="<first@example.org>"))
    google.faults.fail("messages.list", 503, times=None)
    scheduled.schedule(box, REPLY, pane.clock() + DAY)
    pane.settle()
    assert not counts_as_sent(pane, box)


def test_mail_that_is_only_dated_ahead_is_not_taken_for_scheduled(pane, box):
    ahead = int((pane.clock() + HOUR) * 1000)
    box.deliver(mail("Plans", "When can we meet?", message_id="<first@example.org>"))
    box.deliver(mail("Archived"), (), received_ms=ahead)
    box.deliver(REPLY, ["SENT"], received_ms=ahead)
    pane.settle()
    assert counts_as_sent(pane, box)
    pane.assert_mirrors(box)
