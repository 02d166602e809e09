"""Keeps a stranger's HTML from the cases in which building its tree takes quadratic time.

HTML that is read for its text is cut and altered to fit the limits (`tamed`). HTML that is shown
must appearance as it was designed, so it is taken whole or refused (`parse_whole`).
"""

import re
from collections import Counter

from selectolax.lexbor import LexborHTMLParser

from ingest.mime import limits

# HTML reopens each unclosed formatting element in every later paragraph, merges the attributes of
# repeated body tags, and recounts a select at each option. Under another name they are ordinary.
_FORMATTING = "a|b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u"
_COSTLY = f"{_FORMATTING}|html|body|select|option"
# These close themselves, or have no content.
_FLAT = frozenset(
    "area base br col dd dt hr img input li link meta option p source tbody td th tr wbr".split()
)
_TOO_SHORT_TO_HURT = 30_000
_MAX_REOPENED_BYTES = 100_000_000
_NODE_BYTES = 200

_SPACE = r" \t\n\r\f"
_ATTRIBUTE = re.compile(
    rf"[{_SPACE}/]*+[^{_SPACE}/>][^{_SPACE}/>=]*+"
    rf"""(?>[{_SPACE}]*+=[{_SPACE}]*+(?:"[^"]*+"?|'[^']*+'?|[^{_SPACE}>]*+))?+"""
)
# A slash, the name, the attributes within the limit, and the surplus.
_TAG = re.compile(
    rf"<(/?)([a-zA-Z][^{_SPACE}/>]*+)((?>{_ATTRIBUTE.pattern}){{0,{limits.MAX_HTML_ATTRIBUTES}}}+)"
    rf"((?>{_ATTRIBUTE.pattern})*+)"
)
_COMMENT_OR_TAG = re.compile(rf"<!--.*?(?:-->|\Z)|{_TAG.pattern}", re.S)
_REST_OF_TAG = r"""(?>[^<>"'=]|="[^"<>]*+"|='[^'<>]*+'|=(?!\s))*+>"""
_FORMATTING_START = re.compile(rf"<({_FORMATTING})(?=[\s/>])({_REST_OF_TAG})?", re.I)
_PLAINLY_CLOSED = re.compile(
    rf"<({_FORMATTING})(?=[\s/>]){_REST_OF_TAG}"
    rf"(?>[^<]|<(?:br|img|/?span)\b{_REST_OF_TAG})*+</\1>",
    re.I,
)
_PAGE_START = re.compile(r"\s*+<(?:!doctype html|html)", re.I)


def tamed(html: str) -> str:
    """The same page within the limits, with costly elements renamed: `a` becomes `x-a`."""
    html = within_tags(html[: limits.MAX_TEXT_CHARS], limits.MAX_HTML_TAGS)
    if len(html) > _TOO_SHORT_TO_HURT:
        # Each attribute is compared with all before it. No tag may hide inside another.
        html = _TAG.sub(lambda tag: "<" + "".join(tag.group(1, 2, 3)).replace("<", "&lt;"), html)
    return _renamed(html, _COSTLY, "", "x-")


def parse_whole(html: str) -> LexborHTMLParser | None:
    """The document, or None if it is past a limit."""
    if _is_too_complex(html):
        return None
    if _reopened_bytes(html) > _MAX_REOPENED_BYTES:
        # Renamed, formatting elements end with their parent, and are written out closed.
        closed = LexborHTMLParser(_renamed(html, _FORMATTING, "", "x-")).html or ""
        html = _renamed(closed, _FORMATTING, "x-", "")
    return LexborHTMLParser(html)


def within_tags(html: str, limit: int) -> str:
    if html.count("<") <= limit:
        return html
    return "<".join(html.split("<", limit + 1)[:-1])


def is_whole_page(text: str) -> bool:
    """Whether a plain part holds an HTML document and nothing else, as some senders label it."""
    return bool(_PAGE_START.match(text)) and "</html>" in text[-200:].lower()


def _renamed(html: str, names: str, old_prefix: str, new_prefix: str) -> str:
    # Two passes with plain replacements are faster than one that must copy a group.
    for opening in ("<", "</"):
        html = re.sub(
            rf"(?i){opening}{old_prefix}(?=(?:{names})[\s/>])", opening + new_prefix, html
        )
    return html


def _reopened_bytes(html: str) -> int:
    """At worst, each paragraph reopens one link and up to three of each other formatting tag."""
    link = others = 0
    size = len(html)
    for _ in range(4):
        html = _PLAINLY_CLOSED.sub("", html)
    for (name, rest), count in Counter(_FORMATTING_START.findall(html)).items():
        if not rest:
            others += count * size  # The tag is oddly quoted, so its end is not known.
        elif name in "aA":
            link = max(link, len(rest) + _NODE_BYTES)
        else:
            others += min(count, 3) * (len(rest) + _NODE_BYTES)
    return (link + others) * html.count("<")


def _is_too_complex(html: str) -> bool:
    if len(html) > limits.MAX_SHOWN_CHARS or html.count("<") > limits.MAX_SHOWN_TAGS:
        return True
    unclosed: Counter[str] = Counter()
    depth = extras = 0
    for closing, tag, attributes, surplus in _COMMENT_OR_TAG.findall(html):
        name = tag.lower()
        if name in ("html", "body"):
            surplus += attributes
        if surplus:
            extras += len(_ATTRIBUTE.findall(surplus))
        extras += name == "option" and not closing
        if not name or name in _FLAT:
            continue
        if not closing:
            unclosed[name] += 1
            depth += 1
            if depth > limits.MAX_SHOWN_DEPTH:
                return True
        elif unclosed[name]:
            unclosed[name] -= 1
            depth -= 1
    return extras > limits.MAX_SHOWN_EXTRAS
