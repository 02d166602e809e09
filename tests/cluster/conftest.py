import pytest

from tests.cluster.fleet import Fleet
from tests.pane import mail


@pytest.fixture
def fleet(tmp_path, postgres):
    with Fleet(tmp_path, postgres.new_database()) as fleet:
        yield fleet


@pytest.fixture
def account(fleet):
    """Links a Gmail account with a few messages, and waits until it is synced."""

    def link(server, user, count=3):
        box = fleet.gmail.add_mailbox(f"{user}@example.com")
        box.ids = [box.deliver(mail(f"{user} {n}", to=box.address)) for n in range(count)]
        fleet.link(server, user, box)
        box.inbox_id = fleet.ready(server, user)[-1]["inboxId"]
        box.item = lambda n: [{"inboxId": box.inbox_id, "messageId": box.ids[n]}]
        return box

    return link
