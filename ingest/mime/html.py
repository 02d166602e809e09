"""HTML as text for a model: what a reader would see, with links, lists, tables and quotes."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial

from ingest.mime.invisible import without_invisible
from ingest.mime.limits import MAX_TEXT_CHARS
from ingest.mime.visibility import Attributes, Event, link_of, visible_events

# While text is gathered, these stand for "at least a new line", "at least an empty line" and a
# space that must survive.
_LINE, _PARAGRAPH, _SPACE = "\x01", "\x02", "\x03"
_GAP = " \n" + _LINE + _PARAGRAPH

_BREAKS = dict.fromkeys(
    "div tr li dt dd caption center section article header footer main nav aside address form"
    " fieldset figure figcaption details summary table".split(),
    _LINE,
) | dict.fromkeys("p h1 h2 h3 h4 h5 h6 hr dl pre blockquote".split(), _PARAGRAPH)
_MAX_NESTING = 8
_MAX_CELL_CHARS = 400

_PLAIN_SCRIPT = re.compile(r"st|nd|rd|th|er?|re|ème|[oa]|\W+|\[.*\]")
"""Endings of ordinals, signs such as ®, and bracketed notes read the same on the line."""
_GAPS = re.compile(f"[{_GAP}]{{2,}}|[{_LINE}{_PARAGRAPH}]")


def html_to_text(html: str) -> str:
    return _Writer().write(visible_events(html)).replace(_SPACE, " ")


@dataclass(slots=True)
class _Table:
    rows: list[list[tuple[int, int]]] = field(default_factory=list)
    """Where each cell's pieces start and end."""
    holds_table: bool = False


class _Writer:
    """Lays out what is visible of a page as lines of text."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._tables: list[_Table] = []
        self._lists: list[int | None] = []
        """The next number of each open list; None for bullets."""
        self._indents = 0
        self._indented = 0
        self._links = 0
        self._preformatted = 0
        self._marked: set[str] = set()

    def write(self, events: Iterable[Event]) -> str:
        pieces = self._pieces
        opened: list[tuple[Callable[[], None] | None, str]] = []
        for event in events:
            if isinstance(event, str):
                self._text(event)
            elif event:
                if gap := _BREAKS.get(event[0], ""):
                    pieces.append(gap)
                opened.append((self._open(*event), gap))
            else:
                close, gap = opened.pop()
                if close:
                    close()
                if gap:
                    pieces.append(gap)
        return _settle(pieces)

    def _text(self, text: str) -> None:
        if self._preformatted:
            self._pieces.append(text.replace(" ", _SPACE))
        elif words := " ".join(text.split()):
            before, after = " " * text[0].isspace(), " " * text[-1].isspace()
            self._pieces.append(before + words + after)
        elif text:
            self._pieces.append(" ")

    def _open(self, tag: str, attributes: Attributes) -> Callable[[], None] | None:
        """Start an element, and return what must be done at its end."""
        pieces = self._pieces
        start = len(pieces)
        match tag:
            case "br":
                pieces.append("\n")
            case "td" | "th" if self._tables and self._tables[-1].rows:
                return partial(self._close_cell, start)
            case "tr" if self._tables:
                self._tables[-1].rows.append([])
            case "table":
                if self._tables:
                    self._tables[-1].holds_table = True
                self._tables.append(_Table())
                return self._close_table
            case "x-a" if attributes.get("href") and self._links < _MAX_NESTING:
                self._links += 1
                return partial(self._close_link, start, link_of(attributes))
            case "img":
                # A picture's description matters where it is all that a link says.
                if self._links and (alt := (attributes.get("alt") or "").strip()):
                    self._text(f" {without_invisible(alt)} ")
            case "ul" | "ol":
                first = attributes.get("start") or ""
                number = int(first) if first.isdecimal() and len(first) < 10 else 1
                pieces.append(_LINE)
                self._lists.append(number if tag == "ol" else None)
                return self._close_list
            case "li" if len(self._lists) <= _MAX_NESTING and self._indents < 2 * _MAX_NESTING:
                self._indents += 1
                marker = "- "
                if self._lists and (count := self._lists[-1]) is not None:
                    marker, self._lists[-1] = f"{count}. ", count + 1
                return partial(self._close_indent, start, marker, _SPACE * len(marker))
            case "blockquote" if self._indents < 2 * _MAX_NESTING:
                self._indents += 1
                return partial(self._close_indent, start, ">" + _SPACE, ">" + _SPACE)
            case "del" | "x-s" | "x-strike" if "del" not in self._marked:
                return self._mark("del", start, _struck)
            case "sup" | "sub" if tag not in self._marked:
                return self._mark(tag, start, partial(_script, "^" if tag == "sup" else "_"))
            case "pre":
                self._preformatted += 1
                return self._close_pre
        return None

    def _mark(self, tag: str, start: int, marked: Callable[[str], str]) -> Callable[[], None]:
        """Without a mark, struck-out text reads as current, and $19⁹⁹ as $1999."""

        def close() -> None:
            self._marked.remove(tag)
            # Tables remember where their cells are, so the number of pieces must not change.
            inside, count = "".join(self._pieces[start:]), len(self._pieces) - start
            if words := inside.strip(_GAP):
                before, _, after = inside.partition(words)
                self._pieces[start:] = [before + marked(words) + after] + [""] * (count - 1)

        self._marked.add(tag)
        return close

    def _close_pre(self) -> None:
        self._preformatted -= 1

    def _close_list(self) -> None:
        self._lists.pop()
        self._pieces.append(_LINE)

    def _close_indent(self, start: int, first: str, rest: str) -> None:
        self._indents -= 1
        if self._indented > 2 * MAX_TEXT_CHARS:
            return  # Each level copies all that is inside it, so indenting stops here.
        text = _settle(self._pieces[start:])
        self._indented += len(text)
        marked = first + text.replace("\n", "\n" + rest) if text else ""
        self._pieces[start:] = [marked.replace(_SPACE + "\n", "\n")]

    def _close_link(self, start: int, url: str | None) -> None:
        self._links -= 1
        if url is None:
            return
        inside = "".join(self._pieces[start:])
        label = inside.strip(_GAP)
        if label and _bare(label) != _bare(url):
            after = inside[len(inside.rstrip(_GAP)) :]
            self._pieces[start:] = [f"{inside.rstrip(_GAP)} ({url}){after}"]

    def _close_cell(self, start: int) -> None:
        self._pieces.append(_LINE)
        self._tables[-1].rows[-1].append((start, len(self._pieces)))

    def _close_table(self) -> None:
        """Rows of short cells become `a | b`. Any other cell is layout, and stays a block."""
        table, pieces = self._tables.pop(), self._pieces
        if table.holds_table:
            return
        grid = []
        for row in table.rows:
            cells = [_settle(pieces[start:end]) for start, end in row] if len(row) > 1 else []
            if sum(map(bool, cells)) > 1 and max(map(len, cells)) <= _MAX_CELL_CHARS:
                grid.append((row, cells))
        # An empty cell keeps its place, unless its whole column is a spacer.
        filled = {(len(cells), at) for _, cells in grid for at, cell in enumerate(cells) if cell}
        for row, cells in grid:
            line = " | ".join(cell for at, cell in enumerate(cells) if (len(cells), at) in filled)
            start, end = row[0][0], row[-1][1]
            pieces[start:end] = [line.replace("\n", " ")] + [""] * (end - start - 1)


def _struck(words: str) -> str:
    return f"[struck out: {words}]"


def _script(sign: str, words: str) -> str:
    if _PLAIN_SCRIPT.fullmatch(words):
        return words
    return f"{sign}{words}" if words.isalnum() else f"{sign}({words})"


def _bare(url: str) -> str:
    return re.sub(r"^(?:https?://|mailto:|tel:)", "", url.lower()).rstrip("/")


def _settle(pieces: list[str]) -> str:
    return _GAPS.sub(_gap, "".join(pieces).strip(_GAP))


def _gap(run: re.Match[str]) -> str:
    gap = run[0].replace(" ", "")
    if not gap:
        return " "
    # A <br> that ends a block adds nothing; one that starts a block is an empty line.
    empty_line = _PARAGRAPH in gap or "\n" in gap[1:]
    return "\n\n" if empty_line else "\n"
