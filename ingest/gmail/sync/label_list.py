"""Following the list of labels. History has no record of one being made, renamed or deleted."""

from index.labels import SYSTEM, pack, unpack
from index.mail_index import MailIndex
from ingest.gmail.client import Gmail
from ingest.provider import Gone, Rejected


def refresh(index: MailIndex, gmail: Gmail, unlisted: set[str]) -> None:
    """`unlisted` collects the ids of labels that are on mail but missing from Gmail's list."""
    labels = tuple(gmail.labels(urgent=True))
    if labels != index.labels.gmail:
        index.save_labels(gmail=labels)
    known = {label.id for label in labels} | SYSTEM | unlisted
    for label_id in index.mirror.labels_in_use() - known:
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
    ids = [message.id for message in index.mirror.with_label(label_id)]
    for start in range(0, len(ids), 2000):
        with index.changing() as change:
            for message in change.held(ids[start : start + 2000]).values():
                message.mirror = pack(unpack(message.mirror) - {label_id})
