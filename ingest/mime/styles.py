"""Whether an element's styles hide it from a reader. In doubt, they do not."""

import re
from functools import lru_cache
from typing import NamedTuple

from tinycss2.color4 import parse_color

UNKNOWN = "unknown"
COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|<!--|-->", re.DOTALL)

_DECLARATION = re.compile(
    r"(?:^|;)\s*+(?:-webkit-)?(display|(?:content-)?visibility|opacity|font(?:-size)?"
    r"|overflow(?:-[xy])?|(?:max-)?(?:height|width)|position|left|right|top|clip(?:-path)?"
    r"|margin(?:-left|-top)?|transform|(?:text-fill-)?color|background(?:-color|-image|-clip)?"
    r"|text-(?:indent|shadow|stroke|decoration(?:-line)?)|vertical-align|box-shadow)\s*+:([^;]*+)"
)
_ESCAPE = re.compile(r"\\(?:([0-9a-f]{1,6})\s?|([a-z]))")
_OTHER_WAYS_TO_HIDE = re.compile(
    r"(?:-webkit-)?(?:filter|zoom|scale|translate|rotate|perspective|mix-blend-mode|contain|inset"
    r"|mask|offset|animation|font-size-adjust|text-security)(?:-.*)?"
)
_WIDTH_LESS_MARGINS = re.compile(r"calc\(100% - \d{1,3}px\)")
_LENGTH = re.compile(r"(-?(?:\d{1,9}(?:\.\d{0,9})?|\.\d{1,9}))([a-z%]*)")
_PIXELS = {"": 1, "px": 1, "pt": 4 / 3, "em": 16, "rem": 16, "%": 6, "vw": 6, "in": 96, "cm": 38}
_NO_AREA = re.compile(
    r"rect\((?:[01](?:px)?[ ,]*+){4}\)|inset\((?:[5-9]\d|100)%\)|circle\(0(?:px|%)?[ )]"
    r"|scale[xy]?\(0(?:\.0\d*)?[,)]|translate[xy]?\(-\d{4,}px"
)
_WORDS_OF_BACKGROUND = re.compile(
    r"\b(?:none|(?:no-)?repeat|scroll|top|left|center|0(?:px|%)?)(?= |$)(?![^(]*\))"
)
_SIZED_BY_CONTENT = frozenset(
    "span table tbody tr td th x-a x-b x-i x-u x-em x-font x-strong".split()
)
_OFF_SCREEN = 900
_SMALLEST_READABLE = 2
_LEAST_DIFFERENCE = 0.04
"""In any one of red, green and blue: #f5f5f5 on white cannot be read, and #eee just can."""

Style = dict[str, str]
Colour = tuple[float, float, float, float]
"""Red, green, blue and opacity, each from 0 to 1."""


class Appearance(NamedTuple):
    """What an element's text inherits, and a child can set back. None is an unknown colour."""

    font_size: float = 16
    is_visible: bool = True
    colour: Colour | None = (0, 0, 0, 1)
    background: Colour | None = (1, 1, 1, 1)
    is_outlined: bool = False
    """The letters are drawn by more than their colour, as with a shadow."""
    style_tag: str = ""
    """`del`, `sup` or `sub`, if the element's own style does what that tag would."""


@lru_cache(maxsize=1024)
def is_readable(appearance: Appearance) -> bool:
    if appearance.font_size <= _SMALLEST_READABLE or not appearance.is_visible:
        return False
    if appearance.colour is None or appearance.is_outlined:
        return True
    contrast = (
        max(abs(appearance.colour[at] - appearance.background[at]) for at in range(3))
        if appearance.background
        else 1
    )
    return contrast * appearance.colour[3] > _LEAST_DIFFERENCE


def declarations(css: str) -> Style:
    """The declarations that affect what is read, with shorthands expanded."""
    style: Style = {}
    plain = _ESCAPE.sub(_unescaped, COMMENT.sub("", css).lower())
    for name, declared in _DECLARATION.findall(plain):
        value, important, _ = declared[:200].partition("!")
        longhands = _longhands(name, value.strip())
        override(style, {name: value + important for name, value in longhands.items()})
    return style


def can_be_judged(name: str, value: str) -> bool:
    """False for a declaration that could hide text in a way that this module would not notice.

    The reader drops those, so that the person sees the text that a model is given.
    """
    if _OTHER_WAYS_TO_HIDE.fullmatch(name):
        return False
    if "(" not in value or name.startswith("background") or name.endswith("shadow"):
        return True
    value = value.lower()
    if name.endswith("color"):
        return _colour(value[:200]) is not None
    is_understood = _NO_AREA.search(value) or _WIDTH_LESS_MARGINS.fullmatch(value)
    return bool(is_understood) or not _DECLARATION.match(f"{name}:")


def _unescaped(escape: re.Match[str]) -> str:
    letter = escape[2] or chr(min(int(escape[1], 16), 127)).lower()
    return letter if letter.isalpha() or letter == "-" else "_"


def override(style: Style, later: Style) -> None:
    for name, value in later.items():
        if "!" in value or "!" not in style.get(name, ""):
            style[name] = value


def _longhands(name: str, value: str) -> Style:
    if name == "font":
        sizes = (word.partition("/")[0] for word in value.split() if not word.isalpha())
        return {
            "font-size": next((one for one in sizes if one == "0" or not one.isdigit()), UNKNOWN)
        }
    if name == "background":
        colour = _WORDS_OF_BACKGROUND.sub("", value).strip() or "transparent"
        return {
            "background-color": colour,
            "background-image": "none" if _colour(colour) else UNKNOWN,
        }
    if name == "margin":
        sides = value.split() or [""]
        return {"margin-top": sides[0], "margin-left": (sides * 4)[3 if len(sides) != 3 else 1]}
    return {name: value}


def appearance_of(tag: str, declared: Style, parent: Appearance) -> Appearance | None:
    """None if the element and everything in it is hidden."""
    style = {name: value.removesuffix("!") for name, value in declared.items()}
    if _is_gone(tag, style):
        return None
    colour, visibility = style.get("text-fill-color") or style.get("color"), style.get("visibility")
    inherits = (None, "inherit", "unset", "currentcolor")
    return Appearance(
        _font_size(style.get("font-size", "inherit"), parent.font_size),
        parent.is_visible if visibility in inherits else visibility not in ("hidden", "collapse"),
        parent.colour if colour in inherits else _colour(colour),
        _background(style, parent.background),
        parent.is_outlined
        or style.get("background-clip") == "text"
        or any(style.get(name, "none") != "none" for name in ("text-shadow", "text-stroke")),
        _style_tag(style),
    )


def _style_tag(style: Style) -> str:
    if "line-through" in style.get("text-decoration-line", style.get("text-decoration", "")):
        return "del"
    return {"super": "sup", "sub": "sub"}.get(style.get("vertical-align", ""), "")


def _is_gone(tag: str, style: Style) -> bool:
    def at_most(limit: float, *names: str) -> bool:
        lengths = (_pixels(style[name]) for name in names if name in style)
        return any(length is not None and length <= limit for length in lengths)

    def at_least(limit: float, *names: str) -> bool:
        return any((_pixels(style.get(name, "")) or 0) >= limit for name in names)

    position = style.get("position", "static")
    is_lifted = position in ("absolute", "fixed")
    has_box = tag not in _SIZED_BY_CONTENT or is_lifted or "block" in style.get("display", "")
    clips = any(style.get(f"overflow{axis}") in ("hidden", "clip") for axis in ("", "-x", "-y"))
    shapes = ("clip-path", *["transform"] * has_box, *["clip"] * is_lifted)
    return (
        style.get("display") == "none"
        or style.get("content-visibility") == "hidden"
        or at_most(_LEAST_DIFFERENCE, "opacity")
        or (clips and has_box and at_most(1, "height", "max-height", "width", "max-width"))
        or any(_NO_AREA.search(style[name]) for name in shapes if name in style)
        or (position != "static" and at_most(-_OFF_SCREEN, "left", "top"))
        or (position != "static" and at_least(3 * _OFF_SCREEN, "left", "right"))
        or (position == "fixed" and at_least(3 * _OFF_SCREEN, "top"))
        or at_most(-_OFF_SCREEN, "text-indent")
        or at_most(-3 * _OFF_SCREEN, "margin-left", "margin-top")
    )


def _pixels(value: str) -> float | None:
    length = _LENGTH.fullmatch(value)
    return float(length[1]) * _PIXELS.get(length[2], 16) if length else None


def _font_size(value: str, inherited: float) -> float:
    if value in ("inherit", "unset", "smaller", "larger"):
        return inherited
    if (length := _LENGTH.fullmatch(value)) and length[2] in ("em", "%") and value[0] != "-":
        return inherited * float(length[1]) / (100 if length[2] == "%" else 1)
    pixels = _pixels(value)
    return Appearance().font_size if pixels is None or pixels < 0 else pixels


def _background(style: Style, behind: Colour | None) -> Colour | None:
    if style.get("background-image", "none") != "none" or "inset" in style.get("box-shadow", ""):
        return None
    # An element that is moved may lie over a picture.
    is_moved = style.get("position") in ("absolute", "fixed") or "transform" in style
    if is_moved or any(style.get(name, "").startswith("-") for name in ("margin-top", "top")):
        behind = None
    colour = _colour(style.get("background-color", "transparent"))
    if colour and colour[3] == 0:
        return behind
    return colour if colour and colour[3] == 1 else None


@lru_cache(maxsize=1024)
def _colour(value: str) -> Colour | None:
    try:
        parsed = parse_color(value)
        if parsed is None or isinstance(parsed, str):
            return None
        red, green, blue = (float(one or 0) for one in parsed.to("srgb").coordinates)
    except (NotImplementedError, ValueError, ArithmeticError):
        return None  # A colour space that tinycss2 cannot convert, or numbers out of range.
    return red, green, blue, parsed.alpha
