"""A warning that goes with an answer. Code goes by its fields, and never by its words."""

from dataclasses import dataclass
from typing import Literal

Code = Literal[
    "no_inbox",
    "unreadable",
    "importing",
    "import_incomplete",
    "indexing",
    "files_not_held",
    "syncing",
    "not_held",
    "stale",
    "rate_limited",
    "reconnect",
    "push_failing",
    "changes_waiting",
    "changes_held",
    "action_trouble",
    "not_fetched",
    "not_searched",
    "unknown_label",
    "truncated",
]


@dataclass(frozen=True)
class Notice:
    """Pages show `text` and `link`. A result's `warnings` hold `str(notice)`, for a model."""

    code: Code
    text: str
    """What is wrong, for a person. It names no tool, argument or setting."""
    hint: str = ""
    """What a model can do about it. It spells out the link, if there is one."""
    link: str | None = None
    """The page of this server where a person puts it right."""
    action_id: str | None = None
    """The action that was not made, if a person may dismiss the notice."""

    def __str__(self) -> str:
        return f"{self.text} {self.hint}".rstrip()
