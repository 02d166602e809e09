"""Rewrites CSS from its tokens, keeping only what can neither load nor run anything.

Styles that `ingest.mime` cannot judge go too. Otherwise a sender could use them to hide text from
the person that a model is still given.
"""

from collections.abc import Callable, Iterable
from typing import Any

import tinycss2
from tinycss2.ast import IdentToken, URLToken

from index.errors import TooLarge
from ingest.mime.cascade import matchable, media_applies
from ingest.mime.styles import can_be_judged

MAX_CSS_CHARS = 1_000_000
MAX_CSS_DEPTH = 16

_RUNNING_PROPERTIES = frozenset({"behavior", "-ms-behavior", "-moz-binding"})
# A list of what is known to be harmless: image-set(), src() and their like load plain strings.
_FUNCTIONS = frozenset(
    """rgb rgba hsl hsla hwb lab lch oklab oklch color color-mix light-dark calc min max clamp var
    env attr counter counters linear-gradient radial-gradient conic-gradient gradient from to
    color-stop repeating-linear-gradient repeating-radial-gradient repeating-conic-gradient
    translate translatex translatey translatez translate3d scale scalex scaley scale3d rotate
    rotatex rotatey rotatez rotate3d skew skewx skewy matrix matrix3d perspective cubic-bezier
    steps blur brightness contrast drop-shadow grayscale hue-rotate invert opacity saturate sepia
    rect inset circle ellipse polygon repeat minmax fit-content not is where has lang dir
    nth-child nth-last-child nth-of-type nth-last-of-type selector""".split()
)


class _Unsafe(Exception):
    """The rule or declaration at hand must go."""


class Styles:
    """Cleans the CSS of one document. `embed` gives the data URI for an image's address."""

    def __init__(self, embed: Callable[[str], str | None]) -> None:
        self._embed = embed
        self._room = MAX_CSS_CHARS
        self._seen: dict[str, str] = {}

    def sheet(self, css: str, media: str = "") -> str:
        """Safe to put between <style> and </style>."""
        self._spend(css + media)
        cleaned = self._block(tinycss2.parse_stylesheet(css, True, True), 0)
        if media_applies(media) is None:
            return ""
        if media.strip():
            try:
                query = self._tokens(tinycss2.parse_component_value_list(media, True), 0)
            except _Unsafe:
                return ""
            cleaned = f"@media {query}{{{cleaned}}}"
        return cleaned.replace("</", r"<\/")

    def attribute(self, css: str) -> str:
        if css in self._seen:
            return self._seen[css]
        self._spend(css)
        items = tinycss2.parse_blocks_contents(css, True, True)
        cleaned = self._declarations(items, 0)
        # Each use of an image counts against the document's size, so those are not remembered.
        if "url(" not in cleaned:
            self._seen[css] = cleaned
        return cleaned

    def _spend(self, css: str) -> None:
        self._room -= len(css)
        if self._room < 0:
            raise TooLarge(
                f"This message has over {MAX_CSS_CHARS:,} characters of CSS. Read its text instead."
            )

    def _block(self, items: Iterable[Any], depth: int) -> str:
        kept = []
        for item in items:
            try:
                kept.append(self._item(item, depth))
            except _Unsafe:
                continue
        return "".join(kept)

    def _item(self, item: Any, depth: int) -> str:
        if item.type == "declaration" and item.lower_name not in _RUNNING_PROPERTIES:
            value = self._tokens(item.value, depth).strip()
            if not can_be_judged(item.lower_name, value):
                raise _Unsafe
            name = tinycss2.serialize_identifier(item.name)
            return f"{name}:{value}{' !important' if item.important else ''};"
        if item.type not in ("qualified-rule", "at-rule") or not item.content:
            raise _Unsafe
        prelude = self._tokens(item.prelude, depth).strip()
        inner = tinycss2.parse_blocks_contents(item.content, True, True)
        if item.type == "qualified-rule" and (selectors := matchable(prelude)):
            return f"{selectors}{{{self._declarations(inner, depth + 1)}}}"
        is_media = item.type == "at-rule" and item.lower_at_keyword == "media"
        if is_media and media_applies(prelude) is not None:
            return f"@media {prelude}{{{self._block(inner, depth + 1)}}}"
        raise _Unsafe

    def _declarations(self, items: Iterable[Any], depth: int) -> str:
        return self._block((item for item in items if item.type == "declaration"), depth)

    def _tokens(self, tokens: list[Any], depth: int) -> str:
        self._disarm(tokens, depth)
        return str(tinycss2.serialize(tokens))

    def _disarm(self, tokens: list[Any], depth: int) -> None:
        if depth > MAX_CSS_DEPTH:
            raise _Unsafe
        for at, token in enumerate(tokens):
            if token.type in ("error", "{} block", "at-keyword") or token == ";":
                raise _Unsafe
            if token.type == "url":
                tokens[at] = self._image(token.value)
            elif token.type == "function" and token.lower_name == "url":
                strings = (part.value for part in token.arguments if part.type == "string")
                tokens[at] = self._image(next(strings, ""))
            elif token.type == "function":
                name = token.lower_name
                if (name.split("-", 2)[-1] if name.startswith("-") else name) not in _FUNCTIONS:
                    raise _Unsafe
                self._disarm(token.arguments, depth + 1)
            elif token.type in ("() block", "[] block"):
                self._disarm(token.content, depth + 1)

    def _image(self, address: str) -> Any:
        uri = self._embed(address)
        # "none" keeps the rest of a shorthand, such as the background's colour.
        return URLToken(0, 0, uri, f'url("{uri}")') if uri else IdentToken(0, 0, "none")
