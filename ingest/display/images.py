"""Turns image references into data URIs, so that showing a mail loads nothing."""

import re
from base64 import b64encode
from collections.abc import Callable, Mapping
from html import unescape
from urllib.parse import unquote

Image = tuple[str, bytes]
"""A MIME type and the bytes."""
InlineImages = Callable[[str], Image | None]

MAX_EMBEDDED_CHARS = 40_000_000
"""For all the data URIs of one document, counting each use."""

_RASTER = r"image/(?:png|apng|jpe?g|pjpeg|gif|webp|avif|bmp|x-icon|vnd\.microsoft\.icon)"
_RASTER_TYPE = re.compile(_RASTER)
_RASTER_URI = re.compile(rf"data:{_RASTER};base64,[a-z0-9+/=% ]*", re.I)
_SIGNATURES = {b"\x89PNG": "image/png", b"\xff\xd8\xff": "image/jpeg", b"GIF8": "image/gif"}
_CID = re.compile(r"""((?:=|url\()\s{0,8}(?:["']|&quot;)?)cid:((?:(?!&quot;)[^\s"'<>)])+)""", re.I)


class Images:
    """The images of one document."""

    def __init__(self, inline: InlineImages, remote: Mapping[str, Image]) -> None:
        self.blocked: dict[str, None] = {}
        """The remote addresses that were not shown, in the order of the document."""
        self._inline = inline
        self._remote = remote
        self._uris: dict[str, str | None] = {}
        self._room = MAX_EMBEDDED_CHARS

    def embed(self, reference: str) -> str | None:
        url = re.sub(r"[\t\r\n]", "", reference).strip()
        if url.startswith("//"):
            url = f"https:{url}"
        scheme, _, rest = url.partition(":")
        scheme = scheme.lower()
        if scheme == "data":
            return url if _RASTER_URI.fullmatch(url) else None
        if scheme not in ("cid", "http", "https"):
            return None
        if url not in self._uris:
            image = self._inline(unquote(rest)) if scheme == "cid" else self._remote.get(url)
            self._uris[url] = _data_uri(*image) if image else None
        uri = self._uris[url]
        if uri is not None and len(uri) <= self._room:
            self._room -= len(uri)
            return uri
        if scheme != "cid":
            self.blocked[url] = None
        return None


def inline_cids(html: str, inline_images: InlineImages) -> str:
    """Swaps `cid:` references for data URIs and changes nothing else. This does not clean."""
    images = Images(inline_images, {})

    def swap(found: re.Match[str]) -> str:
        uri = images.embed(f"cid:{unescape(found[2])}")
        return found[1] + uri if uri else found[0]

    return _CID.sub(swap, html)


def _data_uri(mime_type: str, data: bytes) -> str | None:
    # Senders often label a picture application/octet-stream.
    known = (kind for signature, kind in _SIGNATURES.items() if data.startswith(signature))
    mime_type = next(known, mime_type.partition(";")[0].strip().lower())
    if not _RASTER_TYPE.fullmatch(mime_type):
        return None
    return f"data:{mime_type};base64,{b64encode(data).decode()}"
