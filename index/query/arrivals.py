"""Mail that reached the inbox after a point in Gmail's history."""

import msgspec

from index.labels import INBOX, pack
from index.mail_index import MailIndex
from index.store.messages import Origin


def since(index: MailIndex, history_id: int) -> dict[str, int]:
    """The keys, by id, of messages that were in the inbox when fetched after this point.

    Besides new mail, that is old mail whose labels changed before it was fetched.
    """
    with index.folder.opened() as files:
        changed = files.tables.query(
            "SELECT key FROM messages WHERE history_id > ? AND origin = ?",
            [history_id, int(Origin.GMAIL)],
        )
        # The message store keeps the labels and the history id as they were at the fetch.
        rows = files.bodies.query(
            "SELECT id, key, history_id FROM cards JOIN bodies USING (key) "
            "WHERE key IN (SELECT value FROM json_each(?)) AND instr(labels, ?) ORDER BY key",
            [msgspec.json.encode([key for (key,) in changed]).decode(), pack([INBOX])],
        )
    return {id: key for id, key, fetched_at in rows if int(fetched_at) > history_id}
