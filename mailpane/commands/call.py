import json
import os
import sys

from mailpane.client import Client
from mailpane.terminal import note, print_json


def run(user: str, tool: str, arguments: str, idempotency_key: str | None) -> None:
    body = sys.stdin.buffer.read() if arguments == "-" else os.fsencode(arguments)
    with Client(user) as client:
        if tool.strip() == "gmail_connect":
            client.request("POST", "owner/new-user")
        result = client.call(tool.strip(), body, idempotency_key)
        owner = client.owner()
        print_json(result)
    if owner.role == "command" and _links_to(owner.url, json.dumps(result)):
        note("The link in this result needs a server. Start `mailpane serve`, and call again.")


def _links_to(url: str, text: str) -> bool:
    return url in text or url.replace(":", "%3A").replace("/", "%2F") in text
