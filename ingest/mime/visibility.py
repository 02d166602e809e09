"""The part of an HTML page that a reader sees."""

import re
from collections.abc import Iterator
from functools import lru_cache
from html import escape

from selectolax.lexbor import LexborHTMLParser, LexborNode

from ingest.mime.cascade import sheet_styles
from ingest.mime.invisible import without_invisible
from ingest.mime.markup import tamed
from ingest.mime.styles import (
    UNKNOWN,
    Appearance,
    Style,
    appearance_of,
    declarations,
    is_readable,
    override,
)

MAX_LINK_CHARS = 2_000

_UNSEEN = frozenset(
    """head title style script noscript template iframe object svg x-select noembed noframes
    datalist xml""".split()
)
_PAGE = ("x-html", "x-body")
_TAKE_BACKGROUNDS = frozenset("x-body table thead tbody tfoot tr td th marquee".split())
_HAVE_OWN_COLOURS = ("mark", "button", "textarea")
_STYLING = frozenset("style hidden bgcolor background color text size href".split())
_BARE_HEX = re.compile(r"[0-9a-f]{6}")
_LINK = re.compile(r"(?:https?://|mailto:|tel:)\S", re.IGNORECASE)
_LONGEST_CACHED = 1000

_KEPT_TAGS = frozenset(
    """a b blockquote br caption code dd del div dl dt em h1 h2 h3 h4 h5 h6 hr i img ins li ol p pre
    s strike strong sub sup table tbody td tfoot th thead tr u ul""".split()
)
_BLOCKS = frozenset(
    """address article aside center details fieldset figcaption figure footer form header main nav
    section summary""".split()
)
_EMPTY_TAGS = ("br", "hr", "img")

Attributes = dict[str, str | None]
Event = str | tuple[str, Attributes] | None
"""Text, the start of an element, or (None) its end."""


def visible_events(html: str) -> Iterator[Event]:
    """One pass over the page, without recursion. Tags are named as `tamed` leaves them."""
    # The empty comments show which formatting elements were closed where their sender meant.
    source = tamed(html).replace("</x-", "<!></x-")
    page = LexborHTMLParser(source)
    sheet = sheet_styles(page, source.count("<"))
    above: list[tuple[LexborNode, Appearance, int]] = []
    appearance, node = Appearance(), page.root
    while node is not None or above:
        if node is None:
            parent, appearance, opened = above.pop()
            yield from (None,) * opened
            node = parent.next
            continue
        tag = node.tag or "-"
        if tag == "-text":
            text = node.text_content or ""
            if text.isspace() or is_readable(appearance):
                yield without_invisible(text)
            elif appearance.font_size:
                yield " "  # Unreadable text still takes up room between its neighbours.
        elif tag[0] != "-" and tag not in _UNSEEN:
            attributes = node.attributes
            own = _appearance(
                node, tag, attributes, sheet.get(node.mem_id) if sheet else None, appearance
            )
            if own and (tag != "img" or (own.is_visible and not _is_speck(attributes))):
                yield tag, attributes
                above.append((node, appearance, 2 if own.style_tag else 1))
                if own.style_tag:
                    yield own.style_tag, {}
                    own = own._replace(style_tag="")
                appearance, node = own, node.child
                continue
        node = node.next


def visible_html(html: str) -> str:
    """The page's visible text and structure. Of its attributes, links and `cid:` pictures stay."""
    pieces: list[str] = []
    opened: list[tuple[str, int]] = []
    last_content = -1
    for event in visible_events(html):
        if isinstance(event, str):
            last_content = len(pieces) if event.strip() else last_content
            pieces.append(escape(event, quote=False))
        elif event:
            tag = "div" if event[0] in _BLOCKS else event[0].removeprefix("x-")
            opened.append((tag, len(pieces)))
            if tag in _KEPT_TAGS:
                pieces.append(f"<{tag}{_kept_attributes(tag, event[1])}>")
        else:
            tag, start = opened.pop()
            if tag == "a" and last_content < start:
                pieces[start] = "<a>"
            if tag in _KEPT_TAGS and tag not in _EMPTY_TAGS:
                pieces.append(f"</{tag}>")
    return "".join(pieces).strip()


def visible_text(html: str) -> str:
    """Its visible text run together, with no layout: for comparing, and not for reading."""
    return "".join(event for event in visible_events(html) if isinstance(event, str))


def hides_text(html: str) -> bool:
    page = LexborHTMLParser(tamed(html))
    page.strip_tags(["style", "title", "script", "xml"])
    written = without_invisible(page.body.text()) if page.body else ""
    return sum(map(str.isalnum, written)) > sum(map(str.isalnum, visible_text(html)))


def link_of(attributes: Attributes) -> str | None:
    url = (attributes.get("href") or "").strip()
    is_link = len(url) <= MAX_LINK_CHARS and _LINK.match(url)
    return without_invisible("".join(url.split())) if is_link else None


def _kept_attributes(tag: str, attributes: Attributes) -> str:
    if tag == "a" and (url := link_of(attributes)):
        return f' href="{escape(url)}"'
    if tag == "img" and re.fullmatch(r"(?i)cid:\S{1,200}", source := attributes.get("src") or ""):
        return f' src="{escape(source)}"'
    numbers = ((name, attributes.get(name) or "") for name in ("colspan", "rowspan", "start"))
    return "".join(f' {name}="{value}"' for name, value in numbers if value.isdecimal())


def _is_speck(picture: Attributes) -> bool:
    sizes = ((picture.get(name) or "").removesuffix("px") for name in ("width", "height"))
    return any(size in ("0", "1", "2") for size in sizes)


def _appearance(
    node: LexborNode, tag: str, attributes: Attributes, ruled: Style | None, parent: Appearance
) -> Appearance | None:
    if tag == "dialog" and "open" not in attributes:
        return None
    if tag in _HAVE_OWN_COLOURS:
        parent = parent._replace(colour=None, background=None)
    if not ruled and _STYLING.isdisjoint(attributes):
        return parent
    inline = attributes.get("style") or ""
    cascade = _cascade if len(inline) < _LONGEST_CACHED else _cascade.__wrapped__
    earlier = (*_presentation(tag, attributes).items(), *(ruled or {}).items())
    appearance = cascade(tag, earlier, inline, parent)
    if appearance and tag.startswith("x-") and tag not in _PAGE and not _ends_as_written(node):
        # A browser ends `<font><p></font>` at the end tag, while here it runs on.
        colour, background = appearance.colour, appearance.background
        return appearance._replace(
            colour=colour if colour == parent.colour else None,
            background=background if background == parent.background else None,
        )
    return appearance


@lru_cache(maxsize=1024)
def _cascade(
    tag: str, earlier: tuple[tuple[str, str], ...], inline: str, parent: Appearance
) -> Appearance | None:
    style = dict(earlier)
    override(style, declarations(inline))
    return appearance_of(tag, style, parent)


def _ends_as_written(node: LexborNode) -> bool:
    last = node.last_child
    return last is None or last.is_comment_node or (last.is_text_node and last.prev is None)


def _presentation(tag: str, attributes: Attributes) -> Style:
    """The styles that attributes such as `bgcolor` stand for."""
    style = {"display": "none"} if "hidden" in attributes else {}
    if tag in _TAKE_BACKGROUNDS:
        if colour := attributes.get("bgcolor"):
            style["background-color"] = _as_css(colour)
        if attributes.get("background"):
            style["background-image"] = UNKNOWN
        if tag == "x-body" and (colour := attributes.get("text")):
            style["color"] = _as_css(colour)
    elif tag == "x-font":
        if colour := attributes.get("color"):
            style["color"] = _as_css(colour)
        if attributes.get("size"):
            style["font-size"] = "medium"
    elif tag == "x-a" and "href" in attributes:
        style["color"] = UNKNOWN  # Each mail client has its own colour for links.
    return style


def _as_css(colour: str) -> str:
    colour = colour.strip().lower()[:100]
    return f"#{colour}" if _BARE_HEX.fullmatch(colour) else colour
