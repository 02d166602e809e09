import pytest

from mailpane.simulator import Simulator
from tests.clock import SimulatedClock
from tests.programs import PostgresServer

pytest.register_assert_rewrite("tests.pane")

from tests.pane import ME, Pane  # noqa: E402


@pytest.fixture
def google():
    with Simulator(SimulatedClock()) as simulator:
        yield simulator


@pytest.fixture
def pane(google, tmp_path):
    pane = Pane(google, tmp_path / "home")
    yield pane
    google.faults.clear()
    pane.close()


@pytest.fixture
def box(google, pane):
    """An empty Gmail account of the user `me`, linked and synced."""
    box = google.add_mailbox(ME, "Me", aliases=["sales@example.com"])
    box.inbox_id = pane.link(box)
    return box


@pytest.fixture(scope="session")
def postgres():
    with PostgresServer() as server:
        yield server
