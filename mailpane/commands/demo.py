"""The whole pipeline on loopback. It reads no settings, so it touches nothing real."""

import json
import shlex
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from functools import partial
from io import SEEK_END
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory, TemporaryFile
from types import SimpleNamespace
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import requests
from msgspec.structs import asdict

from api.google import PUSH_PATH
from index.errors import Invalid, Unavailable
from index.state.users import LOCAL_USER
from ingest.archive import open_archive
from mailpane.client import read_json, send
from mailpane.commands.demo_imap import imap_account
from mailpane.folder import Folder
from mailpane.host import Host
from mailpane.logs import start_logging
from mailpane.simulator import Mailbox, Simulator
from mailpane.simulator.sample import SAMPLE_LABELS, new_arrival, sample_mailbox
from mailpane.simulator.sample.open_items import SNOOZED, open_items
from mailpane.terminal import note, print_page, say
from workers.accounts.connect import Connector
from workers.accounts.imap_connect import ImapConnector
from workers.options import NodeOptions

SAMPLE_ADDRESS = "alex@example.com"
SAMPLE_SIZE = 400
ARRIVAL_SECONDS = 15
FIRST_PAGE_SECONDS = 30


def run(ports: Sequence[int], mbox: Path | None, addresses: list[str], imap: bool) -> None:
    start_logging("warning")
    with ExitStack() as cleanup:
        folder = Folder(Path(cleanup.enter_context(TemporaryDirectory(prefix="mailpane-demo-"))))
        gmail = cleanup.enter_context(Simulator())
        mailbox = (
            _saved_mail(gmail, mbox, addresses, cleanup) if mbox else _sample(gmail, addresses)
        )
        account = cleanup.enter_context(imap_account(mailbox)) if imap else None
        options = partial(_options, gmail, folder, account.ca_file if account else None)
        with folder.turn():
            folder.take()
            host = Host(folder, "server", "127.0.0.1", ports, options)
        cleanup.enter_context(closing(host))
        gmail.push_to(host.owner.url + PUSH_PATH)
        user_id = host.node.stores.users.ensure(LOCAL_USER)
        key, _ = host.node.stores.api_keys.create(user_id, "demo")
        server = "a private Dovecot" if account else "the simulated Gmail"
        note(f"Linking {mailbox.address} on {server}, and syncing its mail.")
        if account:
            connector = host.node.services[ImapConnector]
            connector.connect(user_id, account.typed, account.password, by_operator=True)
            note(f"For a mail app: {account.typed.imap_server}, password {account.password}")
        else:
            _link(host, user_id, mailbox.address)
        page = _first_page(host)
        if not mbox:
            _snooze_for_a_moment(host)
        _introduce(host.owner.url, key, host.sign_in_link(), folder.home)
        print_page(page)
        note(f"New mail arrives every {ARRIVAL_SECONDS} seconds. Ctrl-C stops and deletes it all.")
        rng = Random()

        def deliver() -> None:
            mail = new_arrival(mailbox.address, rng, time.time())
            (account or mailbox).deliver(mail.raw(), mail.labels)

        host.run_until_stopped(ARRIVAL_SECONDS, deliver)


def _sample(gmail: Simulator, addresses: list[str]) -> Mailbox:
    address, *aliases = addresses or [SAMPLE_ADDRESS]
    mailbox = gmail.add_mailbox(address, aliases=aliases)
    mail = sample_mailbox(mailbox.address, SAMPLE_SIZE, now=time.time(), days=90)
    mailbox.load(mail, SAMPLE_LABELS)
    for raw, labels, received_ms in open_items(mailbox.address, time.time()):
        mailbox.deliver(raw, labels, received_ms=received_ms)
    return mailbox


def _saved_mail(gmail: Simulator, path: Path, addresses: list[str], cleanup: ExitStack) -> Mailbox:
    # A Takeout can be larger than memory, so the simulator reads each message from this file.
    spool = cleanup.enter_context(TemporaryFile())  # noqa: SIM115
    position = threading.Lock()

    def read_at(offset: int, size: int) -> bytes:
        with position:
            spool.seek(offset)
            return spool.read(size)

    with (
        TemporaryDirectory() as scratch,
        open_archive([path.expanduser()], addresses, scratch=Path(scratch)) as archive,
    ):
        if not archive.owner:
            raise Invalid(f"Nothing shows whose mail {path} is. Name the owner with --address.")

        def spooled() -> Iterator[Any]:
            for mail in archive.mail():
                with position:
                    offset, size = spool.seek(0, SEEK_END), spool.write(mail.raw)
                read = partial(read_at, offset, size)
                yield SimpleNamespace(**asdict(mail) | {"raw": read, "size": size})

        mailbox = gmail.add_mailbox(archive.owner[0], aliases=archive.owner[1:])
        mailbox.load(spooled(), [label for label in archive.labels if label.type == "user"])
        for line in archive.notes:
            note(line)
    return mailbox


def _options(gmail: Simulator, folder: Folder, ca_file: Path | None, url: str) -> NodeOptions:
    return NodeOptions(
        home=folder.home,
        secret_key=folder.secret_key(),
        public_url=url,
        google_api_url=gmail.url + "/",
        google_issuer_url=gmail.url,
        google_client_id=gmail.client_id,
        google_client_secret=gmail.client_secret,
        pubsub_topic=gmail.topic,
        push_audience=url + PUSH_PATH,
        push_service_account=gmail.push_service_account,
        ca_file=ca_file,
        backfill_days=0,
        quota_units_per_minute=10_000_000,
    )


def _link(host: Host, user_id: str, address: str) -> None:
    """Do what a browser would. The simulator consents at once, and redirects with a code."""
    auth_url, state = host.node.services[Connector].begin(user_id, login_hint=address)
    with requests.Session() as browser:
        browser.trust_env = False
        back = browser.get(auth_url, timeout=30, allow_redirects=False).headers["location"]
    outcome = host.node.services[Connector].finish(
        state, dict(parse_qsl(urlsplit(back).query)).get("code")
    )
    if outcome.error:
        raise Unavailable(f"The simulated account was not linked: {outcome.error}")


def _first_page(host: Host) -> Any:
    deadline = time.monotonic() + FIRST_PAGE_SECONDS
    while True:
        path = "/api/v1/services/show_inbox"
        with send(host.owner, "POST", path, b'{"limit": 15}', {}) as response:
            page = read_json(response)
        if page["complete"] or time.monotonic() > deadline:
            return page
        time.sleep(0.1)


def _snooze_for_a_moment(host: Host) -> None:
    until = datetime.fromtimestamp(time.time() + 2, UTC).isoformat()
    order = {"action": "snooze", "query": f'subject:"{SNOOZED}"', "until": until}
    path, once = "/api/v1/services/triage_messages", {"Idempotency-Key": "demo snooze"}
    with send(host.owner, "POST", path, json.dumps(order).encode(), once) as response:
        read_json(response)


def _introduce(url: str, key: str, link: str, home: Path) -> None:
    program = shlex.quote(str(Path(sys.executable).with_name("mailpane")))
    server = {"type": "http", "url": f"{url}/mcp", "headers": {"Authorization": f"Bearer {key}"}}
    say(
        f"URL: {url}",
        f"Key: {key}",
        "",
        "In a browser (the link signs you in, once):",
        f"  {link}",
        "MCP client settings:",
        f"  {json.dumps({'mcpServers': {'mailpane': server}})}",
        "REST:",
        f"  curl -X POST {url}/api/v1/services/show_inbox -H 'Authorization: Bearer {key}'",
        "Command line:",
        f"  MAILPANE_HOME={shlex.quote(str(home))} {program} brief",
        "",
        "What needs you:",
    )
