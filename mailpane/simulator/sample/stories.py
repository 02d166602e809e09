"""The scripts that sample threads follow, read from the TOML files beside this one."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any, Literal

from msgspec import Struct, convert


class Turn(Struct, frozen=True, array_like=True):
    speaker: str
    """"me" is the owner; "a" and "b" are the others."""
    text: str
    extra: Literal["", "pdf", "csv", "png", "invite", "away", "bounce"] = ""
    filename: str = ""


class Story(Struct, frozen=True, forbid_unknown_fields=True):
    """`{slots}` in the subject and the turns are filled once for each thread."""

    subject: str
    turns: tuple[Turn, ...]
    form: Literal["letter", "list", "newsletter", "notice"] = "letter"
    circle: str = "colleague"
    """Whom "a" and "b" are drawn from, unless there is a `sender`."""
    sender: tuple[str, str] | None = None
    list_id: str = ""
    labels: tuple[str, ...] = ()
    whole: bool = False
    """Never stops before its last turn."""


def read_toml(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath(name).read_text(encoding="utf-8"))


@cache
def stories() -> tuple[Story, ...]:
    told = read_toml("conversations.toml")["story"] + read_toml("mailings.toml")["story"]
    return convert(told, tuple[Story, ...])
