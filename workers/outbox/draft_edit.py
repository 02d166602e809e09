"""An edit to a draft, kept in the outbox and applied to Gmail's copy at the last moment."""

from dataclasses import replace

from msgspec import Struct

from index.errors import Conflict, NotFound
from index.records import Address
from ingest.compose import Attachment, Letter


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
        fields = {name: getattr(self, name) for name in ("to", "cc", "bcc", "subject")}
        letter = replace(
            letter,
            **{name: value for name, value in fields.items() if value is not None},
            files=list({file.id: file for file in (*files, *self.add_files)}.values()),
        )
        return letter if self.body is None else letter.with_body(self.body)


def check_revision(letter: Letter, revision: str | None) -> None:
    if revision and revision != letter.revision:
        raise Conflict(
            "The draft has changed since that revision, so nothing was done. Read it again with "
            "gmail_get_draft."
        )
