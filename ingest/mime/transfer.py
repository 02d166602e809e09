"""Content-Transfer-Encoding, decoded as far as damaged content allows."""

import binascii
import re

import pybase64

# Lists append a plain footer to base64 content.
_NOT_BASE64 = re.compile(rb"\n(?:--|__)")
_OUTSIDE_ALPHABET = re.sub(rb"[A-Za-z0-9+/]", b"", bytes(range(256)))
_PADDED_SOFT_BREAK = re.compile(rb"=[ \t]+(?=\r?\n)")


def decode_transfer(data: bytes, encoding: str) -> bytes:
    if encoding == "base64":
        footer = (b"-" in data or b"_" in data) and _NOT_BASE64.search(data)
        return decode_base64(data[: footer.start()] if footer else data)
    if encoding == "quoted-printable":
        return binascii.a2b_qp(_PADDED_SOFT_BREAK.sub(b"=", data))
    return data


def decode_base64(data: bytes) -> bytes:
    data = data.partition(b"=")[0].translate(None, _OUTSIDE_ALPHABET)
    if len(data) % 4 == 1:
        data = data[:-1]  # It was cut off one character into a group of four.
    # Unlike the standard library, this lets other threads run during a large file.
    return pybase64.b64decode(data + b"=" * (-len(data) % 4), validate=True)
