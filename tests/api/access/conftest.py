import pytest

pytest.register_assert_rewrite("tests.api.access.people", "tests.api.access.belongings")

from tests.api.access.people import Browser  # noqa: E402
from tests.pane import Pane  # noqa: E402


@pytest.fixture
def pane(google, tmp_path):
    allowed = ("@example.com", "guest@example.org", "partner.example")
    pane = Pane(google, tmp_path / "home", allowed_users=allowed, admins=("boss@example.net",))
    yield pane
    google.faults.clear()
    pane.close()


@pytest.fixture
def me(pane):
    return Browser(pane).as_user("me")
