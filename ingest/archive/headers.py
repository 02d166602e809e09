"""What the first pass learns from a message's headers, and the id that follows from it."""

import re
from collections.abc import Iterable
from functools import lru_cache
from hashlib import sha256

from msgspec import Struct

from ingest.archive import mbox
from ingest.archive.dates import date_ms
from ingest.mime import parse_addresses, read_headers
from ingest.mime.headers import first_fields

_WANTED = re.compile(
    rb"\n(?:from|to|cc|date|subject|message-id|in-reply-to|references|delivered-to|list-id"
    rb"|list-post|x-mailing-list|status|x-(?:gm-thrid|gmail-labels|status|mozilla-status2?|folder))"
    rb" ?:[^\n]*(?>\n[ \t][^\n]*)*+",
    re.I,
)
_MESSAGE_ID = re.compile(r"<([^<>]{1,500})>")
_PREFIX = re.compile(
    r"\s*(?:(\[[^\]]{1,40}\])|(?:re|aw|sv|antw|odp|res|rif|r|ynt|отв|回复|回覆|答复|返信|답장"
    r"|fwd?|wg|tr|rv|enc|转发|転送|automatic reply)\s?(?:\[\d+\]|\(\d+\))?\s?[:：])"
)
_MAX_REFERENCES = 50
_MAX_PEOPLE = 100
_STAMP_DIGITS = 6


class ScannedHeaders(Struct, gc=False):
    """The headers that merging copies and threading need."""

    sender: str
    recipients: tuple[str, ...]
    date_ms: int | None
    message_id: str
    references: list[str]
    topic: str
    """The subject in lower case, without "Re:" and the like."""
    is_reply: bool
    is_tagged: bool
    """The subject starts with a list's tag, such as "[dev]"."""
    stamp: str
    """A hash of sender, recipients, date and subject. Every copy of a message has the same."""


def read_fields(head: bytes) -> dict[str, str]:
    # Decoding only the few headers that matter halves the pass over Takeout mail.
    return first_fields(read_headers(b"".join(_WANTED.findall(b"\n" + head))[1:] + b"\n\n"))


def addresses(value: str) -> tuple[str, ...]:
    return _remembered_addresses(value) if len(value) < 500 else _addresses(value)


def _addresses(value: str) -> tuple[str, ...]:
    return tuple(one.address for one in parse_addresses(value) if one.address)[:_MAX_PEOPLE]


_remembered_addresses = lru_cache(maxsize=8192)(_addresses)


def scan_headers(fields: dict[str, str]) -> ScannedHeaders:
    author = fields.get("from", "")
    sender = next(iter(addresses(author)), "")
    recipients = addresses(fields.get("to", "")) + addresses(fields.get("cc", ""))
    date = date_ms(fields.get("date", ""))
    subject = " ".join(fields.get("subject", "").split())
    message_id = fields.get("message-id", "")
    message_id = next(iter(_message_ids(message_id)), message_id.strip("<> "))
    references = _message_ids(f"{fields.get('references', '')} {fields.get('in-reply-to', '')}")
    if len(references) > _MAX_REFERENCES:
        del references[1 : 1 - _MAX_REFERENCES]
    topic, is_reply, is_tagged = _topic(subject[:500].casefold())
    # Copies can differ in Message-ID, so it counts only where there is no date to go by.
    stamp = _hash((sender or author, *sorted(recipients), str(date or message_id), subject))
    is_reply = is_reply or bool(references)
    return ScannedHeaders(
        sender, recipients, date, message_id, references, topic, is_reply, is_tagged, stamp
    )


def content_id(headers: ScannedHeaders, raw: bytes, body_start: int) -> str:
    """The same for every copy, whatever its line ends, padding and `>From` escapes.

    Ids are stored: after a change here or to the stamp, importing again would double mail.
    """
    # The bound applies after line ends are removed, so copies cut at the size limit still agree.
    bound = mbox.MAX_MESSAGE_BYTES // 10
    digest = sha256(bare(raw[body_start : body_start + 2 * bound])[:bound])
    digest.update(headers.stamp.encode())
    return headers.stamp[:_STAMP_DIGITS] + digest.hexdigest()[: 16 - _STAMP_DIGITS]


def bare(text: bytes) -> bytes:
    return text.translate(None, b"\r\n\t >")


def is_content_id(mail_id: str, headers: ScannedHeaders) -> bool:
    return mail_id[:_STAMP_DIGITS] == headers.stamp[:_STAMP_DIGITS]


def _message_ids(value: str) -> list[str]:
    return list(dict.fromkeys(_MESSAGE_ID.findall("".join(value.split()))))


def _topic(subject: str) -> tuple[str, bool, bool]:
    """Tags stay, as "[bug 1] crash" and "[bug 2] crash" are different topics."""
    tags: dict[str, None] = {}
    position, is_reply = 0, False
    while prefix := _PREFIX.match(subject, position):
        position = prefix.end()
        if prefix[1]:
            tags[prefix[1]] = None
        else:
            is_reply = True
    tags.pop("[external]", None)
    return "".join(tags) + subject[position:].strip(), is_reply, bool(tags)


def _hash(parts: Iterable[str]) -> str:
    return sha256("\n".join(parts).encode(errors="replace")).hexdigest()[:16]
