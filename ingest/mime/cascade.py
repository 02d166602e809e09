"""Which of a page's style sheet rules reach which element."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from ingest.mime.markup import tamed
from ingest.mime.styles import COMMENT, UNKNOWN, Style, declarations, override

MAX_STEPS = 1_000_000
"""Elements looked at for one page's selectors: ten times what a large newsletter takes."""
_SEARCHED_PER_STEP = 20
"""Lexbor passes this many elements in the time that Python takes for one."""
_PANE_WIDTH = 800

_BRACE = re.compile(r"([^{}]*+)([{}]|\Z)")
_COMPOUND = re.compile(
    r"\s*+([>+~]?)\s*+([a-zA-Z][\w-]*+|\*|)"
    r"((?:[.#][\w-]++|\[[^\]]*+\]|:(?!has)[\w-]++(?:\([^\s()>~]*+\))?){0,20})"
)
_SELECTOR = re.compile(rf"(?:(?=.)(?>{_COMPOUND.pattern}))+", re.DOTALL)
_WIDTH = re.compile(
    r"\(\s*(min|max)-(?:device-)?width\s*:\s*(\d{1,6}(?:\.\d{1,6})?)(px|r?em|)\s*\)"
)

Elements = dict[int, LexborNode]
"""By `mem_id`."""


def sheet_styles(page: LexborHTMLParser, tag_count: int) -> dict[int, Style]:
    """What the sheets declare for each element, by `mem_id`."""
    matcher, matched = _Matcher(page, tag_count), []
    for sheet in page.tags("style"):
        for selectors, style in _rules(sheet.text(), sheet.attributes.get("media") or "all"):
            for selector in selectors.split(","):
                specificity, elements = matcher.match(selector.strip())
                matched.append((specificity, elements, style))
    if matcher.steps > MAX_STEPS and page.root:
        # A rule that was not reached may paint a background, so no colour is known to hide text.
        matched.append(((0, 0, 0), {page.root.mem_id: page.root}, {"background-image": UNKNOWN}))
    styles: dict[int, Style] = {}
    for _, elements, style in sorted(matched, key=lambda rule: rule[0]):
        for element in elements:
            override(styles.setdefault(element, {}), style)
    return styles


def media_applies(media: str) -> bool | None:
    """Whether a media query holds in a desktop's reading pane. None if it asks more than that."""

    def holds(query: str) -> bool | None:
        words = set(_WIDTH.sub(" ", query).split())
        if not words <= {"all", "screen", "print", "only", "and"}:
            return None
        bounds = (
            (side, float(number) * (16 if unit.endswith("em") else 1))
            for side, number, unit in _WIDTH.findall(query)
        )
        return "print" not in words and all(
            at <= _PANE_WIDTH if side == "min" else at >= _PANE_WIDTH for side, at in bounds
        )

    answers = set(map(holds, media.lower().split(",")))
    return True if True in answers else None if None in answers else False


def matchable(selectors: str) -> str:
    """The list without the selectors whose elements this module cannot find."""
    return ",".join(one for one in selectors.split(",") if _SELECTOR.fullmatch(one.strip()))


def _rules(css: str, media: str) -> Iterator[tuple[str, Style]]:
    """The rules that apply. Those under any condition but a width do not; the reader drops them."""
    blocks = [("", bool(media_applies(media)))]
    for text, brace in _BRACE.findall(COMMENT.sub("", css)):
        if brace == "{":
            prelude, applies = text.rpartition(";")[2].strip(), blocks[-1][1]
            if prelude.startswith("@"):
                applies &= prelude.lower().startswith("@media") and bool(media_applies(prelude[6:]))
            elif blocks[-1][0][:1] not in ("", "@"):
                applies = False  # A rule nested in another.
            blocks.append((prelude, applies))
        elif len(blocks) > 1:
            selectors, applies = blocks.pop()
            if applies and not selectors.startswith("@") and (style := declarations(text)):
                yield selectors, style


class _Matcher:
    """Finds a selector's elements in time that grows with the page, however deep it is.

    Lexbor matches each compound, such as `p.note`. It is not given the combinators between them,
    over which it backtracks.
    """

    def __init__(self, page: LexborHTMLParser, tag_count: int) -> None:
        self.steps = 0
        self._page = page
        self._tag_count = tag_count
        self._found: dict[str, Elements] = {}

    def match(self, selector: str) -> tuple[tuple[int, int, int], Elements]:
        """Its specificity and its elements. One that cannot be read matches nothing."""
        elements: Elements = {}
        at = ids = classes = tags = 0
        while at < len(selector) and (elements or not at):
            compound = _COMPOUND.match(selector, at)
            if not compound or not (compound[2] or compound[3]) or self.steps > MAX_STEPS:
                return (0, 0, 0), {}
            combinator, tag, rest = compound.groups()
            found = self._find(tag.lower(), rest)
            elements = self._related(found, combinator, elements) if at else found
            ids, tags = ids + rest.count("#"), tags + (tag not in ("", "*"))
            classes, at = classes + sum(map(rest.count, ".[:")), compound.end()
            self.steps += 1 + len(found)
        return (ids, classes, tags), elements

    def _find(self, tag: str, rest: str) -> Elements:
        if tag + rest not in self._found:
            # To place an element among its siblings, Lexbor counts them all.
            counts = rest.count(":nth") + rest.count("-of-type")
            self.steps += (
                self._tag_count * (1 + counts * self._tag_count // 20) // _SEARCHED_PER_STEP
            )
            renamed = tamed(f"<{tag}>")[1:-1] if tag else ""
            selector = (f":is({tag},{renamed})" if renamed != tag else tag) + rest
            try:
                nodes = (
                    self._page.css(selector.replace(":link", "[href]"))
                    if self.steps <= MAX_STEPS
                    else []
                )
            except SelectolaxError:
                nodes = []
            self._found[tag + rest] = {node.mem_id: node for node in nodes}
        return self._found[tag + rest]

    def _related(self, candidates: Elements, combinator: str, to: Elements) -> Elements:
        """The candidates that have one of `to` as their ancestor, parent or earlier sibling."""
        is_sideways, is_direct = combinator in ("+", "~"), combinator in (">", "+")
        leads_there = dict.fromkeys(to, True)
        related = {}
        for key, candidate in candidates.items():
            passed, node = [], _before(candidate) if is_sideways else candidate.parent
            while node is not None and node.mem_id not in leads_there and not is_direct:
                passed.append(node.mem_id)
                node = _before(node) if is_sideways else node.parent
            is_related = node is not None and leads_there.get(node.mem_id, False)
            leads_there |= dict.fromkeys(passed, is_related)
            self.steps += len(passed)
            if is_related:
                related[key] = candidate
        return related


def _before(element: LexborNode) -> LexborNode | None:
    node = element.prev
    while node is not None and not node.is_element_node:
        node = node.prev
    return node
