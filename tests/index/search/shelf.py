"""An index with no Gmail behind it, searched directly."""

from contextlib import contextmanager
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

from index.engine import start_engine
from index.mail_index import MailIndex
from index.records import Label, NewMail
from index.search.syntax import parse
from index.triage.profile import Profile
from ingest.mime import parse_mail

MINE = ("me@example.com", "sales@example.com")
LABELS = {"L1": "Work/Big Deals", "L2": "Reçus", "L3": "C++", "L4": "C#"}


def at(iso):
    moment = datetime.fromisoformat(iso)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


NOW = at("2026-03-31T12:00")


def query(text, zone="UTC"):
    return parse(text, zone=ZoneInfo(zone), now=NOW, me=MINE)


class Shelf:
    def __init__(self, index):
        self.index = index

    def add(self, **mails):
        """Each is a message's bytes, or (bytes, labels, seconds). Its name becomes its id."""
        new = []
        for id, one in mails.items():
            raw, labels, seconds = one if isinstance(one, tuple) else (one, ["INBOX"], NOW)
            new.append(NewMail(id, id, round(seconds * 1000), frozenset(labels), parse_mail(raw)))
        with self.index.changing() as change:
            change.add(new)

    def ids(self, hits):
        return [self.index.cards_by_key([hit.key])[hit.key].id for hit in hits]

    def find(self, text, zone="UTC"):
        return set(self.ids(self.index.search.messages(query(text, zone), 1000, now=NOW).hits))


@contextmanager
def open_shelf(folder):
    with start_engine(folder / "spill") as instance:
        index = MailIndex(instance, folder / "inbox", MINE, Profile())
        index.save_labels(gmail=tuple(Label(id, name, "user") for id, name in LABELS.items()))
        try:
            yield Shelf(index)
        finally:
            index.close()
