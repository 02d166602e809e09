"""Bytes under a charset label, as text."""

import re

from fast_mail_parser import parse_email

_LABEL = re.compile(r"[\w.:-]{1,40}", re.ASCII)
# These use ASCII's bytes for other characters, so being valid UTF-8 proves nothing.
_SEVEN_BIT = re.compile(r"2022|utf-?(?:7|16)", re.IGNORECASE)


def decode_text(data: bytes, charset: str = "") -> str:
    """Decode as a browser would, except that valid UTF-8 wins over its label.

    Gateways, Gmail's API among them, transcode a body and keep the old label.
    """
    if not (_SEVEN_BIT.search(charset) and (data.isascii() or b"\0" in data)):
        try:
            return data.decode().removeprefix("\ufeff").replace("\0", "")
        except UnicodeDecodeError:
            pass
    if not _LABEL.fullmatch(charset):
        charset = "windows-1252"
    # The mail parser knows the labels that mail uses; Python's codecs miss many.
    labelled = b"Content-Type: text/plain; charset=%s\r\n\r\n%s" % (charset.encode(), data)
    return "".join(parse_email(labelled).text_plain).replace("\0", "")
