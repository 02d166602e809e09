"""Reads mail as Gmail shows it.

This uses the standard library's parser, not Mailpane's, so that the two cannot share a bug.
"""

import html
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from email.errors import MessageError
from email.header import decode_header
from email.message import Message
from email.parser import BytesParser
from email.policy import compat32
from typing import cast

from mailpane.simulator.wire import Json, encode

_VERBATIM = compat32.clone(max_line_length=0, linesep="\r\n")
_ENCODED_WORDS = re.compile(r"(?:=\?[^?\s]+\?[bq]\?[^?]*\?=(?:\s+(?==\?))?)+", re.I)
_MARKUP = re.compile(r"<(style|script|title)\b.*?(?:</\1>|\Z)|<[^<>]*>", re.I | re.S)
_REPLY_PREFIXES = re.compile(r"(?:\s*(?:(?:re|fwd?|aw|sv)\s*:|\[[^\]]*\]))*", re.I)
_DEEPEST = 100


def parse(raw: bytes) -> Message:
    """Mail that nests too deeply to be written out again shows only its headers."""
    with suppress(RecursionError):
        message = BytesParser().parsebytes(raw)
        if all(part_id.count(".") < _DEEPEST for part_id, _ in walk(message)):
            return message
    return parse_headers(raw)


def parse_headers(raw: bytes) -> Message:
    return BytesParser().parsebytes(split(raw)[0], headersonly=True)


def split(raw: bytes) -> tuple[bytes, bytes]:
    """The header block with its blank line, and what follows."""
    blank = re.search(rb"(?:\A|\n)\r?\n", raw)
    end = blank.end() if blank else len(raw)
    return raw[:end], raw[end:]


def _text(data: bytes, charset: str | None) -> str:
    try:
        text = data.decode(charset if charset and charset != "us-ascii" else "utf-8")
    except (LookupError, ValueError):
        text = data.decode("cp1252", "replace")
    return text.encode(errors="replace").decode()


def _decode_words(match: re.Match[str]) -> str:
    try:
        pieces = decode_header(match[0])
    except (MessageError, ValueError):
        return match[0]
    return "".join(_text(p, charset) if isinstance(p, bytes) else p for p, charset in pieces)


def _unfolded(value: str) -> str:
    return re.sub(r"\r?\n", "", _text(value.encode("utf-8", "surrogateescape"), None)).strip()


def _readable(value: str) -> str:
    return _ENCODED_WORDS.sub(_decode_words, _unfolded(value))


def headers(part: Message) -> list[tuple[str, str]]:
    return [(name, _readable(value)) for name, value in part.raw_items()]


def header(part: Message, name: str) -> str:
    """The decoded values of the headers with this lower-case name."""
    return ", ".join(map(_readable, values(part, name)))


def values(part: Message, name: str) -> list[str]:
    """Undecoded, so that a comma in an encoded name cannot split an address."""
    return [_unfolded(value) for key, value in part.raw_items() if key.lower() == name]


def message_ids(part: Message, name: str) -> list[str]:
    value = header(part, name)
    return re.findall(r"<([^<>]+)>", value) or value.split()


def topic(part: Message) -> str:
    """The subject as threading compares it."""
    return " ".join(_REPLY_PREFIXES.sub("", header(part, "subject"), count=1).casefold().split())


def filename(part: Message) -> str:
    plain = Message()
    for name in ("content-type", "content-disposition"):
        for value in values(part, name):
            plain[name] = value
    try:
        return _ENCODED_WORDS.sub(_decode_words, plain.get_filename(""))
    except (TypeError, ValueError):
        return ""


def _children(part: Message, part_id: str) -> list[tuple[str, Message]]:
    nests = (
        part.get_content_maintype() == "multipart" or part.get_content_type() == "message/rfc822"
    )
    if not (nests and part.is_multipart()):
        return []
    prefix = f"{part_id}." if part_id else ""
    children = cast(list[Message], part.get_payload())
    return [(f"{prefix}{number}", child) for number, child in enumerate(children)]


def walk(part: Message, part_id: str = "") -> Iterator[tuple[str, Message]]:
    yield part_id, part
    for child_id, child in _children(part, part_id):
        yield from walk(child, child_id)


def _is_body(part: Message) -> bool:
    return part.get_content_type() in ("text/plain", "text/html") and not filename(part)


def content(part: Message) -> bytes:
    """A part's bytes. Gmail recodes a body to UTF-8 but leaves its charset header as it was."""
    if part.get_content_maintype() == "multipart":
        return b""
    if part.is_multipart():
        inner = cast(list[Message], part.get_payload())
        return b"".join(message.as_bytes(policy=_VERBATIM) for message in inner)
    data = cast(bytes | None, part.get_payload(decode=True)) or b""
    return _text(data, part.get_content_charset()).encode() if _is_body(part) else data


def texts(message: Message) -> Iterator[str]:
    for _, part in walk(message):
        if _is_body(part):
            text = content(part).decode()
            is_html = part.get_content_subtype() == "html"
            yield html.unescape(_MARKUP.sub(" ", text)) if is_html else text


def snippet(message: Message) -> str:
    words = next(filter(None, (text.split(None, 100)[:100] for text in texts(message))), [])
    return html.escape(" ".join(words)[:200]).replace("&#x27;", "&#39;")


def payload(
    part: Message, attachment_id: Callable[[str], str], detach_text: bool, part_id: str = ""
) -> Json:
    """The tree of the full format."""
    data = content(part)
    body: Json = {"size": len(data)}
    if data and _is_body(part) and not detach_text:
        body["data"] = encode(data)
    elif data:
        body["attachmentId"] = attachment_id(part_id)
    node = {
        "partId": part_id,
        "mimeType": part.get_content_type(),
        "filename": filename(part),
        "headers": [{"name": name, "value": value} for name, value in headers(part)],
        "body": body,
    }
    if children := _children(part, part_id):
        node["parts"] = [payload(child, attachment_id, detach_text, id) for id, child in children]
    return node
