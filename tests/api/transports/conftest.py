import threading
from types import SimpleNamespace

import pytest
from fastapi.testclient import TestClient

from api.app import create_app
from index.state.api_keys import TEMPLATES, ApiKeys
from index.state.database import open_database, sqlite_url
from index.state.stores import Stores
from index.state.users import Users
from tests.api.transports.toy import TOYS
from tests.clock import SimulatedClock
from workers.accounts.membership import Membership
from workers.ops.counters import Counters
from workers.options import NodeOptions


@pytest.fixture
def node(tmp_path, database_url):
    """All of a node that the transports use."""
    engine = open_database(database_url or sqlite_url(tmp_path / "state.db"))
    clock = SimulatedClock()
    node = SimpleNamespace(
        engine=engine,
        clock=clock,
        users=Users(engine, clock),
        options=NodeOptions(tmp_path, "a secret for tests", "https://mail.example.com"),
        counters=Counters(clock()),
        changes=[],
        go_on=threading.Event(),
    )
    no_mailboxes = SimpleNamespace(changing=threading.RLock())
    node.membership = Membership(Stores(engine, clock, "key"), no_mailboxes, node.options, clock)
    yield node
    engine.dispose()


@pytest.fixture
def new_key(node):
    def create(template="standard", user="ada", expires_at=None):
        keys = ApiKeys(node.engine, node.clock)
        return keys.create(
            node.users.ensure(user), "laptop", TEMPLATES[template], expires_at, by_owner=True
        )[0]

    return create


@pytest.fixture
def app(node):
    return create_app(node, owner_token="the-owner-token", tools=TOYS)


@pytest.fixture
def http(app, new_key):
    with TestClient(app, headers={"Authorization": f"Bearer {new_key()}"}) as client:
        yield client
