"""One node with 1,000 inboxes under 50 pushes a second, and the cost of forwarding."""

import shutil
import sys
import threading
import time
from contextlib import ExitStack, closing
from functools import partial
from importlib import import_module
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory

from api.google import PUSH_PATH
from benchmarks import corpus
from benchmarks.report import Report, ms, p99
from benchmarks.service import Client, Service, is_ready, until
from benchmarks.steady import read_times
from index.engine import start_engine
from index.records import Alias
from index.state.api_keys import ApiKeys
from index.state.cipher import Cipher
from index.state.database import open_database
from index.state.inboxes import Inbox, Inboxes
from index.state.users import Users
from index.store.tables import Tables
from ingest.gmail.oauth import Grant
from mailpane.simulator import Mailbox, Simulator

INBOXES = 1000
MESSAGES = 2000
PUSHES_A_SECOND = 50
SECONDS = 60
PAUSE = 0.05
"""Between reads."""
FIRST = "first@example.com"


def _synced_files(folder: Path, gmail: Simulator) -> Path:
    folder.mkdir()
    service, box = Service(folder, gmail), gmail.add_mailbox(FIRST, aliases=[corpus.ME])
    box.load(corpus.mailbox(MESSAGES, time.time()))
    with service.serving():
        client = service.client()
        service.link(client, box)
        until(lambda: is_ready(client), 0.5)
    return next((folder / "home" / "inboxes").iterdir())


def _populate(service: Service, files: Path) -> tuple[list[str], list[Mailbox]]:
    """Each user gets a copy of one synced inbox. Gmail's side needs only its history from here."""
    gmail, engine = service.gmail, open_database(str(service.settings["DATABASE_URL"]))
    cipher = Cipher(str(service.settings["SECRET_KEY"]), "grant")
    keys, boxes, duckdb = [], [], start_engine(service.folder)
    for number in range(INBOXES):
        box = gmail.add_mailbox(f"user{number}@example.com", aliases=[corpus.ME])
        inbox = Inbox(
            user_id=Users(engine, time.time).ensure(box.address),
            name=box.address,
            address=box.address,
            source="gmail",
            send_as=(Alias("", box.address), Alias("", corpus.ME)),
            created_at=time.time(),
            sealed_grant=cipher.seal(Grant(gmail.grant(box.address))),
            granted_at=time.time(),
        )
        Inboxes(engine).add(inbox)
        copy = shutil.copytree(files, service.folder / "home" / "inboxes" / inbox.id)
        with closing(Tables(duckdb, copy / "index.duckdb")) as tables:
            # Or each copy would be judged anew, for an address that none of its mail names.
            tables.query("UPDATE meta SET value = replace(value, ?, ?)", [FIRST, box.address])
        keys.append(ApiKeys(engine, time.time).create(inbox.user_id)[0])
        boxes.append(box)
    engine.dispose()
    return keys, boxes


def _deliver(boxes: list[Mailbox], stop: threading.Event, delivered: list[Mailbox]) -> None:
    rng, began = Random(0), time.monotonic()
    mails = list(corpus.mailbox(MESSAGES, time.time()))
    while not stop.wait(max(0, began + len(delivered) / PUSHES_A_SECOND - time.monotonic())):
        box = rng.choice(boxes)
        box.deliver(rng.choice(mails).raw())
        delivered.append(box)


def _start(cleanup: ExitStack, service: Service, keys: list[str]) -> float:
    """Seconds from the command until a read is answered, for users all over the node."""
    began = time.monotonic()
    cleanup.enter_context(service.serving())
    client = Client.to(service.url, "")
    for key in keys[::-20]:
        until(partial(_is_served, client._replace(key=key)))
    return time.monotonic() - began


def _is_served(client: Client) -> bool:
    try:
        return bool(client.call("show_inbox")["rows"])
    except RuntimeError:
        return False


def _fetched(boxes: list[Mailbox]) -> int:
    return sum(len(box.fetched) for box in boxes)


def main() -> int:
    report = Report()
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(TemporaryDirectory(prefix="mailpane-bench-")))
        gmail = cleanup.enter_context(Simulator())
        programs = import_module("tests.programs")
        shared = {
            "DATABASE_URL": cleanup.enter_context(programs.PostgresServer()).new_database(),
            "REDIS_URL": cleanup.enter_context(programs.RedisServer()).url,
        }
        files = _synced_files(folder / "first", gmail)
        owner, other = (Service(folder / id, gmail, NODE_ID=id, **shared) for id in "ab")
        other.folder.mkdir()
        keys, boxes = _populate(owner, files)
        gmail.push_to(owner.url + PUSH_PATH)
        with owner.serving():
            until(lambda: all(box.calls["watch"] for box in boxes), 1)
            until(lambda: owner.process.cpu_percent(2) < 20)
        report.at_most("every inbox is served after a start", _start(cleanup, owner, keys), 12, "s")
        for key in keys:
            client = Client.to(owner.url, key)
            until(partial(is_ready, client))
            client.timed("show_inbox")  # Or first reads would make the idle node look slow.
        until(lambda: owner.process.cpu_percent(2) < 20)

        idle = read_times(owner.url, keys, SECONDS / 2, PAUSE)
        stop, delivered = threading.Event(), list[Mailbox]()
        sender = threading.Thread(target=_deliver, args=(boxes, stop, delivered))
        sender.start()
        began, _ = time.monotonic(), owner.process.cpu_percent()
        busy = read_times(owner.url, keys, SECONDS, PAUSE)
        stop.set()
        sender.join()
        load = owner.process.cpu_percent()
        ended = time.monotonic()
        rate = _fetched(boxes) / (ended - began)
        until(lambda: _fetched(boxes) >= len(delivered), seconds=10 * SECONDS)
        behind = time.monotonic() - ended
        beside = f"of {PUSHES_A_SECOND} sent; level {behind:.0f} s later"
        report.at_least("new messages fetched a second", rate, PUSHES_A_SECOND - 1, "", beside)
        report.at_most("processor time under those pushes", load, 100, "%")
        beside = f"{ms(p99(busy))} against {ms(p99(idle))}; median {ms(median(busy))}"
        report.at_most("read p99 under pushes, to idle", p99(busy) / p99(idle), 10, "x", beside)
        report.at_most(f"peak memory with {INBOXES:,} inboxes", owner.peak_megabytes(), 2048, "MB")

        cleanup.enter_context(other.serving())
        until(lambda: owner.process.cpu_percent(2) < 20)
        clients = [Client.to(node.url, keys[0]) for node in (owner, other)]
        pairs = [[client.timed("show_inbox")[0] for client in clients] for _ in range(1000)]
        direct, forwarded = map(median, zip(*pairs, strict=True))
        beside = f"{ms(forwarded)} against {ms(direct)}"
        report.at_most("a forwarded read, to a direct one", forwarded / direct, 3, "x", beside)
    return report.missed


if __name__ == "__main__":
    sys.exit(main())
