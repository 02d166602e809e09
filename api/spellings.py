"""The names that a tool's arguments go by, and the names in a request that are none of them."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from functools import cache
from typing import Any, NamedTuple, get_args, get_origin

from pydantic import BaseModel
from pydantic.alias_generators import to_camel, to_snake

IGNORED = ("user_id", "userId")
"""The credentials say who is calling. Clients of the DaySurface API send this all the same."""

# Words that callers use for an argument, though they look nothing like its name.
_SYNONYMS = {
    "send_at": "schedule scheduled when time date datetime delay later at until",
    "until": "snooze wake when time date at",
    "dry_run": "preview simulate test check pretend",
    "limit": "max count size top",
    "offset": "page skip cursor",
    "query": "q search filter",
    "inbox": "account mailbox email",
    "to": "recipient recipients",
    "body": "text content message html",
    "subject": "title",
    "attachments": "file files",
    "items": "ids messages",
    "label_ids": "label labels",
    "expires_in_days": "expiry ttl lifetime",
}
_LEAST_LIKENESS = 0.6
_LONGEST_COMPARED = 64

Path = tuple[str | int, ...]


class Stray(NamedTuple):
    """An argument that would have no effect: it is unknown, or another spelling overrules it."""

    path: Path
    model: type[BaseModel]
    overruled_by: str | None = None

    @property
    def reason(self) -> str:
        if self.overruled_by:
            return f"It is another spelling of {self.overruled_by}, which has another value."
        known = [field.alias or name for name, field in self.model.model_fields.items()]
        if not known:
            return "There is no such argument. This takes none."
        meant = nearest(str(self.path[-1]), known)
        hint = f"Did you mean {meant}? " if meant else ""
        return f"There is no such argument. {hint}The arguments are {', '.join(known)}."


@cache
def spellings(model: type[BaseModel]) -> dict[str, str]:
    """Each accepted name, with the name that the schema gives it. The schema's own come first."""
    declared = {name: field.alias or name for name, field in model.model_fields.items()}
    others = {other: own for name, own in declared.items() for other in (name, to_camel(name))}
    if inbox := declared.get("inbox") or declared.get("inbox_id"):
        others = dict.fromkeys(("inbox", "inbox_id", "inboxId"), inbox) | others
    own_names = {own: own for own in declared.values()}
    return own_names | {other: own for other, own in others.items() if other not in own_names}


def chosen_spellings(model: type[BaseModel], given: dict[str, Any]) -> dict[str, str]:
    """For each argument that is given, the spelling that counts: the first that has a value."""
    chosen: dict[str, str] = {}
    for name, own in spellings(model).items():
        if name in given and (own not in chosen or is_blank(given[chosen[own]])):
            chosen[own] = name
    return chosen


def is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def strays(annotation: Any, given: Any, path: Path = ()) -> Iterator[Stray]:
    """Those of a request, at any depth. `annotation` is the type that `given` should have."""
    if get_origin(annotation) is list:
        for at, item in enumerate(given if isinstance(given, list) else ()):
            yield from strays(get_args(annotation)[0], item, (*path, at))
    elif get_origin(annotation) is not None:
        for inner in get_args(annotation) if get_origin(annotation) is not dict else ():
            yield from strays(inner, given, path)
    elif isinstance(given, dict) and hasattr(annotation, "model_fields"):
        yield from _strays_of_object(annotation, given, path)


def _strays_of_object(model: type[BaseModel], given: dict[str, Any], path: Path) -> Iterator[Stray]:
    types = {field.alias or name: field.annotation for name, field in model.model_fields.items()}
    chosen = chosen_spellings(model, given)
    for name, value in given.items():
        if (own := spellings(model).get(name)) is None:
            if name not in IGNORED and name not in getattr(model, "ignored", ()):
                yield Stray((*path, name), model)
        elif chosen[own] == name:
            if isinstance(value, dict | list):
                yield from strays(types[own], value, (*path, name))
        elif not is_blank(value) and value != given[chosen[own]]:
            yield Stray((*path, name), model, chosen[own])


def nearest(name: str, known: list[str]) -> str | None:
    """The known name that is most like this one in its letters, its words or its meaning."""
    words = _words(name[:_LONGEST_COMPARED])

    def likeness(candidate: str) -> float:
        own = _words(candidate)
        by_letters = SequenceMatcher(None, "".join(words), "".join(own)).ratio()
        synonyms = _SYNONYMS.get("_".join(own), "").split()
        related = set(words) & {*own, *synonyms} - {"id", "in"}
        # A related word is enough, but counts for less than a slip of one letter.
        return max(by_letters, _LEAST_LIKENESS + by_letters / 4 if related else 0)

    best = max(known, key=likeness)
    return best if likeness(best) >= _LEAST_LIKENESS else None


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", to_snake(name))
