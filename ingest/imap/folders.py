"""Folders as labels. Roles come from special-use marks (RFC 6154), or else from names."""

import re
from collections.abc import Iterable
from hashlib import sha256

from imapclient import imap_utf7

from index.labels import DRAFT, INBOX, SENT, SPAM, STARRED, TRASH, UNREAD
from index.records import Label
from ingest.archive.label_names import NO_LABEL, folder_role
from ingest.imap.responses import Listed
from ingest.provider import Rejected

ARCHIVE = NO_LABEL
"""The role of the folder for archived mail, which shows as the absence of a label."""
NEW_NAMES = {SENT: "Sent", DRAFT: "Drafts", TRASH: "Trash", SPAM: "Junk", ARCHIVE: "Archive"}
"""What a folder is called if the account has none for a role."""
MOST_FOLDERS = 5_000

_MARKS = {"\\sent": SENT, "\\drafts": DRAFT, "\\trash": TRASH, "\\junk": SPAM, "\\archive": ARCHIVE}
_NO_MAIL_OF_ITS_OWN = frozenset(
    {"\\noselect", "\\nonexistent", "\\all", "\\flagged", "\\important"}
)
_NOT_DRAFTS = frozenset({"templates", "outbox", "unsent messages", "postausgang"})
_SYSTEM = (INBOX, SENT, DRAFT, TRASH, SPAM, UNREAD, STARRED)


class Folders:
    """An account's folders as the server has just listed them."""

    def __init__(self, listed: Iterable[Listed], prefix: str) -> None:
        every = sorted(listed)
        if len(every) > MOST_FOLDERS:
            raise Rejected(f"The account has more than {MOST_FOLDERS:,} folders.", 400, "")
        real = [
            one
            for one in every
            if one.attributes.isdisjoint(_NO_MAIL_OF_ITS_OWN) and one.name.isprintable()
        ]
        self._prefix = prefix
        self._delimiter = next((one.delimiter for one in every if one.delimiter), "")
        self.labels = {"INBOX": INBOX}
        """The label of each folder. The first with a role is the one that mail is moved to."""
        for one in real:
            for mark in sorted(one.attributes & _MARKS.keys()):
                self.labels.setdefault(one.name, _MARKS[mark])
        # Mail programs differ in where they file sent mail, so all such folders count.
        taken = set(self.labels.values()) - {SENT}
        for one in real:
            path = self.path(one.name)
            role = "" if path.casefold() in _NOT_DRAFTS else folder_role(path)
            has_role = role in NEW_NAMES and role not in taken
            self.labels.setdefault(one.name, role if has_role else _label_id(one.name))

    def path(self, name: str) -> str:
        """A folder's name for people, with `/` between its levels."""
        name = name.removeprefix(self._prefix)
        try:
            name = imap_utf7.decode(name.encode("ascii"))
        except UnicodeError:
            name = name.encode("latin-1").decode(errors="replace")  # Some servers send UTF-8.
        return name.replace(self._delimiter or "/", "/")

    def name_for(self, path: str) -> str:
        """The server's spelling of a new folder."""
        if self._delimiter not in ("", "/") and self._delimiter in path:
            why = f"On this server a folder's name cannot hold “{self._delimiter}”."
            raise Rejected(why, 400, "")
        if not path.isprintable() or re.search(r"(^|/)\s*(/|$)", path):
            raise Rejected("Each level of a folder's name needs printable characters.", 400, "")
        spelled: bytes = imap_utf7.encode(path.replace("/", self._delimiter or "/"))
        return self._prefix + spelled.decode()

    def with_label(self, label: str) -> str | None:
        return next((name for name, its in self.labels.items() if its == label), None)

    def with_path(self, path: str) -> str | None:
        wanted = path.casefold()
        return next((name for name in self.labels if self.path(name).casefold() == wanted), None)

    def is_label_name(self, path: str) -> bool:
        """Whether the folder at this path is a plain label, or would be one if it were made."""
        if name := self.with_path(path):
            return self.labels[name] not in (*_SYSTEM, ARCHIVE)
        return path.casefold() in _NOT_DRAFTS or folder_role(path) not in NEW_NAMES

    def as_labels(self) -> tuple[Label, ...]:
        made = ((name, id) for name, id in self.labels.items() if id not in (*_SYSTEM, ARCHIVE))
        system = (Label(id, id, "system") for id in _SYSTEM)
        return (*system, *(Label(id, self.path(name), "user") for name, id in made))


def _label_id(name: str) -> str:
    return f"Folder_{sha256(name.encode()).hexdigest()[:10]}"
