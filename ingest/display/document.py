"""Builds the whole document that a view shows in its frame."""

import re
from collections.abc import Callable
from html import escape
from typing import NamedTuple

import nh3
from selectolax.lexbor import LexborHTMLParser, LexborNode

from index.errors import TooLarge
from ingest.display.css import Styles
from ingest.display.images import Image, Images, InlineImages
from ingest.mime import limits
from ingest.mime.markup import parse_whole

POLICY = (
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; "
    "base-uri 'none'; form-action 'none'"
)
_HEAD = (
    f'<meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{POLICY}">'
    '<meta http-equiv="x-dns-prefetch-control" content="off">'
    '<meta name="referrer" content="no-referrer">'
    '<meta name="viewport" content="width=device-width, initial-scale=1">'
)
_OPEN_SAFELY = {"target": "_blank", "rel": "noopener noreferrer"}

TAGS = frozenset(
    """a abbr acronym address area article aside b bdi bdo big blockquote br caption center cite
    code col colgroup dd del details dfn div dl dt em figcaption figure font footer h1 h2 h3 h4 h5
    h6 header hr i img ins kbd label li main map mark nav nobr ol p pre q rp rt ruby s samp section
    small span strike strong sub summary sup table tbody td tfoot th thead time tr tt u ul var
    wbr""".split()
)
DROPPED_WHOLE = frozenset(
    """script style title template iframe noscript noembed noframes svg math select textarea
    xml""".split()
)
ATTRIBUTES = {
    "*": set(
        """align alink alt aria-hidden aria-label background bgcolor border bordercolor
        cellpadding cellspacing class clear color colspan dir face height hidden hspace id lang
        leftmargin link marginheight marginwidth noshade nowrap open reversed role rowspan rules
        scope size span start style text title topmargin type valign value vlink vspace
        width""".split()
    ),
    "a": {"href"},
    "area": {"href", "shape", "coords"},
    "img": {"src", "usemap"},
    "map": {"name"},
}
_LINK = re.compile(r"(?:https?://|mailto:|tel:)", re.I)
_LINK_IN_TEXT = re.compile(r"""(https?://[^\s<>"]*[^\s<>"'.,;:!?)\]])""", re.I)


class Cleaned(NamedTuple):
    html: str
    blocked_images: int
    """How many different remote images are not shown."""


def clean_html(
    html: str,
    *,
    inline_images: InlineImages,
    remote_images: Callable[[list[str]], dict[str, Image]] | None = None,
) -> Cleaned:
    """A document in which nothing runs or loads. Raises `TooLarge` past the limits.

    `inline_images` takes a content id without angle brackets. `remote_images` is called at most
    once, with the addresses of the remote images; without it they are all blocked.
    """
    source = parse_whole(html)
    if source is None:
        raise TooLarge(
            f"This message's HTML is past a limit ({limits.MAX_SHOWN_CHARS:,} characters, "
            f"{limits.MAX_SHOWN_TAGS:,} tags, nested {limits.MAX_SHOWN_DEPTH:,} deep, "
            f"{limits.MAX_SHOWN_EXTRAS:,} options or extra attributes). Read its text instead."
        )
    # nh3 hides errors raised in its callbacks, so a first pass only lists the images to get.
    content_ids: dict[str, None] = {}
    survey = Images(content_ids.setdefault, {})
    document = _render(source, survey)
    inline = {content_id: inline_images(content_id) for content_id in content_ids}
    remote = remote_images(list(survey.blocked)) if remote_images and survey.blocked else {}
    if not remote and not any(inline.values()):
        return Cleaned(document, len(survey.blocked))
    images = Images(inline.get, remote)
    return Cleaned(_render(source, images), len(images.blocked))


def text_as_html(text: str) -> str:
    """A document like `clean_html`'s for plain mail, with its web addresses as links."""
    pieces = [escape(piece) for piece in _LINK_IN_TEXT.split(text)]
    pieces[1::2] = (
        f'<a href="{url}" target="_blank" rel="noopener noreferrer">{url}</a>'
        for url in pieces[1::2]
    )
    style = "white-space:pre-wrap;overflow-wrap:anywhere;font:14px/1.5 system-ui,sans-serif"
    return (
        f"<!doctype html><html><head>{_HEAD}</head>"
        f'<body><div dir="auto" style="{style}">{"".join(pieces)}</div></body></html>'
    )


def _render(source: LexborHTMLParser, images: Images) -> str:
    styles = Styles(images.embed)
    refusals: list[TooLarge] = []

    def keep(tag: str, name: str, value: str) -> str | None:
        if name == "style":
            try:
                return styles.attribute(value) or None
            except TooLarge as refusal:
                refusals.append(refusal)
                return None
        if name in ("src", "background"):
            return images.embed(value)
        if name == "href":
            return value.strip() if _LINK.match(value.strip()) else None
        if name == "usemap" and not value.startswith("#"):
            return None
        return value

    cleaner = nh3.Cleaner(
        tags=set(TAGS),
        clean_content_tags=set(DROPPED_WHOLE),
        attributes=ATTRIBUTES,
        attribute_filter=keep,
        link_rel=None,
        # A model is given the text of a closed <details>, so the person sees it too.
        set_tag_attribute_values={"a": _OPEN_SAFELY, "area": _OPEN_SAFELY, "details": {"open": ""}},
        url_schemes={"http", "https", "mailto", "tel", "cid", "data"},
    )

    def attributes_of(node: LexborNode | None) -> str:
        # nh3 cleans fragments, which have no <html> or <body>, so a <div> carries their attributes.
        given = node.attributes.items() if node else ()
        pairs = (
            f'{name}="{escape(value or "")}"' for name, value in given if name in ATTRIBUTES["*"]
        )
        cleaned = cleaner.clean(f"<div {' '.join(pairs)}></div>")
        return cleaned.removeprefix("<div").removesuffix("></div>")

    root, body = attributes_of(source.root), attributes_of(source.body)
    content = cleaner.clean((source.body.inner_html or "") if source.body else "")
    sheets = "".join(
        f"<style>{styles.sheet(node.text(), node.attributes.get('media') or '')}</style>"
        for node in source.css("style")
    )
    if refusals:
        raise refusals[0]
    return (
        f"<!doctype html><html{root}><head>{_HEAD}{sheets}</head>"
        f"<body{body}>{content}</body></html>"
    )
