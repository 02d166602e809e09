import gc
import inspect
import os

import pytest

from index.state.database import open_database
from mailpane.simulator import Simulator
from tests.clock import SimulatedClock
from tests.programs import PostgresServer

pytest.register_assert_rewrite("tests.pane")

from tests.pane import ME, Pane  # noqa: E402


def pytest_configure():
    # Tests start hundreds of processes, and each would compile the whole project again.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def pytest_collection_finish():
    # Collecting garbage would otherwise take a quarter of the time.
    gc.freeze()
    gc.set_threshold(100_000)


def pytest_generate_tests(metafunc):
    is_marked = metafunc.definition.get_closest_marker("both_databases")
    if is_marked and "database_url" in metafunc.fixturenames:
        reads_the_sqlite_file = "state.db" in inspect.getsource(metafunc.function)
        # Those through an MCP client are slow, and about the protocol.
        if not reads_the_sqlite_file and "mcp" not in metafunc.fixturenames:
            metafunc.parametrize("database_url", ["sqlite", "postgresql"], indirect=True)


@pytest.fixture
def database_url(request):
    """None is SQLite in the data folder."""
    if getattr(request, "param", "sqlite") == "sqlite":
        yield None
        return
    postgres = request.getfixturevalue("postgres")
    url = postgres.new_database(like=request.getfixturevalue("migrated_database"))
    yield url
    postgres.drop_database(url)


@pytest.fixture(scope="session")
def migrated_database(postgres):
    url = postgres.new_database()
    open_database(url).dispose()
    return url


@pytest.fixture
def google():
    with Simulator(SimulatedClock()) as simulator:
        yield simulator


@pytest.fixture
def pane(google, tmp_path, database_url):
    pane = Pane(google, tmp_path / "home", database_url=database_url)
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
