"""An edit to a draft, kept in the outbox and applied to Gmail's copy at the last moment."""

from dataclasses import replace

from msgspec import Struct

from index.errors import Conflict, NotFound
from index.records import Address
from index.state.draft_records import Fingerprints
from ingest.compose import Attachment, Letter

_HEADERS = ("to", "cc", "bcc", "subject")


class Formatting(Struct):
    html: str | None
    inline: list[Attachment]


class DraftEdit(Struct, omit_defaults=True):
    """None keeps what the draft has."""

    to: list[Address] | None = None
    cc: list[Address] | None = None
    bcc: list[Address] | None = None
    subject: str | None = None
    body: str | None = None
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
    formatting: Formatting | None = None
    """For an undo: what went with `body`."""

    @property
    def replaces(self) -> list[str]:
        """The fields that it sets whole, whatever they hold."""
        names = [name for name in (*_HEADERS, "body") if getattr(self, name) is not None]
        return names if self.keep_files is None else [*names, "attachments"]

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
        if self.body is not None:
            letter = letter.with_body(self.body)
        if self.formatting:
            letter = replace(letter, html=self.formatting.html, inline=self.formatting.inline)
        return letter


def changed_fields(before: Letter, after: Letter) -> list[str]:
    names = [name for name in _HEADERS if getattr(before, name) != getattr(after, name)]
    if (before.text, before.html) != (after.text, after.html):
        names.append("body")
    if _ids(before.files) != _ids(after.files):
        names.append("attachments")
    return names


def inverse_of(before: Letter, after: Letter) -> DraftEdit:
    """The edit that leads back. It holds only what was replaced, and no file that stayed."""
    changed = changed_fields(before, after)
    edit = DraftEdit(**{name: getattr(before, name) for name in _HEADERS if name in changed})
    if "body" in changed:
        edit.body, edit.formatting = before.text, Formatting(before.html, before.inline)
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
