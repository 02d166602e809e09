from contextlib import ExitStack

import pytest
from sqlalchemy import text

from index.state.database import open_database
from tests.cluster.fleet import Fleet
from tests.pane import Pane, mail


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


@pytest.fixture
def url(postgres):
    return postgres.new_database()


@pytest.fixture
def node(google, tmp_path, url):
    """Adds a node in this process, which does nothing by itself."""
    with ExitStack() as cleanup:

        def add(name, takes_users=True, **options):
            settings = {"database_url": url, "node_id": name, "lease_seconds": 600, **options}
            pane = Pane(google, tmp_path / name, **settings)
            cleanup.callback(pane.close)
            pane.cluster = pane.node.cluster
            pane.cluster.lease.takes_users = takes_users
            return pane

        yield add


@pytest.fixture
def sql(url):
    engine = open_database(url)

    def run(query):
        with engine.begin() as connection:
            connection.execute(text(query))

    yield run
    engine.dispose()
