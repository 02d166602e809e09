"""One user's heaviest work on a server with 1 GB of memory, while another user reads."""

import base64
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from email.message import EmailMessage
from random import Random
from typing import Any

from benchmarks import corpus
from benchmarks.memory_cap import capped
from benchmarks.report import Report, ms, p99
from benchmarks.service import MAILPANE, Client, Service, is_ready, synced, until
from benchmarks.steady import read_times, reading
from mailpane.simulator import Mailbox

MB = 10**6
HEAVY = "heavy@example.com"


class HeavyUser:
    def __init__(self, service: Service) -> None:
        self.service, self.client = service, service.client("heavy")
        self.box: Mailbox = service.gmail.add_mailbox(HEAVY)
        service.link(self.client, self.box)
        until(lambda: is_ready(self.client))
        self.large = _letter("Large", file=Random(0).randbytes(18 * MB))
        self.upload = base64.b64encode(Random(1).randbytes(24 * MB)).decode()

    def large_mail(self) -> None:
        self._receive([self.large] * 24)

    def uploads(self) -> None:
        file = {"filename": "a.bin", "mime_type": "application/zip", "data_base64": self.upload}
        self._at_once(6, "gmail_compose", to=HEAVY, subject="A", body="A", attachments=[file])

    def long_thread(self) -> None:
        row = "<tr><td style='padding:4px'>Item</td><td><b>12.50</b> for the week</td></tr>"
        html = f"<table>{row * 2500}</table>"
        first, *_ = self._receive([_letter("Long", html=html, number=n) for n in range(100)])
        self._at_once(8, "gmail_get_thread", thread_id=self.box.message(first).thread_id)

    def waiting_drafts(self) -> None:
        self.service.gmail.faults.before("drafts.create", lambda _: time.sleep(0.25))
        self._at_once(70, "gmail_compose", to=HEAVY, subject="Slow", body="A")
        self.service.gmail.faults.clear()

    def _receive(self, letters: list[bytes]) -> list[str]:
        def size() -> int:
            return int(self.client.call("show_inbox", filter="all", limit=1)["total"])

        wanted = size() + len(letters)
        ids = list(map(self.box.deliver, letters))
        until(lambda: size() >= wanted, 0.5, 300)
        return ids

    def _at_once(self, count: int, tool: str, **arguments: Any) -> None:
        def call(_: int) -> None:
            client = Client.to(self.service.url, self.client.key)
            until(lambda: _is_taken(client, tool, arguments), 1, 300)

        with ThreadPoolExecutor(count) as pool:
            list(pool.map(call, range(count)))


def _is_taken(client: Client, tool: str, arguments: dict[str, Any]) -> bool:
    """A call that is told to come again does so."""
    try:
        return bool(client.timed(tool, **arguments))
    except RuntimeError as refusal:
        if "Try again" not in str(refusal):
            raise
        return False


def _letter(subject: str, *, html: str = "", file: bytes = b"", number: int = 0) -> bytes:
    message = EmailMessage()
    message["From"], message["To"], message["Subject"] = "a@example.org", HEAVY, subject
    if html:
        message["Message-ID"] = f"<{number}@example.org>"
        message["In-Reply-To"] = message["References"] = "<0@example.org>"
    message.set_content(html or "Here it is.", subtype="html" if html else "plain")
    if file:
        message.add_attachment(file, "application", "zip", filename="large.zip")
    return message.as_bytes()


def main() -> int:
    report = Report()
    with capped(1000 * MB) as cap, synced(20_000, program=[*cap, MAILPANE]) as world:
        service, heavy = world.service, HeavyUser(world.service)
        idle = p99(read_times(service.url, [world.client.key], 10))
        report.note(f"another user's reads of {corpus.source()}", f"p99 {ms(idle)} when idle")
        loads: dict[str, Callable[[], None]] = {
            "24 new messages of 25 MB": heavy.large_mail,
            "6 uploads of 24 MB": heavy.uploads,
            "8 reads of a 100-message thread": heavy.long_thread,
            "70 waiting draft calls": heavy.waiting_drafts,
        }
        for name, load in loads.items():
            with reading(service.url, [world.client.key]) as times:
                began = time.monotonic()
                load()
            took, peak = time.monotonic() - began, service.peak_megabytes()
            beside = f"{ms(p99(times))}; done in {took:.0f} s; peak so far {peak:.0f} MB"
            report.at_most(f"{name}: p99", p99(times) / idle, 10, "x", beside)
    return report.missed


if __name__ == "__main__":
    sys.exit(main())
