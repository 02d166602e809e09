"""Strips quotes from HTML: lays it out as lines, applies the text rules, and cuts the tree."""

from dataclasses import dataclass

from selectolax.lexbor import LexborNode

from ingest.mime import markers
from ingest.mime.markup import parse_whole
from ingest.quotes.history import history_lines

_BLOCKS = frozenset(
    "address article blockquote center dd div dl dt footer h1 h2 h3 h4 h5 h6 header hr li ol p "
    "pre section table tr ul".split()
)
_UNSEEN = frozenset({"style", "script", "title", "-comment"})
_CITED = 'blockquote[type="cite" i], blockquote.gmail_quote, blockquote.protonmail_quote'


@dataclass(slots=True)
class _Span:
    """The lines that a node covers."""

    node: LexborNode
    first: int
    last: int
    after: int = 0
    """The position of the first span that is not inside this one."""


class _Layout:
    def __init__(self, body: LexborNode) -> None:
        self.lines: list[list[str]] = [[]]
        self.spans: list[_Span] = []
        self._quotes = 0
        self._preformatted = 0
        self._filled = False
        open_spans: list[_Span] = []
        node = body.first_child
        while node is not None or open_spans:
            if node is None:
                span = open_spans.pop()
                self._leave(span)
                node = span.node.next
            else:
                open_spans.append(self._enter(node))
                node = None if node.tag in _UNSEEN else node.first_child

    def _enter(self, node: LexborNode) -> _Span:
        tag = node.tag
        if tag in _BLOCKS and self._filled:
            self._break()
        span = _Span(node, len(self.lines) - 1, 0)
        self.spans.append(span)
        self._quotes += _is_quote(node)
        self._preformatted += tag == "pre"
        if tag == "-text":
            text = node.text_content or ""
            for number, piece in enumerate(text.split("\n") if self._preformatted else [text]):
                if number:
                    self._break()
                self._write(piece)
        elif tag in _STAND_INS:
            self._write(_STAND_INS[tag])
        return span

    def _leave(self, span: _Span) -> None:
        tag = span.node.tag
        current = len(self.lines) - 1
        span.last = current if self._filled else max(span.first, current - 1)
        span.after = len(self.spans)
        if tag == "br" or (tag in _BLOCKS and self._filled):
            self._break()
        self._quotes -= _is_quote(span.node)
        self._preformatted -= tag == "pre"

    def _write(self, text: str) -> None:
        if not self._filled and text.strip():
            self._filled = True
            self.lines[-1].append(">" * min(self._quotes, 3))
            text = text.lstrip()
        if self._filled:
            self.lines[-1].append(text)

    def _break(self) -> None:
        self.lines.append([])
        self._filled = False


_STAND_INS = {"hr": "---", "img": "[image]", "td": " "}


def _is_quote(node: LexborNode) -> bool:
    if node.tag != "blockquote":
        return False
    # Gmail's indent button makes a blockquote with no border.
    style = (node.attributes.get("style") or "").replace(" ", "").lower()
    return "border:none" not in style or "border-left:" in style


def strip_html_quotes(html: str, subject: str = "") -> str:
    """As `strip_quotes`, for HTML. The result is not cleaned; with no quote it is the input."""
    if markers.is_forward_subject(subject):
        return html
    document = parse_whole(html)
    if document is None or document.body is None:
        return html
    layout = _Layout(document.body)
    dropped = history_lines(
        ["".join(line) for line in layout.lines],
        marked_as_quote=document.css_first(_CITED) is not None,
    )
    if not dropped:
        return html
    at = 0
    while at < len(layout.spans):
        span = layout.spans[at]
        at += 1
        if span.first in dropped and span.last in dropped and span.node.tag != "style":
            at = span.after
            span.node.decompose(recursive=False)
        elif span.node.tag == "-text" and span.first < dropped.stop and span.last >= dropped.start:
            pieces = enumerate((span.node.text_content or "").split("\n"), span.first)
            span.node.replace_with("\n".join(text for line, text in pieces if line not in dropped))
    return document.html or html
