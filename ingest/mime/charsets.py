"""Bytes under a charset label, as text."""

from w3lib.encoding import html_to_unicode

_DEFAULT_LABELS = ("us-ascii", "ascii", "ansi_x3.4-1968")
"""They say no more than a missing label does (RFC 2045, 5.2)."""
_MAIL_ONLY = frozenset("utf-7 unicode-1-1-utf-7 iso-2022-kr hz-gb-2312 cp437 cp850 ibm850".split())
"""Browsers refuse these charsets, and so does w3lib."""


def decode_text(data: bytes, charset: str = "") -> str:
    """Decode as a browser would: by the label if there is one, and else by its best guess."""
    label = charset.strip().lower()
    if label in _MAIL_ONLY:
        text = data.decode(label, "replace").encode(errors="replace").decode()
    else:
        _, text = html_to_unicode(None if label in _DEFAULT_LABELS else f"charset={label}", data)
    return text.replace("\0", "")
