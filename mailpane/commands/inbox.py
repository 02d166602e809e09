import json
from contextlib import suppress
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from mailpane.client import Client
from mailpane.terminal import print_json, print_page


def run(user: str, arguments: dict[str, Any], as_json: bool) -> None:
    with Client(user) as client:
        page = client.call("show_inbox", json.dumps(arguments).encode())
    if as_json:
        print_json(page)
        return
    zone = None
    with suppress(KeyError, ValueError, ZoneInfoNotFoundError):
        zone = ZoneInfo(arguments["timeZone"])
    print_page(page, zone, scores=arguments.get("sort", "").strip().lower() == "score")
