"""Where the data folder is. A command that works through a server needs no other setting."""

import os
from pathlib import Path

from mailpane.environment import ENV_FILE, PREFIX, default_home


def find_home() -> Path:
    """Found without config.toml, so that a wrong value there can be put right."""
    named = {name.upper(): value for name, value in os.environ.items()}.get(f"{PREFIX}HOME", "")
    if not named.strip() and Path(ENV_FILE).exists():
        from mailpane.settings import given_outside  # It is slow to import.

        named = given_outside().get("home", "")
    return Path(named.strip() or default_home()).expanduser().absolute()
