"""A message without its attachments, put together from the part tree of Gmail's `full` format.

The result is MIME again, so that one parser reads all mail.
"""

import base64
from email.message import Message

from msgspec.structs import replace

from index.labels import DRAFT
from ingest.base64_text import from_base64
from ingest.gmail import responses
from ingest.gmail.responses import Json
from ingest.mime.body import CALENDAR_TYPES
from ingest.mime.wrappers import SIGNED, TNEF
from ingest.provider import Fetched, ProviderError


class NoOutline(ProviderError):
    """The part tree lacks something that the index keeps, so the whole message is needed."""


def read(answer: Json) -> Fetched:
    message, sizes = responses.message(answer, raw=False), dict[str, int]()
    if DRAFT in message.labels or "payload" not in answer:
        raise NoOutline
    return replace(message, raw=_written(answer["payload"], sizes), part_sizes=sizes)


def _written(part: Json, sizes: dict[str, int]) -> bytes:
    body, children, kind = part.get("body") or {}, part.get("parts") or (), part.get("mimeType", "")
    # Gmail has decoded the headers, so a stranger's value could hold a line break.
    headers = [
        (one["name"], " ".join(one["value"].splitlines())) for one in part.get("headers", ())
    ]
    headers = [one for one in headers if one[0].lower() != "content-transfer-encoding"]
    content_type = Message()
    content_type["content-type"] = next(
        (v for n, v in headers if n.lower() == "content-type"), kind
    )
    if not kind.startswith("multipart/"):
        sizes[part.get("partId", "")] = int(body.get("size") or 0)
    if kind.startswith("multipart/"):
        if not (boundary := content_type.get_boundary()):
            raise NoOutline
        line = f"\r\n--{boundary}".encode()
        content = b"".join(line + b"\r\n" + _written(one, sizes) for one in children) + line + b"--"
    elif children:
        content = _written(children[0], sizes)
    elif "data" in body:
        # Gmail has recoded the text to UTF-8, and left the header as it was.
        if content_type.get_content_charset() not in (None, "utf-8"):
            content_type.set_param("charset", "utf-8")
            headers = [one for one in headers if one[0].lower() != "content-type"]
            headers.append(("Content-Type", content_type["content-type"]))
        headers.append(("Content-Transfer-Encoding", "base64"))
        content = base64.encodebytes(from_base64(body["data"]))
    elif body.get("size") and _is_read_as_text(kind, part.get("filename", "")):
        raise NoOutline
    else:
        content = b""
    return "".join(f"{name}: {value}\r\n" for name, value in headers).encode() + b"\r\n" + content


def _is_read_as_text(kind: str, filename: str) -> bool:
    is_opened = kind in ("message/rfc822", *CALENDAR_TYPES, *SIGNED, *TNEF)
    return is_opened or (kind in ("text/plain", "text/html") and not filename)
