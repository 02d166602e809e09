"""What the author of a draft wrote: plain text, Markdown, or an editor's HTML."""

import re
from functools import cache
from typing import TYPE_CHECKING, Literal

import nh3
from msgspec import Struct

from index.errors import Invalid
from ingest.compose.headers import whole
from ingest.compose.letter import unix_lines
from ingest.mime import html_to_text

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

MAX_FORMATTED_CHARS = 200_000

Format = Literal["text", "markdown"]

_FORMATTING = {
    *"a b strong i em u s strike del ul ol li blockquote pre code hr".split(),
    *"h1 h2 h3 h4 h5 h6 table thead tbody tr th td".split(),
}
_FORMATTED = re.compile(rf"<(?:img|font|{'|'.join(_FORMATTING)})[\s/>]", re.I)
# Mail has no stylesheet, and a table without one has no lines.
_TABLE = '<table border="1" cellpadding="6" style="border-collapse:collapse">'
_MARKDOWN = '<div dir="auto" class="markdown">'


class Words(Struct, frozen=True):
    text: str = ""
    """For Markdown this is the source, which is also what a plain-text reader gets."""
    html: str | None = None
    """None for plain text."""

    @property
    def format(self) -> Format | Literal["html"]:
        """`html` is formatting that an editor made, and that `text` does not show."""
        if self.html is None:
            return "text"
        if is_rendering(self.html, self.text):
            return "markdown"
        return "html" if _FORMATTED.search(self.html) else "text"


def typed_words(text: str, format: Format) -> Words:
    text = unix_lines(text)
    return Words(text, _rendered(_within_limit(text)) if format == "markdown" else None)


def edited_words(html: str) -> Words:
    """From the composer. Only structure and links are kept, so nothing in it can be hidden."""
    clean = nh3.clean(
        _within_limit(html),
        tags={*_FORMATTING, "div", "p", "br"},
        attributes={"a": {"href"}, "ol": {"start"}, "td": {"colspan", "rowspan"}},
        url_schemes={"http", "https", "mailto", "tel"},
        link_rel=None,
    )
    clean = f'<div dir="auto">{clean.replace("<table>", _TABLE)}</div>'
    return Words(html_to_text(clean), clean)


def is_rendering(html: str, markdown: str) -> bool:
    is_candidate = html.startswith(_MARKDOWN) and len(markdown) <= MAX_FORMATTED_CHARS
    return is_candidate and html == _rendered(markdown)


def _within_limit(text: str) -> str:
    if len(text) > MAX_FORMATTED_CHARS:
        raise Invalid(f"A formatted `body` can have at most {MAX_FORMATTED_CHARS:,} characters.")
    return whole(text, "body")


def _rendered(markdown: str) -> str:
    return f"{_MARKDOWN}{_parser().render(markdown).replace('<table>', _TABLE)}</div>"


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # HTML and images stay text: either could hide words, or report to a stranger's server.
    parser = MarkdownIt("commonmark", {"html": False, "breaks": True})
    return parser.enable(["table", "strikethrough"]).disable("image")
