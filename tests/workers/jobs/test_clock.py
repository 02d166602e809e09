"""The clock jumps: it is set back, or the machine sleeps."""

import pytest

from index.clock import DAY, HOUR
from tests.pane import mail


@pytest.mark.parametrize("jump", [-HOUR, -30 * DAY, 8 * DAY])
def test_after_a_jump_lists_admit_that_they_are_stale_and_sync_goes_on(pane, box, jump):
    pane.clock.advance(jump)
    box.deliver(mail("Meanwhile"))
    page = pane.call("show_inbox")
    assert not page["complete"] and "catching up" in page["warnings"][0]
    pane.node.scheduler.catch_up("me", 60)  # With no push to wake it.
    page = pane.call("show_inbox")
    assert page["complete"] and [row["subject"] for row in page["rows"]] == ["Meanwhile"]


def test_a_change_that_was_backing_off_does_not_wait_for_the_hour_again(google, pane, box):
    id = box.deliver(mail())
    pane.settle()
    google.faults.fail("messages.modify", 503, times=None)
    pane.call("gmail_archive_thread", thread_id=id)
    pane.settle()
    google.faults.clear()
    pane.settle(-HOUR)
    pane.settle(20)
    assert "INBOX" not in box.labels(id)
