"""What a message is, between the parser and the stores."""

from enum import IntEnum, IntFlag
from typing import Literal, NamedTuple

from msgspec import Struct, json

Kind = Literal["person", "newsletter", "automated"]


class Address(Struct, frozen=True, array_like=True):
    name: str
    address: str
    """Lower case. Empty if the header named nobody that mail could reach."""


class Alias(Address, frozen=True):
    """An address that an account may send from."""

    reply_to: str = ""
    signature: str = ""
    """As HTML."""
    is_default: bool = False
    """New mail is sent from it. If none is marked, the account's own address is used."""

    @property
    def person(self) -> Address:
        return Address(self.name, self.address)


_decode_addresses = json.Decoder(list[Address]).decode


class Part(Struct, omit_defaults=True):
    """A node of the MIME tree. Field names are part of the stored format."""

    part_id: str
    """As Gmail numbers them: "" for the root, then "0", "1", "1.0"."""
    mime_type: str
    filename: str = ""
    size: int = 0
    content_id: str = ""
    disposition: str = ""
    text: str | None = None
    """The decoded content of a text or HTML part. Attachment bytes are never kept here."""
    headers: list[tuple[str, str]] = []
    """Only on message/rfc822: the headers of the attached mail, whose root is the one child."""
    children: list["Part"] = []
    summary: str = ""
    """On a message's first calendar part: the event in words, which is shown with the text."""


class Body(Struct, omit_defaults=True):
    """All that is kept of a message. An `Envelope` can be derived again from this alone."""

    headers: list[tuple[str, str]]
    root: Part
    size: int
    problem: str = ""
    """Why the content is missing or partial: past a limit, or unreadable."""


class Nature(IntEnum):
    """What a message shows of its author, before the mailbox's history is weighed. Stored."""

    PERSON = 0
    DISCUSSION = 1
    """A person posting to a mailing list."""
    NEWSLETTER = 2
    AUTOMATED = 3
    MACHINE_REPLY = 4
    """A bounce, auto-reply or receipt: it neither asks for an answer nor gives one."""
    LIKELY_NEWSLETTER = 5
    LIKELY_AUTOMATED = 6
    """Guesses from the address or the text. Writing to the sender overturns them."""
    DOUBTFUL = 7
    """A weak sign of bulk mail. It counts only against a frequent sender who is never answered."""


class Trait(IntFlag):
    """Facts about a message's own text and headers. Stored."""

    HAS_ATTACHMENTS = 1
    ASKS = 2
    """The author's own words hold a question or a request."""
    CLOSES = 4
    """The author's own words are only thanks or an acknowledgement."""
    IS_REPLY = 8
    IS_FORWARD = 16
    CAN_UNSUBSCRIBE = 32
    TO_MACHINES = 64
    """It only unsubscribes, or every address in To is a robot's. No answer will come."""
    WANTS_ANSWER = 128
    """It asks, and for words in return: a question, or "let me know"."""
    FIRST_PERSON = 256
    """The author says "I", "me" or "my", as announcements and reports seldom do."""
    PASSES_ON = 512
    """It asks nothing, and says "FYI" or adds little to the mail that it forwards."""
    GREETS = 1024
    """Its opening calls the first person in To by name."""
    HAS_DOCUMENTS = 2048
    """It has files whose text can be read."""
    PROMISES = 4096
    """The author's own words commit them to do something."""
    UNKNOWN_LANGUAGE = 8192
    """Whether it asks for something cannot be told."""
    WANTS_ACTION = 16384
    """As a notice, it wants something done, such as a signature or a payment."""
    BOUNCE = 32768
    ASKS_FIRST = 1 << 16
    ASKS_SECOND = 1 << 17
    ASKS_THIRD = 1 << 18
    ASKS_LATER = 1 << 19
    """Which of the people in To it asks by name. With none of these, it asks them all."""
    NAMES_A_DAY = 1 << 20
    REPLY_TO_OUTSIDER = 1 << 21
    """Its Reply-To is a person outside the sender's organisation, as from a contact form."""


NAMED_IN_TO = tuple(
    trait.value
    for trait in (Trait.ASKS_FIRST, Trait.ASKS_SECOND, Trait.ASKS_THIRD, Trait.ASKS_LATER)
)


class Envelope(Struct):
    """What lists, filters and ranking need to know of a message."""

    sender: Address
    """The author: for mail relayed by a group, the original sender."""
    to: list[Address]
    cc: list[Address]
    bcc: list[Address]
    reply_to: list[Address]
    subject: str
    snippet: str
    rfc_message_id: str
    """Without angle brackets; empty if absent."""
    list_id: str
    delivered_to: list[str]
    nature: Nature
    traits: Trait
    ask: str = ""
    """The sentence in which its author asks for something."""
    promise: str = ""
    """The sentence in which its author commits to something."""
    due: int = 0
    """The Unix time of a date that the ask or promise names, or 0."""


class FileText(Struct, array_like=True):
    filename: str
    text: str


TEXT_RULES = 2
"""Raise this when a message would be read differently, and add a step to `formats.SQLITE_STEPS`
that has all stored mail read again."""


class ParsedMail(Struct):
    body: Body
    envelope: Envelope
    text: str
    """The readable text of the whole message."""
    text_rules: int = 0
    """The version of the rules that gave `text` and `envelope`."""
    quoted_from: int = 0
    """Where quoted or forwarded mail begins in `text`, or 0."""
    files: list[FileText] | None = None
    """The text of its documents, for search. None until they have been read."""


class Todo(IntEnum):
    """Work that waits on a stored message. Stored."""

    REREAD = 0
    """It was read by earlier rules."""
    FILES = 1
    FILES_NOT_HELD = 2
    """Its documents are not indexed, and only the provider has their bytes."""


class NewMail(Struct):
    """A message on its way into the index."""

    id: str
    thread_id: str
    received_ms: int
    labels: frozenset[str]
    parsed: ParsedMail
    history_id: int = 0
    original: bytes | None = None
    """The whole message: of an import or a draft, or until its documents have been read."""


class Label(Struct, frozen=True):
    id: str
    name: str
    type: str
    """Either "system" or "user"."""


class KnownMail(Struct):
    """Mail that an inbox already holds, for an import to recognise and to thread against."""

    id: str
    thread_id: str
    received_ms: int
    body: Body


class Card(NamedTuple):
    """What a list shows of a message."""

    key: int
    id: str
    thread_id: str
    sender_name: str
    sender: str
    subject: str
    snippet: str
    recipients: str
    """The first three, as JSON. `to` decodes them."""
    ask: str
    promise: str
    due: int
    length: int
    """Of its text, in characters."""

    @property
    def to(self) -> list[Address]:
        return _decode_addresses(self.recipients)


class Origin(IntEnum):
    GMAIL = 0
    IMPORT = 1
    """Only we have it, so its labels change locally."""
    ADOPTED = 2
    """Imported, and Gmail has it too."""


class Flag:
    """Bits for what was concluded about a message. Stored. Plain ints: IntFlag is slow."""

    IN_INBOX = 1
    NEEDS = 2
    FADES = 4
    """Unread and automated: it leaves `needs` after `attentionDays`."""
    OWED = 8
    WAITING = 16
    RANKED = 32
    """It stands for its thread in the ranking."""
    VIP = 64
    NEWSLETTER = 128
    AUTOMATED = 256
    MINE = 512
    PENDING = 1024
    """A change to it is still on its way to Gmail."""
    HAS_ATTACHMENTS = 2048
    HEAD = 4096
    """It stands for its thread in the ranking, unless a saved verdict has taken the thread out."""
    ASKED = 8192
    """A person asks the owner for something, and the owner has not written since."""
    EXPECTED = 16384
    """The owner asks, or a person promises, and it has not come."""
    PROMISED = 32768
    NOTICE = 1 << 16
    BOUNCED = 1 << 17
    DONE = 1 << 18
    """Its thread was marked done, and nobody has written since."""
    DATED = 1 << 19
    """What it asks or promises names a day."""

    IN_BRIEF = ASKED | EXPECTED | PROMISED | NOTICE


KIND_FLAGS = {"person": 0, "newsletter": Flag.NEWSLETTER, "automated": Flag.AUTOMATED}


def kind_of(flags: int) -> Kind:
    if flags & Flag.NEWSLETTER:
        return "newsletter"
    return "automated" if flags & Flag.AUTOMATED else "person"


STUCK_AFTER = 3
"""Failures after which a message is reported, and tried only now and then."""


class Tier(IntEnum):
    """Stored."""

    NEW = 0
    """It arrived, or came back to the inbox, while we were watching."""
    UNREAD = 1
    INBOX = 2
    CONTEXT = 3
    """Drafts, and the other messages of threads in the inbox: they say what was answered."""
    WINDOW = 4
    BEYOND = 5
    """Older than the backfill goes. Fetched only when asked for."""
    NOTHING = 6
    NOT_MAIL = 7
    """Chats. They stay here so that they are not fetched again."""
