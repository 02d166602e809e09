"""Real IMAP servers on loopback, and a second mail program that acts on them."""

import imaplib
import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from email import message_from_bytes, policy
from itertools import count
from pathlib import Path

import pytest
from imapclient import IMAPClient

from index.errors import BadGateway
from index.state.outbox import UNDER_WAY
from ingest.imap.wire import _Client
from mailpane.simulator import dovecot
from mailpane.simulator.certificate import Certificate
from mailpane.simulator.ports import free_port
from mailpane.simulator.submission import Submission
from tests.pane import Pane, wait_until
from workers.accounts.imap_access import ImapAccess
from workers.accounts.imap_connect import ImapConnector, Typed
from workers.accounts.imap_discovery import Discovery
from workers.jobs.feed import NewMailFeed

PASSWORD = "kqzv tmwd xbrn"
ROLES = {"INBOX": "INBOX", "Sent": "SENT", "Drafts": "DRAFT", "Trash": "TRASH", "Junk": "SPAM"}
CYRUS = os.environ.get("MAILPANE_TEST_CYRUS")
"""The folder into which `make test-cyrus` has unpacked Cyrus."""

_accounts = count()


class Cyrus:
    """With the interface of `Dovecot`. It takes any password."""

    def __init__(self, certificate):
        self.port, self._root = free_port(), Path(CYRUS)
        self.folder = folder = Path(tempfile.mkdtemp(prefix="cyrus-"))
        for name in ("config/db", "config/socket", "spool", "sieve"):
            (folder / name).mkdir(parents=True)
        shutil.copy(certificate.path, folder)
        shutil.copy(certificate.key_path, folder)
        user = "nobody" if os.geteuid() == 0 else folder.owner()
        marks = "".join(f"xlist-{name.lower()}: {name}\n" for name in dovecot.ROLES)
        (folder / "imapd.conf").write_text(
            f"configdirectory: {folder}/config\npartition-default: {folder}/spool\n"
            f"defaultpartition: default\nsievedir: {folder}/sieve\ncyrus_user: {user}\n"
            f"tls_server_cert: {folder}/certificate.pem\ntls_server_key: {folder}/key.pem\n"
            "sasl_pwcheck_method: alwaystrue\nautocreate_quota: 0\nimapidlepoll: 1\n"
            "servername: localhost\nvirtdomains: userid\nunixhierarchysep: yes\naltnamespace: yes\n"
            "skiplist_unsafe: yes\n"
            f"autocreate_inbox_folders: {'|'.join(dovecot.ROLES)}\n{marks}"
        )
        imapd = f"{self._root}/usr/lib/cyrus/bin/imapd -s -C {folder}/imapd.conf"
        (folder / "cyrus.conf").write_text(
            f'SERVICES {{\n imaps cmd="{imapd}" listen="127.0.0.1:{self.port}" proto="tcp4"\n}}\n'
        )
        for path in (folder, *folder.rglob("*")):
            shutil.chown(path, user)

    def set_password(self, login, password):
        pass

    def accepts(self, login, password):
        return password == PASSWORD

    def __enter__(self):
        libraries = {path.parent for path in self._root.rglob("*.so*")}
        folder, master = self.folder, self._root / "usr/lib/cyrus/bin/master"
        files = ["-C", folder / "imapd.conf", "-M", folder / "cyrus.conf", "-p", folder / "pid"]
        self._process = subprocess.Popen(
            [master, "-D", *files],
            env={"LD_LIBRARY_PATH": os.pathsep.join(map(str, libraries))},
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

        def is_listening():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", self.port)) == 0

        wait_until(is_listening, 10)
        return self

    def __exit__(self, *_):
        os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)


class Servers:
    """Each kind of server is started once, when it is first wanted."""

    def __init__(self, folder):
        self.certificate = Certificate(folder)
        self.cleanup, self._running = ExitStack(), {}

    def __getitem__(self, kind):
        if kind not in self._running:
            self._running[kind] = self.cleanup.enter_context(self._new(kind))
        return self._running[kind]

    def _new(self, kind):
        if kind == "cyrus":
            return Cyrus(self.certificate)
        if not dovecot.program():
            pytest.skip("missing program: dovecot")
        if kind == "plain":  # No extension, and no special-use mark.
            return dovecot.Dovecot(self.certificate, "imap_capability = IMAP4rev1", roles={})
        return dovecot.Dovecot(self.certificate)


class OtherClient:
    """A new account, as the user's other mail program sees it. Mail is named by its subject."""

    def __init__(self, server, certificate, clock):
        self.server, self.clock, self._certificate = server, clock, certificate
        self.address = f"me{next(_accounts)}@example.com"
        server.set_password(self.address, PASSWORD)
        self.smtp = Submission(certificate, server.accepts)
        self.sign_in()
        self.commands = []
        """What Mailpane has sent, if the fixture records it."""

    def sign_in(self, password=PASSWORD):
        tls = self._certificate.for_client()
        self.imap = IMAPClient("127.0.0.1", self.server.port, ssl_context=tls, timeout=30)
        self.imap.socket().setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.imap.plain_login(self.address, password)
        self.raw = self.imap._imap
        self.raw.debug = 0

    @property
    def typed(self):
        return Typed(self.address, f"127.0.0.1:{self.server.port}", f"127.0.0.1:{self.smtp.port}")

    def folders(self):
        listed = self.imap.list_folders()
        return [name for marks, _, name in listed if b"\\noselect" not in map(bytes.lower, marks)]

    def make(self, folder):
        if folder not in self.folders():
            self.imap.create_folder(folder)

    def deliver(self, raw, folder="INBOX", flags=(), at=None):
        self.make(folder)
        date = datetime.fromtimestamp(at or self.clock(), UTC)
        self.imap.append(folder, raw, flags, date)

    def copies(self):
        """Each as its subject, folder, UID and flags. Those marked as deleted are left out."""
        found, what = [], "BODY.PEEK[HEADER.FIELDS (SUBJECT)]"
        for folder in self.folders():
            self.imap.select_folder(folder, readonly=True)
            for uid, facts in self.imap.fetch(
                self.imap.search("UNDELETED"), ["FLAGS", what]
            ).items():
                head = next(it for name, it in facts.items() if name.startswith(b"BODY"))
                subject = message_from_bytes(head, policy=policy.default)["subject"]
                found.append((str(subject or ""), folder, uid, set(facts[b"FLAGS"])))
        self.imap.select_folder("INBOX", readonly=True)
        return found

    def where(self, subject):
        return sorted(folder for its, folder, _, _ in self.copies() if its == subject)

    def contents(self, folder):
        self.imap.select_folder(folder, readonly=True)
        fetched = self.imap.fetch(self.imap.search("UNDELETED"), ["BODY.PEEK[]"])
        return [facts[b"BODY[]"] for facts in fetched.values()]

    def labels(self):
        """By subject, the names of the labels that its folders and flags stand for."""
        labels = {}
        for subject, folder, _, flags in self.copies():
            its = labels.setdefault(subject, set())
            its |= {ROLES.get(folder, folder.replace(".", "/"))} - {"Archive"}
            its |= {"UNREAD"} if b"\\Seen" not in flags and folder != "Drafts" else set()
            its |= {"STARRED"} if b"\\Flagged" in flags else set()
        return labels

    def _each(self, subject):
        for its, folder, uid, _ in self.copies():
            if its == subject:
                self.imap.select_folder(folder)
                yield folder, uid

    def flag(self, subject, flag, on=True):
        for _, uid in self._each(subject):
            self.raw.uid("STORE", str(uid), "+FLAGS" if on else "-FLAGS", f"({flag})")

    def move(self, subject, target):
        self.make(target)
        for folder, uid in self._each(subject):
            if folder != target:
                # The plain server only hides its extensions, and this client uses them anyway.
                self.raw.uid("MOVE", str(uid), f'"{target}"')
                return

    def delete(self, subject):
        for _, uid in self._each(subject):
            self.raw.uid("STORE", str(uid), "+FLAGS", "(\\Deleted)")
            self.raw.uid("EXPUNGE", str(uid))

    def drafts(self):
        return self.contents("Drafts") if "Drafts" in self.folders() else []

    def left(self):
        """The subjects of the mail that has gone out."""
        return [subject_of(one.raw) for one in self.smtp.delivered]

    def bodies_fetched(self):
        sets = re.findall(r"UID FETCH (\S+) \(UID BODY\.PEEK\[\]", "\n".join(self.commands))
        ends = [list(map(int, run.split(":"))) for uids in sets for run in uids.split(",")]
        return sum(run[-1] - run[0] + 1 for run in ends)


class ImapPane(Pane):
    """A node that trusts the tests' certificate, and can look nothing up."""

    def _open(self):
        super()._open()
        look_nothing_up(self)

    def connect(self, box, user="me", settle=True):
        user_id = self.node.stores.users.ensure(user)
        connector = self.service(ImapConnector)
        box.inbox_id = connector.connect(user_id, box.typed, PASSWORD, by_operator=True).id
        if settle:
            self.settle()

    def ids(self, box):
        """By subject."""
        cards = self.mailbox(box).index.cards(self.indexed(box))
        return {card.subject: id for id, card in cards.items()}

    def labels(self, box):
        """By subject, the names of the labels that reads show."""
        index, indexed = self.mailbox(box).index, self.indexed(box)
        names, cards = index.labels.names(), index.cards(indexed)
        shown = {cards[id].subject: {names.get(x, x) for x in its} for id, its in indexed.items()}
        assert len(shown) == len(indexed), "A message is in the index twice."
        return shown

    def assert_equals(self, box):
        assert self.labels(box) == box.labels()
        assert self.node.stores.outbox.in_state(self.mailbox(box).id, UNDER_WAY) == []

    def triage(self, box, action, *subjects, **arguments):
        ids = self.ids(box)
        items = [{"inboxId": self.mailbox(box).id, "messageId": ids[one]} for one in subjects]
        return self.call("triage_messages", action=action, items=items, **arguments)


class Announced:
    """A consumer of the new-mail feed that notes the subjects."""

    name = "test"

    def __init__(self, pane):
        self.subjects, self._since = [], pane.clock()
        self.join(pane)

    def join(self, pane):
        self._engine = pane.node.stores.engine
        pane.service(NewMailFeed).consumers.append(self)
        for mailbox in pane.node.mailboxes.all():
            pane.service(NewMailFeed).begin(mailbox)

    def wanted_since(self, mailbox):
        return self._since

    def consume(self, batch):
        with self._engine.begin() as connection:
            batch.acknowledge(connection)
        self.subjects += [mail.parsed.envelope.subject for mail in batch.mails]


class NoWeb:
    def __init__(self, pages=None):
        self.pages, self.asked = pages or {}, []

    def get(self, url, max_bytes):
        self.asked.append(url)
        if url not in self.pages:
            raise BadGateway("The site answered with status 404.")
        return "text/xml", self.pages[url].encode()


def look_nothing_up(pane):
    pane.service(ImapAccess).resolve = _only_loopback
    pane.service(Discovery).look_up = lambda name, kind: []
    pane.service(Discovery).web = NoWeb()


def _only_loopback(host):
    if host not in ("127.0.0.1", "localhost"):
        raise socket.gaierror
    return ["127.0.0.1"]


@contextmanager
def watching_commands(watch):
    """Calls `watch` with each line that Mailpane is about to send to an IMAP server."""

    def send(client, data):
        if re.match(rb"[A-P]+\d+ ", data):
            watch(data.decode("latin-1").strip().partition(" ")[2])
        imaplib.IMAP4.send(client, data)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_Client, "send", send, raising=False)
        yield


@pytest.fixture(scope="session")
def servers(tmp_path_factory):
    servers = Servers(tmp_path_factory.mktemp("certificate"))
    with servers.cleanup:
        yield servers


@pytest.fixture
def kind():
    return "dovecot"


@pytest.fixture
def pane(google, tmp_path, servers):
    pane = ImapPane(google, tmp_path / "home", ca_file=servers.certificate.path)
    yield pane
    pane.close()


@pytest.fixture
def account(servers, kind, google):
    """An empty account that is not connected yet."""
    box = OtherClient(servers[kind], servers.certificate, google.clock)
    box.before_command = lambda command: None

    def watch(command):
        box.commands.append(command)
        box.before_command(command)

    with box.smtp, watching_commands(watch):
        yield box
    box.raw.shutdown()
    # These would mark mail read, or destroy what another client has marked as deleted.
    assert not [one for one in box.commands if re.match(r"EXPUNGE|CLOSE|.*BODY\[", one)]
    if kind == "plain":
        used = r"UID (MOVE|EXPUNGE)|ENABLE|UNSELECT|NAMESPACE|.*(CHANGEDSINCE|MODSEQ|RETURN)"
        assert not [one for one in box.commands if re.match(used, one)]


@pytest.fixture
def box(account, pane):
    """An empty account of the user `me`, connected and synced."""
    pane.connect(account)
    return account


def every_server(*others):
    kinds = ["cyrus"] if CYRUS else [*others, "dovecot", "plain"]
    return pytest.mark.parametrize("kind", kinds)


def subject_of(raw):
    return str(message_from_bytes(raw, policy=policy.default)["subject"])
