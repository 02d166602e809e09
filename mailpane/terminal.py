"""Printing. Mail is written by strangers, so none of it may steer the terminal."""

import json
import re
import sys
from collections.abc import Mapping
from datetime import datetime, tzinfo
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

# C1 controls, line and paragraph separators, and the marks that reverse text.
_STEERING = r"\x7f-\x9f\u2028-\u202e\u2066-\u2069"
_IN_TEXT = re.compile(rf"[\x00-\x1f{_STEERING}\ud800-\udfff]+")
_IN_JSON = re.compile(f"[{_STEERING}]")
_PIPED_WIDTH = 130


def plain(text: str) -> str:
    return _IN_TEXT.sub(" ", text)


def say(*lines: str) -> None:
    """Print a result."""
    for line in lines:
        _write(plain(line) + "\n")


def note(line: str) -> None:
    """Print something that is not the result."""
    print(plain(line), file=sys.stderr, flush=True)


def print_json(value: Any) -> None:
    text = json.dumps(value, indent=2, ensure_ascii=False)
    escaped = _IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
    sys.stdout.buffer.write(escaped.encode() + b"\n")
    sys.stdout.flush()


def new_table(*headings: str) -> Table:
    return Table(*headings, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)


def cell(text: object, style: str = "") -> Text:
    return Text(plain(str(text)), style)


def print_table(table: Table) -> None:
    console = Console(width=None if sys.stdout.isatty() else _PIPED_WIDTH)
    with console.capture() as capture:
        console.print(table)
    _write("".join(line.rstrip() + "\n" for line in capture.get().splitlines()))


def print_page(page: Mapping[str, Any], zone: tzinfo | None = None, scores: bool = False) -> None:
    """A page of `show_inbox`. Times are in `zone`, or else local."""
    rows = page["rows"]
    if rows:
        print_table(_page_table(rows, zone, scores))
        more = "" if page["nextOffset"] is None else f" For more: --offset {page['nextOffset']}"
        say(
            "", f"{len(rows)} of {page['total']:,}. * unread, s starred, v VIP, @ attachment.{more}"
        )
    else:
        say("No mail here.")
    say(", ".join(f"{name} {count:,}" for name, count in page["counts"].items()))
    for warning in page["warnings"]:
        note(warning)


def _page_table(rows: list[dict[str, Any]], zone: tzinfo | None, scores: bool) -> Table:
    table = new_table()
    table.expand = True
    table.add_column("", no_wrap=True)
    table.add_column("Date", no_wrap=True)
    table.add_column("From", no_wrap=True, ratio=2)
    table.add_column("Subject", no_wrap=True, ratio=5)
    if scores:
        table.add_column("Score", justify="right", no_wrap=True)
        table.add_column("Why", ratio=4)
    marks = {"unread": "*", "starred": "s", "vip": "v", "hasAttachments": "@"}
    for row in rows:
        cells = [
            "".join(mark for field, mark in marks.items() if row[field]),
            local_time(row["date"], zone),
            who(row),
            row["subject"] or "(no subject)",
        ]
        if scores:
            cells += [f"{row['score']:.2f}", "; ".join(row["reasons"])]
        table.add_row(*(cell(text, "bold" if row["unread"] else "") for text in cells))
    return table


def who(row: Mapping[str, Any]) -> str:
    """A row of the user's own names those whom it went to."""
    if row["fromMe"] and row["to"]:
        return "To " + ", ".join(one["name"] or one["address"] for one in row["to"])
    return str(row["from"]["name"] or row["from"]["address"])


def local_time(iso: str | None, zone: tzinfo | None = None) -> str:
    if iso is None:
        return ""
    try:
        return f"{datetime.fromisoformat(iso).astimezone(zone):%Y-%m-%d %H:%M}"
    except (OverflowError, ValueError):
        return iso[:10]


def _write(text: str) -> None:
    sys.stdout.buffer.write(text.encode(sys.stdout.encoding, errors="replace"))
    sys.stdout.flush()
