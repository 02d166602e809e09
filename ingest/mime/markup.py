"""Keeping a stranger's HTML from the cases in which building its tree takes quadratic time."""

import re

from ingest.mime.limits import MAX_HTML_ATTRIBUTES, MAX_HTML_TAGS, MAX_TEXT_CHARS

# HTML reopens each unclosed formatting element in every later paragraph, merges the attributes of
# repeated body tags, and recounts a select at each option. Under another name they are ordinary.
_COSTLY = (
    r"(?=(?:a|b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u|html|body|select|option)[\s/>])"
)
_COSTLY_START = re.compile(f"<{_COSTLY}", re.IGNORECASE)
_COSTLY_END = re.compile(f"</{_COSTLY}", re.IGNORECASE)
_SPACE = r" \t\n\r\f"
_ATTRIBUTE = (
    rf"[{_SPACE}/]*+[^{_SPACE}/>][^{_SPACE}/>=]*+"
    rf"""(?>[{_SPACE}]*+=[{_SPACE}]*+(?:"[^"]*+"?|'[^']*+'?|[^{_SPACE}>]*+))?+"""
)
_TAG = re.compile(
    rf"<(/?[a-zA-Z][^{_SPACE}/>]*+(?>{_ATTRIBUTE}){{0,{MAX_HTML_ATTRIBUTES}}}+)(?>{_ATTRIBUTE})*+"
)
_TOO_SHORT_TO_HURT = 30_000
_PAGE_START = re.compile(r"\s*+<(?:!doctype html|html)", re.IGNORECASE)


def tamed(html: str) -> str:
    """The same page within the limits, with costly elements renamed: `a` becomes `x-a`."""
    html = within_tags(html[:MAX_TEXT_CHARS], MAX_HTML_TAGS)
    if len(html) > _TOO_SHORT_TO_HURT:
        # Each attribute is compared with all before it. No tag may hide inside another.
        html = _TAG.sub(lambda tag: "<" + tag[1].replace("<", "&lt;"), html)
    return _COSTLY_END.sub("</x-", _COSTLY_START.sub("<x-", html))


def within_tags(html: str, limit: int) -> str:
    if html.count("<") <= limit:
        return html
    return "<".join(html.split("<", limit + 1)[:-1])


def is_whole_page(text: str) -> bool:
    """Whether a plain part holds an HTML document and nothing else, as some senders label it."""
    return bool(_PAGE_START.match(text)) and "</html>" in text[-200:].lower()
