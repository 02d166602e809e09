"""What the rules for kinds know of a message. The parser fills it in."""

from msgspec import Struct

from index.records import Address

Fields = dict[str, str]
"""The first value of each header, by lower-case name."""


class Evidence(Struct):
    fields: Fields
    sender: Address
    to: list[Address]
    cc: list[Address]
    reply_to: list[Address]
    subject: str
    text: str
    """The readable text, without attached mail."""
    own_words: str
    """The start of the text, without quotes, forwards and signature."""
    quotes: bool
    """Whether the text quotes or forwards other mail."""
    mime_types: set[str]
    """Of its own parts, not those inside attached mail."""
    has_files: bool
    invites: bool
    """It holds an invitation to an event."""
