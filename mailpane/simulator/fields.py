"""Partial responses: the `fields` parameter, as in `messages(id,payload/headers),nextPageToken`."""

import re
from typing import Any

from mailpane.simulator.errors import GmailError
from mailpane.simulator.wire import Json


def _paths(fields: str) -> list[list[str]]:
    paths: list[list[str]] = []
    prefixes: list[list[str]] = [[]]
    for token in re.findall(r"[()]|[^(),\s]+", fields):
        if token == "(" and paths:
            prefixes.append(paths.pop())
        elif token == ")" and len(prefixes) > 1:
            prefixes.pop()
        elif token in "()":
            raise GmailError(400, f"Invalid field selection {fields}", "invalidParameter")
        else:
            paths.append(prefixes[-1] + token.split("/"))
    return paths


def _keep(value: Any, paths: list[list[str]]) -> Any:
    if [] in paths or not isinstance(value, dict | list):
        return value
    if isinstance(value, list):
        return [_keep(item, paths) for item in value]
    below = {key: [path[1:] for path in paths if path[0] in (key, "*")] for key in value}
    return {key: _keep(value[key], rest) for key, rest in below.items() if rest}


def select(resource: Json, fields: str) -> Json:
    return dict(_keep(resource, _paths(fields))) if fields else resource
