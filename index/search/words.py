"""What goes into the FTS5 word index."""

from collections.abc import Iterable
from functools import lru_cache
from hashlib import blake2b

from index.records import Address, ParsedMail, Part
from index.search.folding import fold
from index.triage.profile import mailbox_of

# The first column's positions are stored shortest.
COLUMNS = (
    "body",
    "subject",
    "sender",
    "recipient",
    "cc",
    "bcc",
    "reply_to",
    "filename",
    "list",
    "deliveredto",
    "rfc822msgid",
)
SCHEMA = (
    f"CREATE VIRTUAL TABLE words USING fts5({', '.join(COLUMNS)}, "
    "content='', columnsize=0, tokenize='ascii')"
)

# Folding removes this sign, so no text or query can spell a word that has it.
_RESERVED = "¶"


def words_of(mail: ParsedMail) -> tuple[str, ...]:
    """One text for each of `COLUMNS`. Deleting a message from the index needs the same texts."""
    envelope = mail.envelope
    return (
        f" {_RESERVED} ".join(map(fold, [mail.text, *(file.text for file in mail.files or ())])),
        fold(envelope.subject),
        _senders(mail),
        _people(envelope.to),
        _people(envelope.cc),
        _people(envelope.bcc),
        _people(envelope.reply_to),
        f" {_RESERVED} ".join(map(fold, _filenames(mail.body.root))),
        fold(envelope.list_id),
        _people(Address("", address) for address in envelope.delivered_to),
        whole_word(envelope.rfc_message_id) if envelope.rfc_message_id else "",
    )


def whole_word(value: str) -> str:
    """One word that stands for all of a value, punctuation included."""
    return _RESERVED + blake2b(value.lower().encode(errors="replace"), digest_size=8).hexdigest()


@lru_cache(maxsize=8192)
def mailbox_word(address: str) -> str:
    """What `me` looks for: as a phrase, ann@example.com would also find mary.ann@example.com."""
    return whole_word(mailbox_of(address))


def _people(people: Iterable[Address]) -> str:
    return " ".join(map(_person, people))


def _person(one: Address) -> str:
    # The mailbox word also keeps a phrase from running on into the next person.
    return f"{fold(one.name)} {fold(one.address)} {mailbox_word(one.address)}"


def _senders(mail: ParsedMail) -> str:
    """The author and, where a group relayed the mail, the group's From line too."""
    author = mail.envelope.sender
    written = next((value for name, value in mail.body.headers if name.lower() == "from"), "")
    relay = "" if author.address in written.lower() else fold(written)
    return f"{_person(author)} {relay}"


def _filenames(root: Part) -> list[str]:
    parts = [root]
    for part in parts:
        parts.extend(part.children)
    return [part.filename for part in parts if part.filename]
