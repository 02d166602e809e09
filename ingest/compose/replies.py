"""Replies and forwards: to whom, from which address, and in which thread."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from index.errors import Invalid
from index.records import Address, Alias, Body, Nature
from ingest.compose.addresses import deliverable, people_in
from ingest.compose.headers import ids_in, tamed
from ingest.compose.letter import Letter
from ingest.compose.quoting import forwarded
from ingest.compose.reading import read_letter
from ingest.compose.sections import Sections, joined
from ingest.compose.senders import alias_in_thread, mailbox
from ingest.compose.words import Words
from ingest.mime import describe, header, read_body

MAX_REFERENCES = 50

_FORWARD = re.compile(r"\s*fwd?\s?:", re.I)
_REPLY = re.compile(r"re\s?:", re.I)


class Reply(NamedTuple):
    letter: Letter
    """With no body. `to` is empty if nobody is left."""
    answers: int
    """The position in the thread of the message that gave the recipients, and may be quoted."""
    left_out: list[str]
    """Addresses that belong in it, but that mail cannot be sent to."""


def is_forward(subject: str) -> bool:
    return _FORWARD.match(subject) is not None


def latest_to_answer(thread: Sequence[Body], mine: Sequence[Alias]) -> int:
    """The position of the last message that is part of the conversation."""
    return _conversation(thread, mine)[-1]


def reply_to(
    thread: Sequence[Body], mine: Sequence[Alias], *, reply_all: bool, at: int | None = None
) -> Reply:
    """A reply in a thread (oldest first, no drafts): to the message at `at`, or to the latest.

    `mine` holds the addresses that the inbox can send as, the primary one first.
    """
    candidates = _conversation(thread, mine) if at is None else [at]
    theirs = [each for each in candidates if not _is_mine(thread[each], mine)]
    # After my own message, a reply still answers the other person, and one to all follows mine.
    answers = theirs[-1] if theirs and not reply_all else candidates[-1]
    to, cc, left_out = _addressees(thread[answers], mine, reply_all)
    if not to and theirs and answers != theirs[-1]:
        to, cc, left_out = _addressees(thread[answers := theirs[-1]], mine, reply_all)
    parent, earlier = thread[candidates[-1]], thread[: candidates[-1] + 1]
    letter = Letter(
        sender=alias_in_thread(thread[theirs[-1]] if theirs else None, earlier, mine).person,
        to=to,
        cc=cc,
        subject=_prefixed("Re", _REPLY, header(parent.headers, "subject")),
    )
    # A message without an id cannot be referred to, but one before it can.
    for body in reversed(earlier):
        if _thread_under(letter, body):
            break
    return Reply(letter, answers, left_out)


def forward(raw: bytes, mine: Sequence[Alias]) -> Letter:
    """A forward of this message, with its files and images and as yet no recipients or note."""
    original, body = read_letter(raw, unwrap=True), read_body(raw)
    letter = Letter(
        sender=alias_in_thread(body, [body], mine).person,
        subject=_prefixed("Fwd", _FORWARD, original.subject),
        files=original.files,
    )
    _thread_under(letter, body)
    return joined(letter, Sections(Words(), quoted=forwarded(original, body)), original.inline)


def _conversation(thread: Sequence[Body], mine: Sequence[Alias]) -> list[int]:
    """Without automatic replies, and without my forwards, which went to someone else."""
    if not thread:
        raise Invalid("This thread has no message to reply to.")

    def belongs(at: int, body: Body) -> bool:
        if _is_mine(body, mine):
            return at == 0 or not is_forward(header(body.headers, "subject"))
        return describe(body).envelope.nature != Nature.MACHINE_REPLY

    return [at for at, body in enumerate(thread) if belongs(at, body)] or [len(thread) - 1]


def _is_mine(body: Body, mine: Sequence[Alias]) -> bool:
    own = {mailbox(alias.address) for alias in mine}
    return any(mailbox(person.address) in own for person in people_in(body.headers, "from"))


def _addressees(
    body: Body, mine: Sequence[Alias], reply_all: bool
) -> tuple[list[Address], list[Address], list[str]]:
    own = {mailbox(one) for alias in mine for one in (alias.address, alias.reply_to) if one}
    seen: set[str] = set()
    left_out: list[str] = []

    def others(name: str) -> list[Address]:
        found = []
        for person in people_in(body.headers, name):
            address = deliverable(person.address)
            if not address and person.address:
                left_out.append(person.address[:200])
            elif address and mailbox(address) not in own and address.lower() not in seen:
                seen.add(address.lower())
                found.append(Address(tamed(person.name), address))
        return found

    if _is_mine(body, mine):
        # A contact form writes in my own name, and puts the visitor in Reply-To.
        to = others("to") or others("cc") or others("reply-to")
    elif reply_all and (to := others("mail-followup-to")):
        return to, [], left_out  # Its author has said who "all" are.
    else:
        to = others("reply-to") or others("from")
        to += others("to") if reply_all else []
    cc = others("cc") if reply_all else []
    return to or cc, cc if to else [], list(dict.fromkeys(left_out))


def _prefixed(prefix: str, present: re.Pattern[str], subject: str) -> str:
    subject = tamed(subject)
    return subject if present.match(subject) else f"{prefix}: {subject}".strip()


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
