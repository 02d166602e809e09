"""Where settings are looked for before the data folder is known."""

from pathlib import Path

from platformdirs import user_data_path

PREFIX = "MAILPANE_"
ENV_FILE = ".env"


def default_home() -> Path:
    return user_data_path("mailpane", appauthor=False)
