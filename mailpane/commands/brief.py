import json
from datetime import datetime
from typing import Any

from mailpane.client import Client
from mailpane.terminal import note, plain, print_json, say, who

_HEADINGS = {
    "owed": "You owe",
    "waiting": "You are waiting for",
    "promised": "You promised",
    "due": "Due",
    "notices": "Notices",
}


def run(user: str, arguments: dict[str, Any], as_json: bool) -> None:
    with Client(user) as client:
        brief = client.call("get_brief", json.dumps(arguments).encode())
    if as_json:
        print_json(brief)
        return
    for name, heading in _HEADINGS.items():
        total, rows = brief[name]["total"], brief[name]["items"]
        if total:
            say(f"{heading} ({total:,})", *(line for row in rows for line in _lines(row)))
            say(*[f"  and {total - len(rows):,} more"] * (total > len(rows)), "")
    if not any(brief[name]["total"] for name in _HEADINGS):
        say("Nothing is owed, awaited or due.")
    say(", ".join(f"{name} {count:,}" for name, count in brief["counts"].items()))
    for warning in brief["warnings"]:
        note(warning)


def _lines(row: dict[str, Any]) -> list[str]:
    due = f" (due {datetime.fromisoformat(row['dueAt']):%a %d %b})" if row["dueAt"] else ""
    title = f"{who(row)}: {row['subject'] or '(no subject)'}{due}"
    return [f"  {plain(title)}", f"    {plain(row['note'] or row['ask'] or row['snippet'])}"]
