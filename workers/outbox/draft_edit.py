"""An edit to a draft, kept in the outbox and applied to Gmail's copy at the last moment."""

from dataclasses import replace

from msgspec import Struct

from index.errors import Conflict, NotFound
from index.records import Address
from index.state.draft_records import Fingerprints
from ingest.compose import Attachment, Letter
from ingest.compose.letter import unix_lines
from ingest.compose.sections import Passage, Sections, joined, split
from ingest.compose.senders import with_sender
from ingest.compose.words import Format, Words, typed_words

_HEADERS = ("to", "cc", "bcc", "subject")


class DraftEdit(Struct, omit_defaults=True):
    """None keeps what the draft has."""

    to: list[Address] | None = None
    cc: list[Address] | None = None
    bcc: list[Address] | None = None
    subject: str | None = None
    sender: Address | None = None
    reply_to: str = ""
    """It goes with `sender`."""
    body: str | None = None
    format: Format | None = None
    words: Words | None = None
    """In place of `body`: from the composer's editor, or for an undo."""
    signature: Passage | None = None
    quoted: Passage | None = None
    keep_files: list[str] | None = None
    """The ids of the files that stay."""
    remove_file: str | None = None
    add_files: list[Attachment] = []
    revision: str | None = None
    """The content that the editor saw. Any other is left alone."""
    from_view: bool = False
    """The person typed this, in a view that may share its key or app with a model."""
    undoes: str | None = None
    """The id of the edit that this one takes back."""
    expected: Fingerprints = {}
    """For an undo: the fields as that edit left them."""
    pictures: list[Attachment] = []
    """For an undo: those that the edit dropped."""

    @property
    def replaces(self) -> list[str]:
        """The fields that it sets whole, whatever they hold."""
        values = {name: getattr(self, name) for name in (*_HEADERS, "signature", "quoted")}
        values |= {"from": self.sender, "body": self.words or self.body}
        values |= {"attachments": self.keep_files}
        return [name for name, value in values.items() if value is not None]

    def applied_to(self, letter: Letter, *, again: bool) -> Letter:
        """`again` is for a retry: the first attempt may have taken effect."""
        check_revision(letter, self.revision)
        known = {file.id for file in (*letter.files, *letter.inline)}
        named = [*(self.keep_files or ()), *([self.remove_file] if self.remove_file else ())]
        for file_id in named:
            if file_id not in known and not again:
                have = ", ".join(f"{file.id} ({file.filename})" for file in letter.files) or "none"
                raise NotFound(f"The draft has no attachment {file_id[:100]!r}. It has: {have}.")
        files = [
            file
            for file in letter.files
            if file.id != self.remove_file
            and (self.keep_files is None or file.id in self.keep_files)
        ]
        fields = {name: getattr(self, name) for name in _HEADERS}
        letter = replace(
            letter,
            **{name: value for name, value in fields.items() if value is not None},
            files=list({file.id: file for file in (*files, *self.add_files)}.values()),
        )
        if self.sender:
            letter = with_sender(letter, self.sender, self.reply_to)
        before = split(letter)
        after = Sections(
            self.words or self._words(before.words),
            before.signature if self.signature is None else self.signature,
            before.quoted if self.quoted is None else self.quoted,
        )
        return letter if after == before else joined(letter, after, self.pictures)

    def _words(self, words: Words) -> Words:
        """The same text again keeps its formatting, and Markdown stays Markdown."""
        text = words.text if self.body is None else unix_lines(self.body)
        if text == words.text and self.format in (None, words.format):
            return words
        kept: Format = "markdown" if words.format == "markdown" else "text"
        return typed_words(text, self.format or kept)


def changed_fields(before: Letter, after: Letter) -> list[str]:
    names = [name for name in _HEADERS if getattr(before, name) != getattr(after, name)]
    if (before.sender, before.reply_to) != (after.sender, after.reply_to):
        names.append("from")
    sections = zip(("body", "signature", "quoted"), split(before), split(after), strict=True)
    names += [name for name, old, new in sections if old != new]
    if _ids(before.files) != _ids(after.files):
        names.append("attachments")
    return names


def inverse_of(before: Letter, after: Letter) -> DraftEdit:
    """The edit that leads back. It holds only what was replaced, and no file that stayed."""
    changed, sections = changed_fields(before, after), split(before)
    edit = DraftEdit(**{name: getattr(before, name) for name in _HEADERS if name in changed})
    if "from" in changed:
        edit.sender, edit.reply_to = before.sender or Address("", ""), before.reply_to
    edit.words = sections.words if "body" in changed else None
    edit.signature = sections.signature if "signature" in changed else None
    edit.quoted = sections.quoted if "quoted" in changed else None
    edit.pictures = [one for one in before.inline if one.id not in _ids(after.inline)]
    if "attachments" in changed:
        stayed = _ids(before.files) & _ids(after.files)
        edit.keep_files = sorted(stayed)
        edit.add_files = [file for file in before.files if file.id not in stayed]
    return edit


def _ids(files: list[Attachment]) -> set[str]:
    return {file.id for file in files}


def check_revision(letter: Letter, revision: str | None) -> None:
    if revision and revision != letter.revision:
        raise Conflict(
            "The draft has changed since that revision, so nothing was done.",
            hint="Read it again with gmail_get_draft.",
        )
