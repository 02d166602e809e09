import pytest

from tests.index.search.shelf import open_shelf


@pytest.fixture
def shelf(tmp_path):
    with open_shelf(tmp_path) as shelf:
        yield shelf


@pytest.fixture(scope="module")
def shared_shelf(tmp_path_factory):
    with open_shelf(tmp_path_factory.mktemp("shelf")) as shelf:
        yield shelf
