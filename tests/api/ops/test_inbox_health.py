"""Settings, /ops, /metrics and list_inboxes give one verdict on an inbox."""

import pytest

from index.clock import HOUR
from tests.api.access.people import Browser, text_of
from tests.api.ops.test_monitoring import get, scrape
from tests.pane import ME, mail
from workers.ops.doctor import Doctor


def nothing(google, ids):
    pass


def history_fails(google, ids):
    google.faults.fail("history.list", 503, times=None)


def four_cannot_be_fetched(google, ids):
    for id in ids[:4]:
        google.faults.fail("messages.get", 400, times=None, message_id=id)


def listing_fails(google, ids):
    google.faults.fail("messages.list", 503, times=None)


def revoked(google, ids):
    google.revoke(ME)


@pytest.mark.parametrize(
    ("fault", "health", "badge"),
    [
        (nothing, "ready", "Connected"),
        (history_fails, "failing", "Sync failing"),
        (four_cannot_be_fetched, "failing", "Sync failing"),
        (listing_fails, "failing", "Sync failing"),
        (revoked, "needs_reconnect", "Needs reconnecting"),
    ],
)
def test_every_surface_gives_the_same_health_and_cause(pane, google, fault, health, badge):
    box = google.add_mailbox(ME)
    ids = [box.deliver(mail()) for _ in range(6)]
    pane.link(box, settle=False)
    fault(google, ids)
    for _ in range(4):
        pane.settle(2 * HOUR)

    [inbox] = pane.call("list_inboxes")["inboxes"]
    assert (inbox["health"], inbox["problem"] is None) == (health, health == "ready")
    assert scrape(pane)["mailpane_inboxes", "local", health] == 1
    for page in (text_of(Browser(pane).as_user("me").get("/settings")), get(pane, "/ops")):
        assert badge in page and (inbox["problem"] or "") in page

    finding = pane.service(Doctor).check("sync")
    assert (finding.status == "warn") == (health == "failing")

    google.faults.clear()
    pane.settle(48 * HOUR)
    after = pane.call("list_inboxes")["inboxes"][0]["health"]
    assert after == ("needs_reconnect" if fault is revoked else "ready")
