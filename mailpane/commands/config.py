"""These work on the file itself, so that they still do when a wrong setting stops all else."""

import json
import sys
from typing import Any

from index.errors import Invalid
from mailpane.config import SECRETS, ConfigFile
from mailpane.folder import Folder
from mailpane.home import find_home
from mailpane.terminal import print_json, say


def show(as_json: bool) -> None:
    values = _file().show()
    if as_json:
        print_json({"config": values})
    else:
        say(*(f"{name} = {_text(value)}" for name, value in values.items()))


def get(key: str, as_json: bool) -> None:
    key, value = _file().get(key)
    if as_json:
        print_json({"key": key, "value": value})
    else:
        say(_text(value))


def change(key: str, value: str, as_json: bool) -> None:
    if value == "-" and not (value := sys.stdin.read().strip()):
        raise Invalid("Nothing came on stdin, so nothing was changed.")
    key, saved, needs_restart, effect = _file().set(key, value)
    if as_json:
        print_json(
            {"key": key, "coerced_value": saved, "needs_restart": needs_restart, "note": effect}
        )
    else:
        say(f"{key} = {'(not shown)' if key in SECRETS else _text(saved)}", effect)


def _file() -> ConfigFile:
    return ConfigFile(Folder(find_home()).home, trusted=True)


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
