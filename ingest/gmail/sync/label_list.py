"""Following the list of labels. History has no record of one being made, renamed or deleted."""

from index.labels import SCHEDULED, SYSTEM, pack, unpack
from index.mail_index import MailIndex
from index.store.files import Files
from index.store.messages import Origin
from ingest.gmail.client import Gmail
from ingest.provider import Gone, Rejected


def labels_in_use(index: MailIndex) -> set[str]:
    def ask(files: Files) -> set[str]:
        sql = "SELECT DISTINCT mirror FROM messages WHERE origin != ?"
        rows = files.tables.query(sql, [int(Origin.IMPORT)])
        return set().union(*(unpack(mirror) for (mirror,) in rows)) - {SCHEDULED}

    return index.remembered("labels in use", ask)


def refresh(index: MailIndex, gmail: Gmail, unlisted: set[str]) -> None:
    """`unlisted` collects the ids that Gmail uses and yet leaves out of its list, as it may."""
    labels = tuple(gmail.labels(urgent=True))
    if labels != index.labels.gmail:
        index.save_labels(gmail=labels)
    for label_id in labels_in_use(index) - {label.id for label in labels} - SYSTEM - unlisted:
        if _is_on_some_message(gmail, label_id):
            unlisted.add(label_id)
        else:
            _strip(index, label_id)


def _is_on_some_message(gmail: Gmail, label_id: str) -> bool:
    try:
        page = gmail.list_messages([label_id], limit=1, urgent=True)
    except (Gone, Rejected) as error:
        if isinstance(error, Rejected) and error.status != 400:
            raise
        return False
    return bool(page.messages or page.next_token)


def _strip(index: MailIndex, label_id: str) -> None:
    rows = index.query("SELECT id FROM messages WHERE contains(mirror, ?)", [pack([label_id])])
    for start in range(0, len(rows), 2000):
        with index.changing() as change:
            for message in change.held(id for (id,) in rows[start : start + 2000]).values():
                message.mirror = pack(unpack(message.mirror) - {label_id})
