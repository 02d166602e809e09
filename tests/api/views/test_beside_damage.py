import pytest

from tests.api.tools.read.test_unreadable import obstruct
from tests.pane import mail


@pytest.fixture
def work(pane, google, box):
    """A second inbox, with a message and a newsletter. The files of `box` do not open."""
    work = google.add_mailbox("me@work.example")
    pane.link(work)
    work.deliver(mail("Work plans", to=work.address))
    work.deliver(
        mail("Issue", sender="news@example.net", list_unsubscribe="<mailto:x@example.net>")
    )
    pane.settle()
    pane.close()
    obstruct(pane.home / "inboxes" / box.inbox_id)
    pane._open()
    return work


def test_the_view_goes_on_beside_an_inbox_that_does_not_open(pane, box, work):
    for asked in ({}, {"of": "ranking"}, {"of": "search", "query": "plans"}):
        listed = pane.call("inbox_view_threads", **asked)
        assert [row["subject"] for row in listed["rows"]] == ["Work plans"]
        [notice] = listed["notices"]
        assert box.address in notice["text"]
        pane.refusal(503, "inbox_view_threads", inbox=box.address, **asked)
    assert pane.call("inbox_view_archive_sender", address="news@example.net")["changed"] == 1
