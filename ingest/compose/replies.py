"""Replies and forwards: to whom, from which address, and in which thread."""

import re
from collections.abc import Iterable, Sequence
from html import escape

from index.errors import Invalid
from index.records import Address, Body, Nature
from index.triage.profile import mailbox_of
from ingest.compose.addresses import deliverable, format_addresses, people_in
from ingest.compose.headers import ids_in, tamed
from ingest.compose.letter import Letter, mirror_as_html
from ingest.compose.reading import read_letter
from ingest.mime import describe, header, read_body
from ingest.mime.envelope import DELIVERED_TO
from ingest.mime.text import split_text

MAX_REFERENCES = 50

_FORWARDED = "---------- Forwarded message ---------"


def reply_to(thread: Sequence[Body], mine: Sequence[Address], *, reply_all: bool) -> Letter:
    """An empty reply to a thread (oldest first, no drafts). `to` is empty if nobody is left.

    `mine` holds the addresses that the inbox can send as, the primary one first.
    """
    if not thread:
        raise Invalid("This thread has no message to reply to.")
    own = {_mailbox(person.address) for person in mine}
    parent = answered = None
    for body in reversed(thread):
        is_mine = any(_mailbox(p.address) in own for p in people_in(body.headers, "from"))
        if is_mine or describe(body).envelope.nature != Nature.MACHINE_REPLY:
            parent = parent or body
            if not is_mine:
                answered = body
                break
    if parent is None:
        parent = answered = thread[-1]

    seen: set[str] = set()

    def others(*names: str) -> list[Address]:
        head = (answered or parent).headers
        found = []
        for person in (person for name in names for person in people_in(head, name)):
            address = deliverable(person.address)
            if address and _mailbox(address) not in own and address.lower() not in seen:
                seen.add(address.lower())
                found.append(Address(tamed(person.name), address))
        return found

    if answered:
        to = others("reply-to") or others("from")
        to += others("to") if reply_all else []
    else:
        # A contact form writes in my own name, and puts the visitor in Reply-To.
        to = others("to") if reply_all else others("to", "cc")
        to = to or others("cc") or others("reply-to")
    cc = others("cc") if reply_all else []
    letter = Letter(
        sender=_alias(answered, thread, mine),
        to=to or cc,
        cc=cc if to else [],
        subject=_prefixed("Re", r"re\s?:", header(parent.headers, "subject")),
    )
    # A message without an id cannot be referred to, but one before it can.
    for body in (parent, *reversed(thread)):
        if _thread_under(letter, body):
            break
    return letter


def forward(raw: bytes, note: str, mine: Sequence[Address]) -> Letter:
    """A forward of this message, with its files and images and as yet no recipients."""
    original, body = read_letter(raw, unwrap=True), read_body(raw)
    facts = {
        "From": format_addresses(people_in(body.headers, "from")),
        "Date": header(body.headers, "date"),
        "Subject": original.subject,
        "To": format_addresses(original.to),
        "Cc": format_addresses(original.cc),
    }
    block = [_FORWARDED, *(f"{name}: {value}" for name, value in facts.items() if value)]
    opening = f"{note}\n\n" if note else ""
    text, html = original.text, None
    if original.html is not None:
        # The plain part may be a stub that only says to open the HTML.
        text = text if body.problem else split_text(body.root)[0]
        html = (
            f'{mirror_as_html(opening)}<div class="gmail_quote"><div class="gmail_attr">'
            f"{'<br>'.join(map(escape, block))}</div><br>{original.html}</div>"
        )
    letter = Letter(
        sender=_alias(body, [body], mine),
        subject=_prefixed("Fwd", r"fwd?\s?:", original.subject),
        text=opening + "\n".join([*block, "", text]),
        html=html,
        files=original.files,
        inline=original.inline,
    )
    _thread_under(letter, body)
    return letter


def _alias(
    received: Body | None, thread: Sequence[Body], mine: Sequence[Address]
) -> Address | None:
    """The address of mine that was written to, else the one I last used here, else the primary."""
    exact = {person.address.lower(): person for person in mine}
    loose = {_mailbox(person.address): person for person in reversed(mine)}

    def among(bodies: Iterable[Body], *names: str) -> list[Address]:
        people = (p for body in bodies for name in names for p in people_in(body.headers, name))
        found = (exact.get(p.address.lower()) or loose.get(_mailbox(p.address)) for p in people)
        return [person for person in found if person]

    incoming = [received] if received else []
    choices = (
        among(incoming, "to", "cc", "bcc")
        # All mail is delivered to the primary address in the end, so that says nothing.
        or [person for person in among(incoming, *DELIVERED_TO) if person != mine[0]]
        or among(reversed(thread), "from")
        or mine
    )
    return choices[0] if choices else None


def _mailbox(address: str) -> str:
    return mailbox_of(deliverable(address) or address)


def _prefixed(prefix: str, present: str, subject: str) -> str:
    subject = tamed(subject)
    return subject if re.match(present, subject, re.I) else f"{prefix}: {subject}".strip()


def _thread_under(letter: Letter, parent: Body) -> bool:
    ids = ids_in(header(parent.headers, "message-id"))
    if not ids:
        return False
    earlier = ids_in(header(parent.headers, "references"))
    earlier = earlier or ids_in(header(parent.headers, "in-reply-to"))[:1]
    chain = [*dict.fromkeys(each for each in earlier if each != ids[0]), ids[0]]
    # The first id names the thread and the last ones place the reply, so the middle can go.
    del chain[1 : max(1, len(chain) - MAX_REFERENCES + 1)]
    letter.in_reply_to, letter.references = ids[0], chain
    return True
