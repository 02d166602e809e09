"""What hides a message's text or files inside one part: a signature, winmail.dat, or uuencoding."""

import binascii
import logging
import re
from typing import NamedTuple

SIGNED = ("application/pkcs7-mime", "application/x-pkcs7-mime")
TNEF = ("application/ms-tnef", "application/vnd.ms-tnef")

_TNEF_SIGNATURE = b"\x78\x9f\x3e\x22"
_MOST_TNEF_WORK = 2 << 30
"""tnefparse copies the rest of the file for each attribute. This bounds the bytes copied."""
_UUENCODED = re.compile(
    rb"^begin [0-7]{3,4} ([^\r\n]{1,255})\r?\n((?>[ -`]{0,86}+\r?\n)++)end[ \t]*\r?$", re.M
)

logging.getLogger("tnefparse").disabled = True  # Its messages quote the file.


class Piece(NamedTuple):
    content_type: str
    filename: str
    data: bytes


def signed_content(data: bytes) -> bytes | None:
    """The MIME entity in an S/MIME signature (RFC 8551, 3.5.2). The signature is not checked."""
    from asn1crypto.cms import ContentInfo

    try:
        content = ContentInfo.load(data)["content"]["encap_content_info"]["content"].native
    except (ValueError, TypeError, KeyError, RecursionError):
        return None
    return content if isinstance(content, bytes) else None


def is_tnef(data: bytes) -> bool:
    return data.startswith(_TNEF_SIGNATURE)


def tnef_pieces(data: bytes, *, with_text: bool) -> list[Piece]:
    """Empty if it is damaged, or holds nothing but Outlook's formatting."""
    from tnefparse import TNEF as Tnef

    if not is_tnef(data) or _is_too_costly(data):
        return []
    try:
        tnef = Tnef(data, do_checksum=False)
        pieces = [
            Piece("application/octet-stream", str(one.long_filename()).strip("\0"), bytes(one.data))
            for one in tnef.attachments
            if one.data
        ]
        if with_text and (text := tnef.htmlbody or tnef.body):
            kind = "text/html" if tnef.htmlbody else "text/plain"
            charset, text = ("utf-8", text.encode()) if isinstance(text, str) else ("", text)
            pieces.insert(0, Piece(f"{kind}; charset={charset}", "", bytes(text)))
    except Exception:  # The library raises whatever a damaged file makes it meet.
        return []
    return pieces


def _is_too_costly(data: bytes) -> bool:
    at, work = 6, 0
    while at < len(data) and work <= _MOST_TNEF_WORK:
        work += max(len(data) - at, 100_000)
        at += 11 + int.from_bytes(data[at + 5 : at + 9], "little")
    return work > _MOST_TNEF_WORK


def uuencoded_pieces(text: bytes, content_type: str) -> list[Piece]:
    """The text without its uuencoded files, and then those. Empty if it has none."""
    files = []

    def take(block: re.Match[bytes]) -> bytes:
        try:
            lines = (line for line in block[2].splitlines() if line.strip())
            # Some programs pad a line past the length that its first character gives.
            data = b"".join(
                binascii.a2b_uu(line[: 1 + (((line[0] - 32) & 63) * 4 + 2) // 3]) for line in lines
            )
        except binascii.Error:
            return block[0]
        name = block[1].decode(errors="replace").strip().replace("\\", "/").rpartition("/")[2]
        files.append(Piece("application/octet-stream", name, data))
        return b""

    rest = _UUENCODED.sub(take, text)
    return [Piece(content_type, "", rest), *files] if files else []
