"""The public mailboxes, read as an import reads them, and an index to put them in."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from index.engine import start_engine
from index.labels import INBOX, SENT, UNREAD
from index.mail_index import MailIndex
from index.records import NewMail
from index.triage.profile import Profile
from ingest.archive import open_archive
from ingest.mime import parse_mail

ABSENT = "Skipped: the public test data is absent. Set MAILPANE_TEST_DATA to its folder."
R_LIST = "list-r-package-devel-2023-2025"

RECEIVED = frozenset({INBOX, UNREAD})
"""For all received mail: where the owner filed it later would give the answer away."""


def owner_of(data: Path, name: str, poster: int = 0) -> list[str]:
    """A list has no owner, so one of its most frequent posters stands in."""
    about = json.loads((data / "mailboxes" / "index.json").read_text())[f"{name}.mbox.gz"]
    return list(about.get("owner") or about["top_posters"][poster][:1])


def threaded(data: Path, name: str, owner: Sequence[str]) -> list[NewMail]:
    """Each distinct message, oldest first."""
    path = data / "mailboxes" / f"{name}.mbox.gz"
    with TemporaryDirectory() as folder, open_archive([path], owner, scratch=Path(folder)) as found:
        mails = [
            NewMail(
                one.id,
                one.thread_id,
                one.received_ms,
                frozenset({SENT}) if SENT in one.labels else RECEIVED,
                parse_mail(one.raw),
            )
            for one in found.mail()
        ]
    return sorted(mails, key=lambda mail: mail.received_ms)


@contextmanager
def empty_index(owner: Sequence[str]) -> Iterator[MailIndex]:
    with TemporaryDirectory() as folder, start_engine(Path(folder, "spill")) as instance:
        index = MailIndex(instance, Path(folder, "inbox"), owner, Profile())
        try:
            yield index
        finally:
            index.close()
