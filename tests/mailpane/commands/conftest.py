import pytest

from tests.mailpane.commands.shell import Shell


@pytest.fixture
def shell(tmp_path):
    with Shell(tmp_path) as running:
        yield running
