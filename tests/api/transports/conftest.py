import pytest
from fastapi.testclient import TestClient

from api.app import create_app
from index.state.api_keys import TEMPLATES
from tests.api.transports.toy import TOYS, Ledger
from tests.clock import SimulatedClock
from tests.pane import new_home
from workers.node import Node
from workers.options import NodeOptions


@pytest.fixture
def node(tmp_path, database_url):
    url = "https://mail.example.com"
    options = NodeOptions(new_home(tmp_path), "a secret for tests", url, database_url=database_url)
    node = Node(options, SimulatedClock())
    node.services.add(Ledger())
    yield node
    node.close()


@pytest.fixture
def ledger(node):
    return node.services[Ledger]


@pytest.fixture
def new_key(node):
    def create(template="standard", user="ada", expires_at=None):
        keys = node.stores.api_keys
        return keys.create(
            node.stores.users.ensure(user), "laptop", TEMPLATES[template], expires_at, by_owner=True
        )[0]

    return create


@pytest.fixture
def app(node):
    return create_app(node, owner_token="the-owner-token", tools=TOYS)


@pytest.fixture
def http(app, new_key):
    with TestClient(app, headers={"Authorization": f"Bearer {new_key()}"}) as client:
        yield client
