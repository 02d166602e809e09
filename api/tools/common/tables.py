"""Lists as text, for clients that show no views. A stranger's words cannot leave their cell."""

import re
from collections.abc import Iterable, Sequence

from api.tools.common.rows import CamelCovered, Page, Paged, Row, SearchRow

_BREAKS = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")
_MARKUP = re.compile(r"[\\|`\[\]]|<(?![^\s<>@/]+@[^\s<>]+>)")
_CELL_CHARS = 250


def cell(value: object, limit: int = _CELL_CHARS) -> str:
    return _MARKUP.sub(r"\\\g<0>", shortened(str(value), limit))


def shortened(text: str, limit: int) -> str:
    """On one line, and cut at a word."""
    text = _BREAKS.sub(" ", text).strip()
    if len(text) <= limit:
        return text
    space = text.rfind(" ", limit - 25, limit)
    return text[: space if space > 0 else limit - 1] + "…"


def who(row: Row) -> str:
    """A row of the user's own names those whom it went to."""
    people = row.to if row.from_me and row.to else [row.sender]
    named = (f"{one.name[:60]} <{one.address}>" if one.address else one.name for one in people)
    return ("To: " if people is row.to else "") + ", ".join(map(str.strip, named))


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [headings, ["---"] * len(headings), *([cell(value) for value in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def footer(page: Paged, shown: int) -> str:
    lines = [f"{shown} shown" + ("." if page.total is None else f" of {page.total:,}.")]
    if page.next_offset is not None:
        lines[0] += f" For more, call again with offset={page.next_offset}."
    if page.synced_at:
        lines[0] += f" Synced {page.synced_at:%Y-%m-%d %H:%M} UTC."
    return "\n".join([*lines, *closing_lines(page)])


def closing_lines(result: CamelCovered) -> list[str]:
    warnings = [f"Warning: {_BREAKS.sub(' ', one)}" for one in result.warnings]
    return warnings if result.complete else ["This list is incomplete.", *warnings]


def page_text(page: Page) -> str:
    rows = rows_table(page.rows) if page.rows else "No mail here."
    return f"{rows}\n\n{footer(page, len(page.rows))}"


def rows_table(rows: Sequence[Row]) -> str:
    headings = "inboxId messageId threadId date from subject snippet marks why".split()
    return table(headings, map(_cells, rows))


def _cells(row: Row) -> list[str]:
    marks = {
        "unread": row.unread,
        "starred": row.starred,
        "VIP": row.vip,
        row.kind: row.kind != "person",
        "attachment": row.has_attachments,
        "pending": row.pending,
    }
    if row.due_at:
        marks[f"due {row.due_at:%a %Y-%m-%d}"] = True
    if row.wakes_at:
        marks[f"comes back {row.wakes_at:%Y-%m-%d %H:%M}Z"] = True
    passage = row.passage if isinstance(row, SearchRow) else None
    if isinstance(row, SearchRow) and row.matched_in:
        marks[f"matched in {row.matched_in}"] = True
    return [
        row.inbox_id,
        row.message_id,
        row.thread_id,
        f"{row.date:%Y-%m-%d %H:%M}Z",
        who(row),
        row.subject,
        passage or (f"Asks: {row.ask}" if row.ask else shortened(row.snippet, 140)),
        ", ".join(mark for mark, holds in marks.items() if holds),
        "; ".join(row.reasons[:2]),
    ]
