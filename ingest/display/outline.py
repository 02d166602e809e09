"""HTML as bare structure, for a person who must see all of it before they approve it."""

import nh3

from ingest.display.images import Images, InlineImages
from ingest.mime.markup import parse_whole

_TAGS = """b blockquote br code del div em h1 h2 h3 h4 h5 h6 hr i img li ol p pre s strike strong
    table tbody td th thead tr u ul""".split()


def outline(html: str, inline_images: InlineImages) -> str | None:
    """A fragment with no styles, so nothing is hidden. Addresses are text. None past the limits."""
    page = parse_whole(html)
    if page is None or page.body is None:
        return None
    images = Images(inline_images, {})
    for image in page.css("img"):
        source = image.attributes.get("src") or ""
        if embedded := images.embed(source):
            image.attrs["src"] = embedded
        else:
            image.replace_with(f" [Picture: {source}] ")
    for link in page.css("a[href]"):
        url = link.attributes.get("href") or ""
        if url.removeprefix("mailto:") != link.text().strip():
            link.insert_after(f" ({url})")
    return nh3.clean(
        page.body.inner_html or "",
        tags=set(_TAGS),
        attributes={"img": {"src"}, "ol": {"start"}, "td": {"colspan", "rowspan"}},
        url_schemes={"data"},
        set_tag_attribute_values={"img": {"alt": "A picture"}},
    )
