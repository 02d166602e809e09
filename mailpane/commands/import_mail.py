import json
from http.client import HTTPResponse
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import Progress

from index.errors import Refusal
from mailpane.client import Client, Interrupted, read_json
from mailpane.terminal import print_json, say


def run(
    user: str,
    paths: list[Path],
    name: str | None,
    addresses: list[str],
    labels: list[str],
    as_json: bool,
) -> None:
    full_paths = [str(path.expanduser().absolute()) for path in paths]
    body = json.dumps(
        {"paths": full_paths, "name": name, "addresses": addresses, "labels": labels}
    ).encode()
    with Client(user) as client:
        report = client.exchange("POST", "/api/v1/owner/import", body, _follow)
    if as_json:
        print_json(report)
        return
    added = "1 message" if report["added"] == 1 else f"{report['added']:,} messages"
    say(
        f"{report['name']} <{report['address']}>: {added} added, "
        f"{report['already_there']:,} already there.",
        *report["notes"],
    )


def _follow(response: HTTPResponse) -> Any:
    if response.status != 200:
        return read_json(response)
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Starting", total=None)
        stage = ""
        for line in response:
            if not line.endswith(b"\n"):
                break
            match json.loads(line):
                case {"report": report}:
                    return report
                case {"error": error}:
                    raise Refusal(error["message"])
                case {"progress": [now, done, total]}:
                    if now != stage:
                        stage = now
                        bar.reset(task, description=stage.capitalize())
                    bar.update(task, completed=done, total=total)
    raise Interrupted
