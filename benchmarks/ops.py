"""How long /ops takes over 200 inboxes, against /health on the same server and connection."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import psutil

from benchmarks.report import Report, ms
from index.state.api_keys import TEMPLATES
from index.state.inboxes import Inbox
from ingest.gmail.oauth import Grant
from mailpane.simulator import Simulator
from mailpane.simulator.sample import SAMPLE_LABELS, sample_mailbox
from workers.accounts.google import Google
from workers.node import Node
from workers.options import NodeOptions

INBOXES = 200
MESSAGES = 10
ROUNDS = 50
TARGET = 100


def main() -> int:
    with Simulator() as gmail, TemporaryDirectory() as folder:
        settings = {
            "home": folder,
            "secret_key": "a secret for the benchmark",
            "google_api_url": gmail.url + "/",
            "google_issuer_url": gmail.url,
            "google_client_id": gmail.client_id,
            "google_client_secret": gmail.client_secret,
        }
        key = _fill(gmail, settings)
        with _server(settings) as (connection, server):

            def get(path: str) -> tuple[float, bytes]:
                began = time.perf_counter()
                connection.request("GET", path, headers={"X-API-KEY": key})
                response = connection.getresponse()
                body = response.read()
                if response.status != 200:
                    raise RuntimeError(f"{path} answered {response.status}.")
                return time.perf_counter() - began, body

            _wait_for(lambda: _is_at_rest(get("/metrics")[1]))
            if get("/ops")[1].count(b">Ready<") != INBOXES:
                raise RuntimeError("/ops does not list every inbox as ready.")
            times: dict[str, list[float]] = {"/health": [], "/ops": [], "/metrics": []}
            for _ in range(ROUNDS):
                for path, taken in times.items():
                    taken += (get(path)[0] for _ in range(10 if path == "/health" else 1))
            # A busy machine adds the same wait to every request, which flatters their ratio.
            before = sum(server.cpu_times()[:2])
            for _ in range(ROUNDS):
                get("/ops")
            working = (sum(server.cpu_times()[:2]) - before) / ROUNDS
    report = Report()
    for path, taken in times.items():
        report.note(f"{path}: median, quickest", f"{ms(median(taken))}, {ms(min(taken))}")
    report.note("/ops: the server's processor time", ms(working))
    ratio = median(times["/ops"]) / median(times["/health"])
    report.at_most(f"/ops of {INBOXES} inboxes to /health, medians", ratio, TARGET, "x")
    report.at_most(
        "Its processor time to the quickest /health", working / min(times["/health"]), TARGET, "x"
    )
    return report.missed


def _fill(gmail: Simulator, settings: dict[str, str]) -> str:
    """Link and sync the inboxes, each for a user of its own. Returns an admin key."""
    options = NodeOptions(
        home=Path(settings["home"]),
        secret_key=settings["secret_key"],
        public_url="http://127.0.0.1",
        google_api_url=settings["google_api_url"],
        google_issuer_url=gmail.url,
        google_client_id=gmail.client_id,
        google_client_secret=gmail.client_secret,
    )
    with closing(Node(options)) as node:
        for number in range(INBOXES):
            address, now = f"user{number}@example.com", time.time()
            mail = sample_mailbox(address, MESSAGES, now=now, days=30)
            gmail.add_mailbox(address).load(mail, SAMPLE_LABELS)
            inbox = Inbox(
                user_id=node.stores.users.ensure(address),
                name=address,
                address=address,
                source="gmail",
                created_at=now,
                sealed_grant=node.services[Google].seal(Grant(gmail.grant(address))),
            )
            node.mailboxes.add(inbox)
            node.scheduler.catch_up(inbox.user_id, 60)
        admin = node.stores.users.ensure("admin")
        return node.stores.api_keys.create(admin, "benchmark", TEMPLATES["admin"], by_owner=True)[0]


@contextmanager
def _server(settings: dict[str, str]) -> Iterator[tuple[HTTPConnection, psutil.Process]]:
    # With no access log and no polling /health is at its quickest, and the ratio at its worst.
    settings = settings | {"log_level": "warning", "rate_limit": "off", "poll_seconds": "3600"}
    env = {name: value for name, value in os.environ.items() if not name.startswith("MAILPANE_")}
    env |= {f"MAILPANE_{name.upper()}": value for name, value in settings.items()}
    command = [sys.executable, "-m", "mailpane", "serve", "--port", "0"]
    note = Path(settings["home"], "owner.json")
    with subprocess.Popen(command, env=env, cwd=settings["home"]) as server:
        try:
            _wait_for(note.exists)
            url = json.loads(note.read_bytes())["url"]
            with closing(HTTPConnection(urlsplit(url).netloc)) as connection:
                yield connection, psutil.Process(server.pid)
        finally:
            server.terminate()


def _is_at_rest(metrics: bytes) -> bool:
    jobs = (line for line in metrics.splitlines() if line.startswith(b"mailpane_queued_jobs"))
    return next(jobs).endswith(b" 0.0")


def _wait_for(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 300
    while True:
        time.sleep(1)
        if condition():
            return
        if time.monotonic() > deadline:
            raise RuntimeError("The server did not come to rest.")


if __name__ == "__main__":
    sys.exit(main())
