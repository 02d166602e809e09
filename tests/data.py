"""Public mail kept outside the project. Tests that need it skip when it is absent."""

import os
from pathlib import Path

import pytest

ROOT = Path(os.environ.get("MAILPANE_TEST_DATA") or Path(__file__).parents[2] / "shared" / "data")


def public_data(name):
    path = ROOT / name
    if not path.exists():
        pytest.skip(
            f"the public test data ({name}) is absent; set MAILPANE_TEST_DATA to its folder"
        )
    return path
