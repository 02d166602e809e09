"""A draft as its author thinks of it."""

import json
import re
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import sha256
from html import escape

from index.records import Address

_NOT_IN_NAMES = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_SUFFIXES = {"message/rfc822": ".eml", "text/calendar": ".ics", "application/pdf": ".pdf"}


@dataclass(frozen=True)
class Attachment:
    filename: str
    mime_type: str
    data: bytes = field(repr=False)
    content_id: str = ""
    """Without angle brackets."""
    parameters: tuple[tuple[str, str], ...] = ()
    """Of the type, such as a text file's charset."""

    def __post_init__(self) -> None:
        # Tidied here, not when written, so that the id is the same before and after saving.
        name = _NOT_IN_NAMES.sub("", self.filename).replace("\\", "_").strip()
        if not name and not (self.content_id and self.mime_type.startswith("image/")):
            name = "attachment" + _SUFFIXES.get(self.mime_type, "")
        object.__setattr__(self, "filename", name)

    @cached_property
    def id(self) -> str:
        """From the name and the content alone, so no edit of the draft changes it."""
        digest = sha256(self.filename.encode() + b"\0")
        digest.update(self.data)
        return digest.hexdigest()[:32]


@dataclass
class Letter:
    """Message ids are held without angle brackets."""

    sender: Address | None = None
    to: list[Address] = field(default_factory=list)
    cc: list[Address] = field(default_factory=list)
    bcc: list[Address] = field(default_factory=list)
    subject: str = ""
    text: str = ""
    html: str | None = None
    """None if the HTML only mirrors the text."""
    files: list[Attachment] = field(default_factory=list)
    inline: list[Attachment] = field(default_factory=list)
    """The images that the HTML shows."""
    in_reply_to: str = ""
    references: list[str] = field(default_factory=list)
    message_id: str = ""
    headers: list[tuple[str, str]] = field(default_factory=list)
    """Others that outlive an edit: Reply-To, priority, X- headers."""

    @property
    def revision(self) -> str:
        """A hash of what its author chose. Gmail rewrites the date, the id and X- headers."""
        fields = ([self.sender] if self.sender else [], self.to, self.cc, self.bcc)
        content = [
            [[(person.name, person.address) for person in people] for people in fields],
            [value for name, value in self.headers if name.lower() == "reply-to"],
            [[(file.id, file.mime_type) for file in files] for files in (self.files, self.inline)],
            [self.subject, self.text, self.html],
        ]
        return sha256(json.dumps(content).encode()).hexdigest()[:32]

    @property
    def reply_to(self) -> str:
        return ", ".join(value for name, value in self.headers if name.lower() == "reply-to")


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def mirror_as_html(text: str) -> str:
    """Gmail's web page wraps a plain draft at 70 columns on sending, but leaves HTML alone."""
    spaced = re.sub(r"(?m)^ | (?= )", "&nbsp;", escape(unix_lines(text), quote=False))
    lines = spaced.replace("\t", "&emsp;").replace("\n", "<br>\n")
    return f'<div dir="auto">{lines}</div>'
