from datetime import datetime

import pytest

from index.clock import DAY, HOUR
from tests.ingest.gmail.sync.mailboxes import run_for
from tests.pane import mail


@pytest.fixture
def watched(google, pane, box):
    pane.restart(pubsub_topic=google.topic)
    pane.settle()
    return box


def test_without_a_topic_a_watch_is_refused_with_the_setting_to_make(pane, box):
    assert "MAILPANE_PUBSUB_TOPIC" in pane.refusal(400, "gmail_watch_start")
    assert not box.watching


def test_with_no_account_there_is_nothing_to_watch(pane):
    assert "gmail_connect" in pane.refusal(404, "gmail_watch_start")


def test_a_watch_starts_by_itself_and_is_renewed_daily(pane, watched):
    for _ in range(10):
        assert watched.watching
        run_for(pane, DAY, step=DAY)
    pane.restart()
    pane.settle()
    assert watched.calls["watch"] == 11


def test_a_stopped_watch_stays_stopped_until_it_is_started(pane, watched):
    assert pane.call("gmail_watch_stop") == {"stopped": True}
    pane.restart()
    run_for(pane, 2 * DAY, step=DAY)
    assert not watched.watching
    answer = pane.call("gmail_watch_start")
    assert answer["watching"] and answer["history_id"] == str(watched.history_id)
    assert datetime.fromisoformat(answer["expiration"]).timestamp() == watched.watch_expires
    run_for(pane, 9 * DAY, step=3 * DAY)
    assert watched.watching


def test_one_user_does_not_stop_the_watch_that_another_relies_on(pane, watched):
    pane.link(watched, user="other")
    pane.call("gmail_watch_stop")
    assert watched.watching
    pane.call("gmail_watch_stop", user="other")
    assert not watched.watching


def test_when_the_topic_is_unset_polling_is_quick_again(pane, watched):
    pane.restart(pubsub_topic=None)
    pane.settle()
    watched.deliver(mail("Polled"))
    run_for(pane, 30, step=30)
    assert pane.subjects() == ["Polled"]


def test_when_renewal_keeps_failing_polling_goes_on_and_everyone_is_told(
    google, pane, watched, caplog
):
    google.faults.fail("watch", 500, times=None)
    run_for(pane, 8 * DAY, step=DAY)
    assert not watched.watching
    watched.deliver(mail("Polled"))
    run_for(pane, 30, step=30)
    page = pane.call("show_inbox")
    assert (page["total"], page["complete"]) == (1, True)
    [warning] = page["warnings"]
    assert "Push is not working" in warning and "last synced at" in warning
    assert pane.call("gmail_status")["warnings"] == [warning]
    assert f"Watch of inbox {watched.inbox_id} failed" in caplog.text
    google.faults.clear()
    run_for(pane, HOUR, step=HOUR)
    assert watched.watching
    assert pane.call("show_inbox")["warnings"] == []


def test_stopping_a_watch_that_fails_ends_the_warning(google, pane, box):
    google.faults.fail("watch", 403, "forbidden", times=None)
    pane.restart(pubsub_topic=google.topic)
    pane.settle()
    assert pane.call("show_inbox")["warnings"]
    pane.call("gmail_watch_stop")
    assert pane.call("show_inbox")["warnings"] == []
