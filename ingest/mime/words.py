"""The author's own words: the start of a message without quotes, forwards and signature.

This is for snippets and kinds, where a lost line costs little. It is not for readers.
"""

import re
from typing import NamedTuple

from ingest.mime import markers

_WINDOW = 4_000
_SNIPPET_CHARS = 200

# Lotus Notes opens a quote with the writer's name and a time.
_NOTES_TIME = re.compile(r"\d\d/\d\d/\d{2,4} \d\d:\d\d(?::\d\d)?(?: [AP]M)?$")
# The line with which a newsletter links to its copy on the web.
_WEB_VERSION = re.compile(
    r"[Bb]rowser|[Ww]eb ?version|View online|dargestellt|angezeigt|navigateur|navegador"
)
_NOISE = re.compile(r"[(<\[]?(?:https?://|mailto:|cid:)\S+|[-=_*~#+]{3,}|^[|>]+$|\[IMAGE\]")


class OwnWords(NamedTuple):
    text: str
    quotes: bool
    """Whether someone else's mail is quoted or forwarded after or between them."""
    quoted_from: int
    """Where in the text that mail begins, if it runs to the end. Otherwise 0."""


def own_words(text: str) -> OwnWords:
    lines = [line for line in map(str.strip, text[:_WINDOW].split("\n", 150)[:150]) if line]
    kept: list[str] = []
    signature = None
    quotes = False
    for at, line in enumerate(lines):
        if line[0] == ">":
            continue
        if (line[0] in "-_=" or line[-1] in ":：") and markers.announces_copy(line):
            quotes = True
            break
        if signature is None and kept and markers.SIGNATURE.match(line):
            signature = len(kept)
        if ":" in line or "：" in line:
            if _opens_copy(line, lines[at + 1 : at + 4]):
                if kept and line[0].isdigit():
                    kept.pop()
                quotes = True
                break
            if line[-1] in ":：" and markers.ends_like_attribution(line):
                marked = at + 1 < len(lines) and lines[at + 1][0] == ">"
                dated = markers.opens_like_attribution(line)
                wrapped = bool(kept and not dated and markers.opens_like_attribution(kept[-1]))
                if marked or wrapped or dated or "@" in line:
                    quotes = True
                    if wrapped:
                        kept.pop()
                    if marked:
                        continue  # Answers may stand between the quoted lines.
                    break
        kept.append(line)
    else:
        return OwnWords("\n".join(kept[:signature]), quotes, 0)
    return OwnWords("\n".join(kept[:signature]), quotes, max(text.find(line), 1))


def _opens_copy(line: str, below: list[str]) -> bool:
    """Whether another mail's headers start here, as Outlook and Lotus Notes copy them."""
    if _is_header(line):
        return bool(below and _is_header(below[0]))
    return bool(_NOTES_TIME.search(line[-25:])) and any(map(_is_header, below))


def _is_header(line: str) -> bool:
    """Mail programs write "From:". A memo's "FROM:" and a style's "a:link" are the author's."""
    start = line.lstrip("*")[:2]
    return start in ("cc", start.capitalize()) and markers.header_field(line) is not None


def passed_on(text: str) -> str:
    """What a message says when its author added nothing: the copy, less its headers."""
    lines = (line.strip("> \t") for line in text[:_WINDOW].split("\n"))
    return "\n".join(
        line for line in lines if not (_is_header(line) or markers.announces_copy(line))
    )


def snippet_of(words: str) -> str:
    words = words[:_WINDOW]
    if offer := _WEB_VERSION.search(words, 0, 200):
        start, end = words.rfind("\n", 0, offer.start()) + 1, words.find("\n", offer.end())
        if end > 0 and "://" in words[start:end]:
            words = words[:start] + words[end:]
    kept: list[str] = []
    length = 0
    for word in words.split(None, 200)[:200]:
        if word.isalnum() or (word := _NOISE.sub("", word)):
            kept.append(word)
            length += len(word) + 1
            if length > _SNIPPET_CHARS + 1:
                break
    text = " ".join(kept or words.split())
    if len(text) <= _SNIPPET_CHARS:
        return text
    space = text.rfind(" ", _SNIPPET_CHARS - 30, _SNIPPET_CHARS)
    return text[: space if space > 0 else _SNIPPET_CHARS - 1] + "…"
