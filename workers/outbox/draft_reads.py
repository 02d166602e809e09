"""What each caller has seen of a draft, so that none overwrites words that it has not read."""

import hmac
import json
from contextlib import suppress

from index.errors import Unavailable
from index.state import draft_records
from index.state.draft_records import Fingerprints
from ingest.compose import Letter
from workers.accounts.mailbox import Mailbox


def fingerprints(mailbox: Mailbox, letter: Letter) -> Fingerprints:
    """Keyed, since a subject or an address is easy to guess from a plain hash."""
    fields: dict[str, object] = {
        name: [(person.name, person.address) for person in getattr(letter, name)]
        for name in ("to", "cc", "bcc")
    }
    fields |= {
        "subject": letter.subject,
        # Words alone: Gmail rewraps the text and reworks the HTML without anyone editing it.
        "body": [letter.text.split(), sorted(image.id for image in letter.inline)],
        "attachments": sorted(file.id for file in letter.files),
    }
    key = b"draft field " + mailbox.services.options.secret_key.encode()
    return {
        name: hmac.digest(key, json.dumps(value).encode(), "sha256")[:16].hex()
        for name, value in fields.items()
    }


def note_read(mailbox: Mailbox, draft_id: str, actor: str, letter: Letter) -> None:
    seen, now = fingerprints(mailbox, letter), mailbox.services.clock()
    # Reading works on a full disk. The caller's next edit then asks it to read again.
    with suppress(Unavailable), mailbox.services.outbox.writing() as writer:
        draft_records.note_read(writer.connection, mailbox.id, draft_id, actor, seen, now)


def last_read(mailbox: Mailbox, draft_id: str, actor: str) -> Fingerprints:
    """A caller who never read the draft may fill in its empty fields, and replace no other."""
    seen = mailbox.services.outbox.last_read(mailbox.id, draft_id, actor)
    return fingerprints(mailbox, Letter()) | seen
