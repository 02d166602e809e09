import pytest

pytest.register_assert_rewrite("tests.api.access.people", "tests.api.access.belongings")

from tests.api.access.people import Browser  # noqa: E402
from tests.pane import Pane  # noqa: E402


@pytest.fixture
def pane(google, tmp_path, database_url):
    allowed = ("@example.com", "guest@example.org", "partner.example")
    options = {"allowed_users": allowed, "admins": ("boss@example.net",)}
    pane = Pane(google, tmp_path / "home", database_url=database_url, **options)
    yield pane
    google.faults.clear()
    pane.close()


@pytest.fixture
def me(pane):
    return Browser(pane).as_user("me")
