"""What each caller has seen of a draft, so that none overwrites words that it has not read."""

import hmac
import json
from contextlib import suppress

from index.errors import Unavailable
from index.state import draft_records
from index.state.draft_records import Fingerprints
from ingest.compose import Letter
from ingest.compose.reading import named_pictures
from ingest.compose.sections import split
from workers.inboxes.mailbox import Mailbox
from workers.options import NodeOptions


class DraftReads:
    """Records a fingerprint of each field that a key, app or browser has read."""

    def __init__(self, options: NodeOptions) -> None:
        self._key = b"draft field " + options.secret_key.encode()

    def fingerprints(self, letter: Letter) -> Fingerprints:
        """Keyed, since a subject or an address is easy to guess from a plain hash."""
        fields: dict[str, object] = {
            name: [(person.name, person.address) for person in getattr(letter, name)]
            for name in ("to", "cc", "bcc")
        }
        words, signature, quoted = split(letter)
        pictures = named_pictures(words.html or "")
        fields |= {
            "from": letter.sender and letter.sender.address,
            "subject": letter.subject,
            # Words alone: Gmail rewraps the text and reworks the HTML without anyone editing it.
            "body": [
                words.text.split(),
                sorted(image.id for image in letter.inline if image.content_id in pictures),
            ],
            "signature": signature.text.split(),
            "quoted": quoted.text.split(),
            "attachments": sorted(file.id for file in letter.files),
        }
        return {
            name: hmac.digest(self._key, json.dumps(value).encode(), "sha256")[:16].hex()
            for name, value in fields.items()
        }

    def record(self, mailbox: Mailbox, draft_id: str, actor: str, letter: Letter) -> None:
        seen, now = self.fingerprints(letter), mailbox.clock()
        # Reading works on a full disk. The caller's next edit then asks it to read again.
        with suppress(Unavailable), mailbox.outbox.writing() as writer:
            draft_records.note_read(writer.connection, mailbox.id, draft_id, actor, seen, now)

    def last(self, mailbox: Mailbox, draft_id: str, actor: str) -> Fingerprints:
        """A caller who never read the draft may fill in its empty fields, and replace no other."""
        return self.fingerprints(Letter()) | mailbox.outbox.last_read(mailbox.id, draft_id, actor)
