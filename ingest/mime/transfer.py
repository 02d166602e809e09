"""Content-Transfer-Encoding, decoded as far as damaged content allows."""

import binascii
import re

# Lists append a plain footer to base64 content.
_NOT_BASE64 = re.compile(rb"\n(?:--|__)")
_OUTSIDE_ALPHABET = re.compile(rb"[^A-Za-z0-9+/]+")
_PADDED_SOFT_BREAK = re.compile(rb"=[ \t]+(?=\r?\n)")


def decode_transfer(data: bytes, encoding: str) -> bytes:
    if encoding == "base64":
        footer = _NOT_BASE64.search(data)
        return decode_base64(data[: footer.start()] if footer else data)
    if encoding == "quoted-printable":
        return binascii.a2b_qp(_PADDED_SOFT_BREAK.sub(b"=", data))
    return data


def decode_base64(data: bytes) -> bytes:
    data = data.partition(b"=")[0]
    try:
        return binascii.a2b_base64(data + b"==")
    except binascii.Error:
        # Cut off one character into a group of four.
        return binascii.a2b_base64(_OUTSIDE_ALPHABET.sub(b"", data)[:-1])
