"""Lists as text, for clients that show no views. A stranger's words cannot leave their cell."""

import re
from collections.abc import Iterable, Sequence

from api.tools.common.rows import CamelCovered, Page, Paged, Row, SearchRow

_BREAKS = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")
_MARKUP = re.compile(r"[\\|`\[\]]|<(?![^\s<>@/]+@[^\s<>]+>)")
_CELL_CHARS = 250


def cell(value: object) -> str:
    text = _BREAKS.sub(" ", str(value)).strip()
    text = text if len(text) <= _CELL_CHARS else text[: _CELL_CHARS - 1] + "…"
    return _MARKUP.sub(r"\\\g<0>", text)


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
    passage = row.passage if isinstance(row, SearchRow) else None
    if isinstance(row, SearchRow) and row.matched_in:
        marks[f"matched in {row.matched_in}"] = True
    return [
        row.inbox_id,
        row.message_id,
        row.thread_id,
        f"{row.date:%Y-%m-%d %H:%M}Z",
        f"{row.sender.name[:60]} <{row.sender.address}>" if row.sender.address else row.sender.name,
        row.subject,
        passage or row.snippet[:100],
        ", ".join(mark for mark, holds in marks.items() if holds),
        "; ".join(row.reasons),
    ]
