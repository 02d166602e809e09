"""Parses HTML within bounds. Left alone, time and memory grow with tags times depth."""

import re
from collections import Counter

from selectolax.lexbor import LexborHTMLParser

MAX_HTML_CHARS = 10_000_000
MAX_TAGS = 50_000
MAX_DEPTH = 2_000
_MAX_REOPENED_BYTES = 100_000_000
_NODE_BYTES = 200

_TAG = re.compile(
    r"""<!--.*?(?:-->|\Z)|<(/?)([a-z][^\s/>]*+)(?>=\s*+"[^"]*+"|=\s*+'[^']*+'|[^>])*+""",
    re.I | re.S,
)
# These close themselves, or have no content.
_FLAT = frozenset(
    "area base br col dd dt hr img input li link meta option p source tbody td th tr wbr".split()
)
_FORMATTING = r"(a|b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u)(?=[\s/>])"
_REST_OF_TAG = r"""(?>[^<>"'=]|="[^"<>]*+"|='[^'<>]*+'|=(?!\s))*+>"""
_FORMATTING_START = re.compile(rf"<{_FORMATTING}({_REST_OF_TAG})?", re.I)
_PLAINLY_CLOSED = re.compile(
    rf"<{_FORMATTING}{_REST_OF_TAG}(?>[^<]|<(?:br|img|/?span)\b{_REST_OF_TAG})*+</\1>", re.I
)


def parse(html: str) -> LexborHTMLParser | None:
    """The document, or None if it is past a limit."""
    if _is_too_complex(html):
        return None
    if _reopened_bytes(html) > _MAX_REOPENED_BYTES:
        # Under another name these are ordinary elements, which end with their parent.
        closed = LexborHTMLParser(re.sub(rf"(?i)<(/?){_FORMATTING}", r"<\1x-\2", html)).html or ""
        html = re.sub(rf"(?i)<(/?)x-{_FORMATTING}", r"<\1\2", closed)
    return LexborHTMLParser(html)


def _reopened_bytes(html: str) -> int:
    """At worst. HTML reopens unclosed formatting in every later paragraph: one link, and up to
    three of each other tag."""
    link = others = 0
    size = len(html)
    for _ in range(4):
        html = _PLAINLY_CLOSED.sub("", html)
    for (name, rest), count in Counter(_FORMATTING_START.findall(html)).items():
        if not rest:
            others += count * size  # Oddly quoted, so its end is not known.
        elif name in "aA":
            link = max(link, len(rest) + _NODE_BYTES)
        else:
            others += min(count, 3) * (len(rest) + _NODE_BYTES)
    return (link + others) * html.count("<")


def _is_too_complex(html: str) -> bool:
    if len(html) > MAX_HTML_CHARS or html.count("<") > MAX_TAGS:
        return True
    unclosed: Counter[str] = Counter()
    depth = 0
    for closing, tag in _TAG.findall(html):
        name = tag.lower()
        if not name or name in _FLAT:
            continue
        if not closing:
            unclosed[name] += 1
            depth += 1
            if depth > MAX_DEPTH:
                return True
        elif unclosed[name]:
            unclosed[name] -= 1
            depth -= 1
    return False
