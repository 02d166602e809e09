"""Gmail's batch format: several GETs in one multipart request.

Google's `BatchHttpRequest` fails as a whole when one part is missing or malformed, and holds
several copies of the answer while it parses. Here a part stands or falls alone.
"""

import re
import uuid
from collections.abc import Sequence
from email.message import Message
from typing import NamedTuple
from urllib.parse import urlsplit

_HEAD_BYTES = 16_384
_BLANK_LINE = re.compile(rb"\r?\n\r?\n")
_NUMBER = re.compile(rb"^content-id:\s{0,9}<[^>]{0,200}\+\s{0,9}(\d{1,4})>", re.I | re.M)
_STATUS = re.compile(rb"^HTTP/[\d.]{1,3} (\d{3})", re.M)
_RETRY_AFTER = re.compile(rb"^retry-after: ?([ -~]+)", re.I | re.M)


class Answer(NamedTuple):
    status: int
    retry_after: str | None
    content: bytes


def pack(urls: Sequence[str]) -> tuple[str, bytes]:
    """Return the content type and the body, laid out as Google's own client lays them out."""
    boundary = uuid.uuid4().hex
    parts = [
        f"--{boundary}\n"
        "Content-Type: application/http\n"
        "Content-Transfer-Encoding: binary\n"
        f"Content-ID: <{boundary[:8]} + {number}>\n\n"
        f"GET {url.path}?{url.query} HTTP/1.1\n"
        "Accept: application/json\n"
        f"Host: {url.netloc}\n\n\n"
        for number, url in enumerate(map(urlsplit, urls))
    ]
    body = "".join(parts) + f"--{boundary}--\n"
    return f'multipart/mixed; boundary="{boundary}"', body.encode()


def unpack(content_type: str, body: bytes) -> dict[int, Answer]:
    """The readable answers, by the position of their request."""
    header = Message()
    header["Content-Type"] = content_type
    boundary = header.get_boundary()
    if not boundary:
        return {}
    answers = {}
    for part in body.split(b"--" + boundary.encode()):
        number = _NUMBER.search(part, 0, _HEAD_BYTES)
        status = _STATUS.search(part, 0, _HEAD_BYTES)
        blank = status and _BLANK_LINE.search(part, status.end(), _HEAD_BYTES)
        if number and status and blank:
            wait = _RETRY_AFTER.search(part, status.end(), blank.start())
            answers[int(number[1])] = Answer(
                int(status[1]), wait[1].decode() if wait else None, part[blank.end() :]
            )
    return answers
