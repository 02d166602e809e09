"""From a stored body to what lists, filters and ranking need."""

import re

from index.records import TEXT_RULES, Address, Body, Envelope, ParsedMail, Trait
from ingest.kinds import (
    READ_CHARS,
    Evidence,
    Tokens,
    author_header,
    nature_of,
    requests_of,
    traits_of,
)
from ingest.mime.addresses import parse_addresses
from ingest.mime.body import is_enclosure, read_body, walk
from ingest.mime.calendars import is_invitation
from ingest.mime.documents import documents
from ingest.mime.invisible import without_invisible
from ingest.mime.limits import MAX_ADDRESSES
from ingest.mime.text import join_texts, split_text
from ingest.mime.words import own_words, passed_on, snippet_of

_BRACKETED = re.compile(r"<([^<>]+)>")
_NOBODY = Address("", "")
DELIVERED_TO = ("delivered-to", "x-original-to", "x-forwarded-to", "envelope-to")


def parse_mail(raw: bytes) -> ParsedMail:
    """Read any bytes as mail. What cannot be read is named in `body.problem`."""
    return describe(read_body(raw))


def describe(body: Body) -> ParsedMail:
    """Derive the envelope and the text from a stored body alone."""
    lines: dict[str, list[str]] = {}
    for name, value in body.headers:
        lines.setdefault(name.lower(), []).append(value)
    fields = {name: values[0] for name, values in lines.items()}
    room = MAX_ADDRESSES

    def people(*names: str) -> list[Address]:
        nonlocal room
        found: list[Address] = []
        for name in names:
            for value in lines.get(name, ()):
                if value and len(found) < room:
                    found += parse_addresses(value)
        found = found[:room]
        room -= len(found)
        return found

    authors = parse_addresses(author_header(fields))
    sender = next((one for one in authors if one.address), authors[0] if authors else _NOBODY)
    reply_to = people("reply-to")
    delivered_to = [one.address for one in people(*DELIVERED_TO) if one.address]
    to, cc, bcc = people("to"), people("cc"), people("bcc")

    text, attached = split_text(body.root)
    words = own_words(text)
    parts = list(walk(body.root))
    evidence = Evidence(
        fields=fields,
        sender=sender,
        to=to,
        cc=cc,
        reply_to=reply_to,
        subject=without_invisible(fields.get("subject", "")),
        text=text,
        own_words=words.text,
        quotes=words.quotes,
        mime_types={part.mime_type for part in parts},
        has_files=any(map(is_enclosure, parts)),
        invites=any(is_invitation(part.summary) for part in parts),
    )
    nature, tokens = nature_of(evidence), Tokens(words.text[:READ_CHARS])
    requests = requests_of(evidence, nature, tokens)
    whole = join_texts(text, attached)
    envelope = Envelope(
        sender=sender,
        to=to,
        cc=cc,
        bcc=bcc,
        reply_to=reply_to,
        subject=evidence.subject,
        snippet=snippet_of(words.text) or snippet_of(passed_on(whole)),
        rfc_message_id=_identifier(fields.get("message-id", "")),
        list_id=_identifier(fields.get("list-id", "")).lower(),
        delivered_to=list(dict.fromkeys(delivered_to)),
        nature=nature,
        traits=traits_of(
            evidence, tokens, requests.traits | Trait.NAMES_A_DAY.value * bool(requests.due)
        ),
        ask=requests.ask,
        promise=requests.promise,
        due=requests.due,
    )
    if len(parts) > 1 or body.root.filename:
        envelope.traits |= Trait.HAS_DOCUMENTS * bool(documents(body.root))
    return ParsedMail(body, envelope, whole, TEXT_RULES, words.quoted_from)


def _identifier(value: str) -> str:
    bracketed = _BRACKETED.search(value)
    return (bracketed[1] if bracketed else value).strip("<> ")
