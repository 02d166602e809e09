"""Which copy in Drafts each draft id names.

An id comes from the Message-ID, which an edit keeps, and names the newest copy that has it. Mail
programs can leave older saves behind. Each of those is a draft of its own, and must never take the
id of another, or a send would carry the wrong words.
"""

import msgspec

from index.labels import DRAFT
from index.mail_index import MailIndex
from index.results import Location
from ingest.imap.state import live, state_of

PINNED = "draft ids"
"""The note of ids that no Message-ID gives, by a copy's id or by the hash of a Message-ID."""


class DraftIds:
    """`pin` and `give` need the account's lock."""

    def __init__(self, index: MailIndex) -> None:
        self._index = index

    def copies(self) -> dict[str, Location]:
        return self._index.cached(("drafts", self._index.note(PINNED)), self._copies)

    def of_name(self, name: str) -> str:
        return self._pinned().get(name, f"d{name}")

    def pin(self) -> None:
        """Fix the ids as they are now, before a copy is added or removed."""
        pinned = {}
        for draft_id, copy in self.copies().items():
            if draft_id != f"d{copy.name}":
                is_by_name = draft_id == self.of_name(copy.name)
                pinned[copy.name if is_by_name else copy.id] = draft_id
        self._save(pinned)

    def give(self, name: str, draft_id: str) -> None:
        """A copy with this Message-ID is about to be saved, and is to have this id."""
        self._save(self._pinned() | {name: draft_id})

    def _copies(self) -> dict[str, Location]:
        drafts: dict[str, Location] = {}
        pinned, folders = self._pinned(), state_of(self._index).with_label(DRAFT)
        for copy in reversed(live(self._index.locations.in_folders(folders))):
            by_name = pinned.get(copy.name, f"d{copy.name}") if copy.name else f"d{copy.id}"
            choices = (pinned.get(copy.id, by_name), f"d{copy.id}", f"old{copy.id}")
            drafts[next(one for one in choices if one not in drafts)] = copy
        return drafts

    def _pinned(self) -> dict[str, str]:
        return msgspec.json.decode(self._index.note(PINNED) or "{}", type=dict[str, str])

    def _save(self, pinned: dict[str, str]) -> None:
        if pinned != self._pinned():
            self._index.save_note(PINNED, msgspec.json.encode(pinned).decode())
