"""A draft as it is sent: its envelope, the bytes that leave, and the copy that is kept."""

import re
from email.utils import formatdate, make_msgid
from typing import NamedTuple

from ingest.compose.addresses import deliverable, people_in
from ingest.mime import header, read_headers
from ingest.provider import Rejected

_REST_OF_FIELD = rb"[ \t]*:.*\n(?:[ \t].*\n)*"
_DATE = re.compile(rb"(?im)^date" + _REST_OF_FIELD)
_MESSAGE_ID = re.compile(rb"(?im)^message-id" + _REST_OF_FIELD)
_BCC = re.compile(rb"(?im)^(?:resent-)?bcc" + _REST_OF_FIELD)
# Notes that mail programs keep in their drafts. They can name an account or a local folder.
_NOTES = re.compile(
    rb"(?im)^(?:fcc|x-(?:mozilla-[\w-]*|identity-key|account-key))" + _REST_OF_FIELD
)


class Outgoing(NamedTuple):
    sender: str
    recipients: list[str]
    sent: bytes
    """Without Bcc."""
    kept: bytes


def with_crlf(raw: bytes) -> bytes:
    """A bare CR or LF could end the message early at a server that reads it as a line end."""
    raw = re.sub(rb"\r\n|\r|\n", b"\r\n", raw)
    return raw if raw.endswith(b"\r\n") else raw + b"\r\n"


def with_new_message_id(raw: bytes, own_address: str) -> bytes:
    head, _, content = with_crlf(raw).partition(b"\r\n\r\n")
    field = f"Message-ID: {make_msgid(domain=own_address.rpartition('@')[2])}\r\n".encode()
    return field + _MESSAGE_ID.sub(b"", head.removesuffix(b"\r\n") + b"\r\n") + b"\r\n" + content


def outgoing(draft: bytes, own_address: str, now: float) -> Outgoing:
    # The recipients are read as the guards read them, before any line end is changed.
    headers = read_headers(draft)
    people = [one for name in ("to", "cc", "bcc") for one in people_in(headers, name)]
    authors = [one.address for one in people_in(headers, "from")]
    sender = deliverable(next(iter(authors), own_address))
    unusable = [one.address or one.name for one in people if not deliverable(one.address)]
    if unusable or not sender:
        named = ", ".join(unusable or authors)[:500]
        raise Rejected(f"{named} is not an address that mail can reach. Nothing was sent.", 400, "")
    head, _, content = with_crlf(draft).partition(b"\r\n\r\n")
    added = [f"Date: {formatdate(now, usegmt=True).replace('GMT', '+0000')}"]
    if not authors:
        added.append(f"From: {sender}")
    if not header(headers, "message-id"):
        added.append(f"Message-ID: {make_msgid(domain=sender.rpartition('@')[2])}")
    head = _NOTES.sub(b"", _DATE.sub(b"", head.removesuffix(b"\r\n") + b"\r\n"))
    head = "".join(f"{line}\r\n" for line in added).encode() + head
    recipients = {one.address.lower(): deliverable(one.address) or "" for one in people}
    sent, kept = (its + b"\r\n" + content for its in (_BCC.sub(b"", head), head))
    return Outgoing(sender, list(recipients.values()), sent, kept)
