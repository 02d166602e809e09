import pytest

from tests.ingest.gmail.scripted import Scripted


@pytest.fixture
def server():
    scripted = Scripted()
    yield scripted
    scripted.close()
