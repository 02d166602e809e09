"""IMAP on a real Dovecot: a first sync beside mbsync and notmuch, new mail, and idle inboxes.

Arguments set the count of messages and of idle inboxes.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks import corpus
from benchmarks.report import Report, ms, p99
from benchmarks.service import Client, Service, is_ready, until
from mailpane.client import read_json, send
from mailpane.folder import Folder
from mailpane.simulator import Simulator, dovecot
from mailpane.simulator.certificate import Certificate
from mailpane.simulator.submission import Submission

MESSAGES = 20_000
IDLE_INBOXES = 200
ARRIVALS = 20
READ_SECONDS = 35
"""Long enough for every idle inbox to be polled."""
PASSWORD = "for benchmarks"

_MBSYNC = """
IMAPStore far
Host 127.0.0.1
Port {port}
User {user}
Pass "{password}"
SSLType None
AuthMechs LOGIN

MaildirStore near
Path {folder}/copy/
Inbox {folder}/copy/INBOX
SubFolders Verbatim

Channel all
Far :far:
Near :near:
Patterns *
Create Near
Sync Pull
SyncState *
"""


def _fill(server: dovecot.Dovecot, address: str, count: int) -> None:
    """Straight into its Maildir. Then Dovecot reads it all once, so that neither side warms it."""
    server.set_password(address, PASSWORD)
    root = server.folder / "mail" / address.partition("@")[0]
    folders = {"INBOX": root, "SENT": root / ".Sent", "": root / ".Archive"}
    for folder in folders.values():
        for name in ("cur", "new", "tmp"):
            (folder / name).mkdir(parents=True)
    for mail in corpus.mailbox(count, time.time()):
        folder = folders[min(mail.labels - {"UNREAD"}, default="")]
        path = folder / "cur" / f"{mail.id}:2,{'S' * ('UNREAD' not in mail.labels)}"
        path.write_bytes(mail.raw())
        os.utime(path, (mail.received_ms / 1000,) * 2)
    for path in (root, *root.rglob("*")):
        shutil.chown(path, server.folder.owner(), server.folder.group())
    with server.sign_in(address) as client:
        for name in ("INBOX", "Sent", "Archive"):
            if client.select(name, readonly=True)[1] != [b"0"]:
                client.fetch("1:*", "(RFC822.SIZE)")


def _mbsync_and_notmuch(folder: Path, port: int) -> tuple[float, float]:
    (folder / "copy").mkdir()
    config = _MBSYNC.format(port=port, user=corpus.ME, password=PASSWORD, folder=folder)
    (folder / "mbsyncrc").write_text(config)
    (folder / "notmuch").write_text(f"[database]\npath={folder}/copy\n")
    began = time.perf_counter()
    subprocess.run(["mbsync", "-c", folder / "mbsyncrc", "all"], check=True, capture_output=True)
    copied = time.perf_counter()
    subprocess.run(
        ["notmuch", f"--config={folder}/notmuch", "new"], check=True, capture_output=True
    )
    return copied - began, time.perf_counter() - copied


def _connect(service: Service, user: str, address: str, ports: tuple[int, int]) -> None:
    """What `mailpane connect --imap` asks of the server, without starting a process each time."""
    owner = Folder(service.folder / "home").owner()
    assert owner
    servers = {"imap_server": f"127.0.0.1:{ports[0]}", "smtp_server": f"127.0.0.1:{ports[1]}"}
    body = json.dumps({"account": {"address": address, **servers}, "password": PASSWORD}).encode()
    for route in ("imap-plan", "imap"):
        path = f"/api/v1/owner/{route}"
        with send(owner, "POST", path, body, {"X-Mailpane-User": user}) as response:
            read_json(response)


def _arrivals(server: dovecot.Dovecot, client: Client) -> list[float]:
    delays = []
    with server.sign_in(corpus.ME) as other:
        for number in range(ARRIVALS):
            subject = f"Arrival {number}"
            raw = (
                f"From: ana@example.org\r\nMessage-ID: <{number}@x>\r\nSubject: {subject}\r\n\r\nHi"
            )
            other.append("INBOX", "", "", raw.encode())
            began = time.perf_counter()
            while client.call("list_messages", limit=1)["rows"][0]["subject"] != subject:
                time.sleep(0.01)
            delays.append(time.perf_counter() - began)
            time.sleep(1)
    return delays


def _reads(client: Client) -> list[float]:
    samples, deadline = [], time.monotonic() + READ_SECONDS
    while time.monotonic() < deadline:
        samples.append(client.timed("show_inbox")[0])
        time.sleep(0.02)
    return samples


def main(messages: int = MESSAGES, idle_inboxes: int = IDLE_INBOXES) -> int:
    report = Report()
    if not dovecot.program():
        print("Skipped: Dovecot is not installed.")
        return 0
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(TemporaryDirectory(prefix="mailpane-bench-")))
        certificate = Certificate(folder)
        server = cleanup.enter_context(dovecot.Dovecot(certificate))
        smtp = cleanup.enter_context(Submission(certificate, server.accepts))
        _fill(server, corpus.ME, messages)
        service = Service(folder, cleanup.enter_context(Simulator()), CA_FILE=certificate.path)
        cleanup.enter_context(service.serving([sys.executable, "-m", "mailpane"]))
        client, ports = service.client(), (server.port, smtp.port)

        began, cpu = time.perf_counter(), service.cpu_seconds()
        _connect(service, "me", corpus.ME, ports)
        until(lambda: client.call("show_inbox")["rows"])
        report.note("first mail on show", f"{time.perf_counter() - began:.1f} s")
        until(lambda: is_ready(client), 0.25)
        ours, cpu = time.perf_counter() - began, service.cpu_seconds() - cpu
        children = service.process.children()
        cpu += sum(sum(one.cpu_times()[:2]) for one in children)
        child = sum(one.memory_full_info().uss for one in children) / 2**20
        held = client.call("list_inboxes")["inboxes"][0]["messages"]
        report.note(
            f"first sync of {corpus.source()}", f"{held:,} in {ours:.1f} s, CPU {cpu:.1f} s"
        )
        report.at_most("  peak memory, with its child", service.peak_megabytes() + child, 400, "MB")
        if shutil.which("mbsync") and shutil.which("notmuch"):
            cpu = sum(psutil.Process().cpu_times()[2:4])
            copying, indexing = _mbsync_and_notmuch(folder, server.starttls_port)
            cpu = sum(psutil.Process().cpu_times()[2:4]) - cpu
            theirs = f"they take {copying:.1f} s and {indexing:.1f} s, CPU {cpu:.1f} s"
            ratio = (copying + indexing) / ours
            report.at_least("  times faster than mbsync and notmuch", ratio, 3, "x", theirs)
        else:
            report.note("  mbsync or notmuch is not installed", "")

        delays = _arrivals(server, client)
        middle = f"median {ms(statistics.median(delays))}"
        report.at_most("new mail under IDLE, slowest", max(delays) * 1000, 1000, "ms", middle)

        alone = _reads(client)
        for number in range(idle_inboxes):
            server.set_password(address := f"idle{number}@example.com", PASSWORD)
            _connect(service, f"idle{number}", address, ports)
        time.sleep(READ_SECONDS)
        cpu = service.cpu_seconds()
        time.sleep(READ_SECONDS)
        share = (service.cpu_seconds() - cpu) / READ_SECONDS
        report.note(f"{idle_inboxes} idle inboxes take", f"{share:.1%} of a core")
        beside = _reads(client)
        for name, measure, most in (("median", statistics.median, 1), ("p99", p99, 20)):
            both = f"{ms(measure(beside))} against {ms(measure(alone))}"
            added = (measure(beside) - measure(alone)) * 1000
            report.at_most(
                f"{idle_inboxes} idle inboxes add to a read, {name}", added, most, "ms", both
            )
        report.note("  peak memory with them", f"{service.peak_megabytes():.0f} MB")
    return report.missed


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:3])))
