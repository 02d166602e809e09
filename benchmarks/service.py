"""A real `mailpane serve` in a process of its own, on the Gmail simulator, and a client to time."""

import gc
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from html import unescape
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import psutil
import requests

from api.google import PUSH_PATH
from benchmarks import corpus
from mailpane.simulator import Mailbox, Simulator
from mailpane.simulator.ports import free_port

MAILPANE = str(Path(sys.executable).with_name("mailpane"))
CACHE = os.environ.get("MAILPANE_BENCH_CACHE")
"""A folder that keeps imported mailboxes from one run to the next."""


class Client(NamedTuple):
    """One connection, kept open, as an agent's would be."""

    connection: HTTPConnection
    key: str

    @classmethod
    def to(cls, url: str, key: str) -> "Client":
        return cls(HTTPConnection(urlsplit(url).netloc), key)

    def timed(self, tool: str | None, **arguments: Any) -> tuple[float, bytes]:
        """With no tool, /health."""
        headers = {"X-API-KEY": self.key, "Idempotency-Key": uuid.uuid4().hex}
        body = json.dumps(arguments).encode()
        began = time.perf_counter()
        try:
            if tool:
                self.connection.request("POST", f"/api/v1/services/{tool}", body, headers)
            else:
                self.connection.request("GET", "/health")
            response = self.connection.getresponse()
        except ConnectionError:
            self.connection.close()  # The server closes a connection that has been idle.
            self.connection.connect()
            return self.timed(tool, **arguments)
        answer = response.read()
        if response.status != 200:
            raise RuntimeError(f"{tool}: {answer.decode()}")
        return time.perf_counter() - began, answer

    def call(self, tool: str, **arguments: Any) -> Any:
        return json.loads(self.timed(tool, **arguments)[1])

    def median(self, tool: str | None, rounds: int = 200, **arguments: Any) -> float:
        return statistics.median(self.timed(tool, **arguments)[0] for _ in range(rounds))


def until(condition: Callable[[], object], pause: float = 0.05, seconds: float = 1800) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(pause)


class Service:
    def __init__(self, folder: Path, gmail: Simulator, **settings: object) -> None:
        self.folder, self.gmail, self.port = folder, gmail, free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.settings = {
            "HOME": folder / "home",
            "SECRET_KEY": "a secret for benchmarks only",
            "GOOGLE_API_URL": gmail.url,
            "GOOGLE_ISSUER_URL": gmail.url,
            "GOOGLE_CLIENT_ID": gmail.client_id,
            "GOOGLE_CLIENT_SECRET": gmail.client_secret,
            "PUBSUB_TOPIC": gmail.topic,
            "PUSH_AUDIENCE": self.url + PUSH_PATH,
            "PUSH_SERVICE_ACCOUNT": gmail.push_service_account,
            "DOWNLOAD_MB_PER_DAY": 10**6,
            "QUOTA_UNITS_PER_MINUTE": 10**8,
            "PROJECT_QUOTA_UNITS_PER_MINUTE": 10**9,
            "BACKFILL_DAYS": 0,
            "RATE_LIMIT": "1000000/second;10000000/minute",
            **settings,
        }
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("MAILPANE_")}
        self.env = inherited | {f"MAILPANE_{k}": str(v) for k, v in self.settings.items()}

    def run(self, *arguments: object) -> str:
        command = [MAILPANE, *map(str, arguments)]
        done = subprocess.run(
            command, env=self.env, cwd=self.folder, capture_output=True, text=True
        )
        if done.returncode:
            raise RuntimeError(done.stderr)
        return done.stdout

    @contextmanager
    def serving(self, program: Sequence[str] = (MAILPANE,)) -> Iterator[None]:
        log = self.folder / "log"
        command = [*program, "serve", "--port", str(self.port)]
        with (
            log.open("w") as output,
            subprocess.Popen(
                command, env=self.env, cwd=self.folder, stderr=output, stdout=output
            ) as server,
        ):
            try:
                self.process = psutil.Process(server.pid)
                until(lambda: "Mailpane serves" in log.read_text() or server.poll() is not None)
                if server.poll() is not None:
                    raise RuntimeError(log.read_text())
                yield
            finally:
                server.terminate()

    def client(self, user: str = "me") -> Client:
        return Client.to(self.url, self.run("key", "create", "--user", user).strip())

    def link(self, client: Client, box: Mailbox) -> None:
        with requests.Session() as browser:
            browser.trust_env = False
            page = browser.get(client.call("gmail_connect", inbox=box.address)["auth_url"]).text
            [action] = re.findall(r'<form[^>]* action="([^"]+)"', page)
            fields = dict(re.findall(r'<input[^>]* name="([^"]+)" value="([^"]*)"', page))
            browser.post(self.url + unescape(action), data=fields).raise_for_status()

    def cpu_seconds(self) -> float:
        return float(sum(self.process.cpu_times()[:2]))

    def peak_megabytes(self) -> float:
        """The most that the server has held in memory. Linux only."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024


def is_ready(client: Client) -> bool:
    return all(inbox["state"] == "ready" for inbox in client.call("list_inboxes")["inboxes"])


class Synced(NamedTuple):
    service: Service
    client: Client
    box: Mailbox
    units_to_connect: int


def _imported(folder: Path, gmail: Simulator, count: int, all_unread: bool) -> float:
    """Import the corpus into a home in `folder`, unless it is there. Gives the corpus's time."""
    stamp = folder / "made at"
    if not stamp.exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        now = time.time()
        mails = corpus.mailbox(count, now, all_unread=all_unread)
        takeout = corpus.write_takeout(folder / "takeout.mbox", mails)
        Service(folder, gmail).run("import", takeout, "--address", corpus.ME)
        takeout.unlink()
        stamp.write_text(repr(now))
    return float(stamp.read_text())


@contextmanager
def synced(
    count: int,
    *,
    all_unread: bool = False,
    program: Sequence[str] = (MAILPANE,),
    **settings: object,
) -> Iterator[Synced]:
    """A server with a Gmail account of this size, filled the fast way: Takeout, then connect."""
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(TemporaryDirectory(prefix="mailpane-bench-")))
        gmail = cleanup.enter_context(Simulator())
        kept = Path(CACHE or folder, f"{count} {'unread' if all_unread else 'archived'}")
        now = _imported(kept, gmail, count, all_unread)
        (shutil.copytree if CACHE else shutil.move)(kept / "home", folder / "home")
        service = Service(folder, gmail, **settings)
        box = gmail.add_mailbox(corpus.ME)
        box.load(corpus.mailbox(count, now, all_unread=all_unread))
        cleanup.enter_context(service.serving(program))
        gmail.push_to(service.url + PUSH_PATH)
        client = service.client()
        service.link(client, box)
        until(lambda: is_ready(client), 0.5)
        # A full collection over this much simulated mail would show up in the timings.
        gc.freeze()
        yield Synced(service, client, box, box.units)
