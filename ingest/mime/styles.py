"""Whether an element's styles hide it from a reader."""

import re
from functools import lru_cache
from typing import NamedTuple

_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|<!--|-->", re.DOTALL)
_BRACE = re.compile(r"([^{}]*+)([{}]|\Z)")
_SIMPLE_SELECTOR = re.compile(r"[a-z0-9]*+[.#][\w-]++")
_DECLARATION = re.compile(
    r"(?:^|;)\s*+(display|visibility|opacity|font-size|font|overflow(?:-[xy])?"
    r"|(?:max-)?(?:height|width)|position|left|top|text-indent)\s*+:([^;]*+)"
)
_LENGTH = re.compile(r"(-?(?:\d{1,9}(?:\.\d{0,9})?|\.\d{1,9}))([a-z%]*)")

Style = dict[str, str]


class Look(NamedTuple):
    gone: bool
    """The element and all that is in it."""
    tiny: bool | None
    invisible: bool | None
    """These two are inherited (None), and a child can set them back."""


def read_sheet(css: str) -> dict[str, Style]:
    """Rules for `.class`, `#id` and `tag.class`. Those under `@media` may not apply: left out."""
    rules: dict[str, Style] = {}
    depth, selectors = 0, ""
    for text, brace in _BRACE.findall(_COMMENT.sub("", css).lower()):
        if brace == "{":
            depth += 1
            selectors = text.rpartition(";")[2] if depth == 1 else ""
        elif brace:
            if selectors and (style := _declarations(text)):
                for selector in map(str.strip, selectors.split(",")):
                    if _SIMPLE_SELECTOR.fullmatch(selector):
                        _apply(rules.setdefault(selector, {}), style)
            depth, selectors = max(depth - 1, 0), ""
    return rules


def look_of(tag: str, attributes: dict[str, str | None], sheet: dict[str, Style]) -> Look:
    inline = attributes.get("style") or ""
    style: Style = {"display": "none"} if "hidden" in attributes else {}
    if sheet and ("class" in attributes or "id" in attributes):
        names = ["." + name for name in (attributes.get("class") or "").lower().split()]
        for name in (*names, "#" + (attributes.get("id") or "").lower()):
            for selector in (name, tag + name):
                if selector in sheet:
                    _apply(style, sheet[selector])
    if not style and len(inline) < 1000:
        return _inline_look(inline)
    _apply(style, _declarations(inline))
    return _look(style)


@lru_cache(maxsize=1024)
def _inline_look(inline: str) -> Look:
    return _look(_declarations(inline))


def _declarations(css: str) -> Style:
    style: Style = {}
    for name, value in _DECLARATION.findall(_COMMENT.sub("", css).lower()):
        _apply(style, {name: value.strip()[:100]})
    return style


def _apply(style: Style, later: Style) -> None:
    for name, value in later.items():
        if "!" in value or "!" not in style.get(name, ""):
            style[name] = value


def _look(declared: Style) -> Look:
    style = {name: value.partition("!")[0].strip() for name, value in declared.items()}

    def at_most(limit: float, *names: str) -> bool:
        for name in names:
            length = _LENGTH.fullmatch(style.get(name, ""))
            if length and float(length[1]) <= (
                limit if length[2] in ("", "px", "pt") else min(limit, 0)
            ):
                return True
        return False

    clips = "hidden" in (style.get("overflow"), style.get("overflow-x"), style.get("overflow-y"))
    gone = (
        style.get("display") == "none"
        or at_most(0.01, "opacity")
        or (clips and at_most(1, "height", "max-height", "width", "max-width"))
        or (style.get("position") in ("absolute", "fixed") and at_most(-900, "left", "top"))
        or at_most(-900, "text-indent")
    )
    if "font" in style and "font-size" not in style:
        size = next((word for word in style["font"].split() if not word.isalpha()), "")
        style["font-size"] = size.partition("/")[0]
    size = style.get("font-size", "")
    tiny: bool | None = at_most(1, "font-size")
    if not tiny and (size in ("", "inherit") or (size.endswith(("em", "%")) and "rem" not in size)):
        tiny = None
    visibility = style.get("visibility")
    return Look(gone, tiny, visibility in ("hidden", "collapse") if visibility else None)
