"""A stranger's page as a part of the user's own mail, where it must keep to its place."""

import re

import nh3
from selectolax.lexbor import LexborHTMLParser

from ingest.display.document import ATTRIBUTES, DROPPED_WHOLE, TAGS
from ingest.mime import visible_html
from ingest.mime.cascade import sheet_styles
from ingest.mime.markup import parse_whole
from ingest.mime.visibility import visible_text

# None of these can move a box over what stands before it. A margin can, if it is negative.
_PROPERTIES = set(
    """background background-color background-image background-position background-repeat
    background-size border border-bottom border-collapse border-color border-left border-radius
    border-right border-spacing border-style border-top border-width clear color direction display
    float font font-family font-size font-style font-weight height letter-spacing line-height
    list-style list-style-type margin margin-bottom margin-left margin-right margin-top max-height
    max-width min-height min-width mso-hide opacity overflow padding padding-bottom padding-left
    padding-right padding-top table-layout text-align text-decoration text-transform vertical-align
    visibility white-space width word-break""".split()
)
_MAY_BE_NEGATIVE = re.compile(r"margin[\w-]*+\s*+:[^;\\(-]{0,200}+[\\(-][^;]*+", re.I)


def contained_html(html: str) -> str:
    """With its own look and pictures, but no stylesheet, which would apply to the whole mail.

    If losing those styles would uncover or hide any words, it is the visible text and structure.
    """
    page = parse_whole(html)
    if page is None or page.body is None:
        return visible_html(html)
    _remove_undisplayed(page, html.count("<"))
    contained = nh3.clean(
        page.body.inner_html or "",
        tags=set(TAGS),
        clean_content_tags=set(DROPPED_WHOLE),
        attributes=ATTRIBUTES,
        attribute_filter=_without_negative_margins,
        filter_style_properties=_PROPERTIES,
        link_rel=None,
        url_schemes={"http", "https", "mailto", "tel", "cid", "data"},
    )
    return contained if _letters_shown(contained) == _letters_shown(html) else visible_html(html)


def _remove_undisplayed(page: LexborHTMLParser, tag_count: int) -> None:
    """Most newsletters hide a part that is meant for phones, and should keep their look."""
    ruled = sheet_styles(page, tag_count)
    # Children go before their parents, as removing an element frees all that is inside it.
    for node in reversed(page.css("body *")):
        display = ruled.get(node.mem_id, {}).get("display", "")
        if "hidden" in node.attributes or display.startswith("none"):
            node.decompose()


def _letters_shown(html: str) -> str:
    return "".join(visible_text(html).split())


def _without_negative_margins(tag: str, name: str, value: str) -> str:
    return _MAY_BE_NEGATIVE.sub("", value) if name == "style" else value
