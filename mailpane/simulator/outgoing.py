"""What Gmail checks and changes in mail that its user writes."""

import re
import secrets
import textwrap
from collections.abc import Iterable
from email import message_from_bytes, policy
from email.message import Message
from email.utils import formataddr, formatdate, getaddresses

from mailpane.simulator import mime
from mailpane.simulator.errors import GmailError
from mailpane.simulator.message import StoredMessage

LARGEST_MESSAGE = 36_700_160
_MOST_RECIPIENTS = 500


def _addresses(headers: Message, name: str) -> list[str]:
    values = [value for value in mime.values(headers, name) if value]
    return [address.lower() for _, address in getaddresses(values) if address]


def recipients(headers: Message) -> set[str]:
    found = set()
    for name in ("To", "Cc", "Bcc"):
        for address in _addresses(headers, name.lower()):
            if not re.fullmatch(r"[^@]+@[^@\s]+", address):
                raise GmailError(400, f"Invalid {name} header")
            found.add(address)
    if not found:
        raise GmailError(400, "Recipient address required")
    if len(found) > _MOST_RECIPIENTS:
        raise GmailError(400, "Too many recipients")
    return found


def continues(raw: bytes, thread: Iterable[StoredMessage]) -> bool:
    """A thread id is not enough: both reply headers and the subject must agree with it."""
    headers = mime.parse_headers(raw)
    replied = mime.message_ids(headers, "in-reply-to")
    references = mime.message_ids(headers, "references")
    named = {*replied, *references} if replied and references else set()
    return any(
        named.intersection(mime.message_ids(earlier, "message-id"))
        and mime.topic(earlier) == mime.topic(headers)
        for earlier in (message.headers() for message in thread)
    )


def stamp(raw: bytes, name: str, addresses: list[str], now: float, new_message_id: bool) -> bytes:
    """Fills in Date and Message-ID. A From that is not among `addresses` becomes the first."""
    headers = mime.parse_headers(raw)
    if set(_addresses(headers, "from")).isdisjoint(address.lower() for address in addresses):
        raw = _with_header(raw, "From", formataddr((name, addresses[0])))
    if "date" not in headers:
        raw = _with_header(raw, "Date", formatdate(now, usegmt=True))
    if new_message_id or "message-id" not in headers:
        raw = _with_header(raw, "Message-ID", _new_message_id())
    return raw


def rewritten(raw: bytes) -> bytes:
    """A draft as Gmail may store it: the text wrapped, the HTML reworked, the Message-ID new."""
    message = message_from_bytes(raw, policy=policy.SMTP)
    if (plain := message.get_body(["plain"])) is not None:
        lines = plain.get_content().splitlines()
        plain.set_content("\n".join(textwrap.fill(line, 70) for line in lines))
    if (html := message.get_body(["html"])) is not None:
        html.set_content(f'<div dir="ltr">{html.get_content()}</div>', subtype="html")
    return _with_header(message.as_bytes(), "Message-ID", _new_message_id())


def _new_message_id() -> str:
    return f"<{secrets.token_hex(16)}@mail.simulator.example>"


def _with_header(raw: bytes, name: str, value: str) -> bytes:
    """Edits the bytes, since writing a parsed message out again would change other parts."""
    head, body = mime.split(raw)
    line_end = "\r\n" if b"\r\n" in head else "\n"
    others = re.sub(rf"(?im)^{name}:.*\n?(?:[ \t].*\n?)*".encode(), b"", head)
    return f"{name}: {value}{line_end}".encode() + others + body
