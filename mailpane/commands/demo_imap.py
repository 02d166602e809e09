"""The demo's mail on a private Dovecot, with a submission server that passes nothing on."""

import secrets
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from imaplib import IMAP4
from pathlib import Path
from tempfile import TemporaryDirectory

from imapclient import imap_utf7

from index.labels import DRAFT, INBOX, SENT, SPAM, STARRED, SYSTEM, TRASH, UNREAD
from mailpane.simulator import Mailbox
from mailpane.simulator.certificate import Certificate
from mailpane.simulator.dovecot import Dovecot
from workers.accounts.imap_connect import Typed

_FOLDERS = {INBOX: "INBOX", SENT: "Sent", DRAFT: "Drafts", TRASH: "Trash", SPAM: "Junk"}


class DemoAccount:
    """An account on Dovecot, filled with the mail of a simulated Gmail mailbox."""

    def __init__(self, mailbox: Mailbox, dovecot: Dovecot, smtp_port: int, ca_file: Path) -> None:
        self.password, self.ca_file = secrets.token_urlsafe(9), ca_file
        servers = (f"127.0.0.1:{dovecot.port}", f"127.0.0.1:{smtp_port}")
        self.typed = Typed(mailbox.address, *servers, aliases=list(mailbox.aliases))
        self._dovecot = dovecot
        # A dot separates this server's folders.
        names = {
            id: name.replace(".", " ").replace("/", ".") for id, name in mailbox.label_names.items()
        }
        self._folders = {id: name for id, name in names.items() if id not in SYSTEM} | _FOLDERS
        dovecot.set_password(mailbox.address, self.password)
        with dovecot.sign_in(mailbox.address) as client:
            for name in self._folders.values():
                client.create(_spelled(name))
            for message in reversed(list(mailbox.newest_first())):
                self._append(client, message.raw(), message.labels, message.received_ms / 1000)

    def deliver(self, raw: bytes, labels: Iterable[str]) -> None:
        with suppress(OSError, IMAP4.error), self._dovecot.sign_in(self.typed.address) as client:
            self._append(client, raw, frozenset(labels), time.time())

    def _append(self, client: IMAP4, raw: bytes, labels: frozenset[str], at: float) -> None:
        flags = ["\\Seen"] * (UNREAD not in labels) + ["\\Flagged"] * (STARRED in labels)
        places = labels & {TRASH, SPAM} or labels
        for name in [self._folders[id] for id in places if id in self._folders] or ["Archive"]:
            client.append(_spelled(name), f"({' '.join(flags)})", at, raw)


@contextmanager
def imap_account(mailbox: Mailbox) -> Iterator[DemoAccount]:
    from mailpane.simulator.submission import Submission

    with TemporaryDirectory(prefix="mailpane-demo-") as folder:
        certificate = Certificate(Path(folder))
        with Dovecot(certificate) as dovecot, Submission(certificate, dovecot.accepts) as smtp:
            yield DemoAccount(mailbox, dovecot, smtp.port, certificate.path)


def _spelled(name: str) -> str:
    encoded: str = imap_utf7.encode(name).decode()
    return '"' + encoded.replace("\\", "\\\\").replace('"', '\\"') + '"'
