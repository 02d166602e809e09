"""A real node on the Gmail simulator, driven through REST as a client would."""

import re
import threading
import time
import uuid
from email.message import EmailMessage
from email.utils import make_msgid
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import requests
from fastapi.testclient import TestClient

from api.app import add_routes, tool_app
from api.web.sessions import Browsers
from index.labels import unpack
from index.state.api_keys import TEMPLATES
from index.state.database import open_database, sqlite_url
from index.state.outbox import UNDER_WAY
from workers.jobs.pushes import Pushes
from workers.node import Node
from workers.options import NodeOptions

ME = "me@example.com"
PUBLIC_URL = "http://127.0.0.1:8000"


def mail(subject="Hello", text="Hi there.", *, sender="Ana <ana@example.org>", to=ME, **headers):
    """A message's bytes. `html` and `files` (name, type, bytes) add parts; the rest are headers."""
    message = EmailMessage()
    html, files = headers.pop("html", None), headers.pop("files", ())
    headers = {"message_id": make_msgid(domain="example.org"), **headers}
    for name, value in {"from": sender, "to": to, "subject": subject, **headers}.items():
        message[name.replace("_", "-").title()] = value
    message.set_content(text)
    if html:
        message.add_alternative(html, subtype="html")
    for name, mime_type, data in files:
        message.add_attachment(data, *mime_type.split("/"), filename=name)
    return message.as_bytes()


def options_for(gmail, home, **changes):
    defaults = {
        "secret_key": "a secret for tests, long enough to be one",
        "public_url": PUBLIC_URL,
        "google_api_url": gmail.url + "/",
        "google_issuer_url": gmail.url,
        "google_client_id": gmail.client_id,
        "google_client_secret": gmail.client_secret,
        "quota_units_per_minute": 10_000_000,
    }
    return NodeOptions(home=home, **defaults | changes)


@cache
def empty_state_database():
    """The bytes of a migrated SQLite file. Migrating anew for each test is a third of its cost."""
    with TemporaryDirectory() as folder:
        path = Path(folder, "state.db")
        open_database(sqlite_url(path)).dispose()
        return path.read_bytes()


def new_home(home):
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    (home / "state.db").write_bytes(empty_state_database())
    return home


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.01)
    return result


class Pane:
    """Its workers are not started, so work is done only by `settle` and by calls that wait."""

    config = None
    _building = threading.Lock()

    def __init__(self, gmail, home, **options):
        self.gmail, self.clock, self.home = gmail, gmail.clock, home
        self._options, self._keys, self._users = options, {}, set()
        if not options.get("database_url") and not home.exists():
            new_home(home)
        self._open()

    def _open(self):
        options = options_for(self.gmail, self.home, **self._options)
        self.node = Node(options, self.clock, self.config)
        self._app, self._has_all_routes = tool_app(self.node), False
        self.http = TestClient(self._serve, base_url=self.node.options.public_url).__enter__()
        if cluster := self.node.cluster:
            for user_id in self._users.intersection(cluster.nodes.users_of(cluster.node_id)):
                cluster.owner(user_id)  # As a node does when it is started.

    @property
    def app(self):
        """Building every route takes longer than most tests, which call only tools."""
        with self._building:
            if not self._has_all_routes:
                add_routes(self._app, self.node)
                self._has_all_routes = True
        return self._app

    async def _serve(self, scope, receive, send):
        is_tool = scope.get("path", "/mcp").startswith(
            ("/api/v1/services", "/api/v1/google", "/mcp")
        )
        await (self._app if is_tool else self.app)(scope, receive, send)

    def close(self):
        self.http.__exit__(None, None, None)
        self.node.close()

    def restart(self, **options):
        self.close()
        self._options |= options
        self._open()

    def service(self, kind):
        return self.node.services[kind]

    def reach_only(self, web, monkeypatch):
        """Restart with this client for the sites that mail names."""
        monkeypatch.setattr("workers.node.SafeHttp", lambda: web)
        self.restart()

    def key(self, user="me", template="standard"):
        if (user, template) not in self._keys:
            keys, user_id = self.node.stores.api_keys, self.node.stores.users.ensure(user)
            self._keys[user, template] = keys.create(
                user_id, "test", TEMPLATES[template], by_owner=True
            )[0]
            self._users.add(user_id)
        return self._keys[user, template]

    def post(self, tool, /, *, user="me", idempotency_key=None, **arguments):
        headers = {
            "Authorization": f"Bearer {self.key(user)}",
            "Idempotency-Key": idempotency_key or uuid.uuid4().hex,
        }
        return self.http.post(f"/api/v1/services/{tool}", json=arguments, headers=headers)

    def call(self, tool, /, **arguments):
        response = self.post(tool, **arguments)
        assert response.status_code == 200, response.text
        return response.json()

    def refusal(self, status, tool, /, **arguments):
        """The message of a call that must fail with this status."""
        response = self.post(tool, **arguments)
        assert response.status_code == status, response.text
        return response.json()["error"]["message"]

    def subjects(self, tool="show_inbox", /, **arguments):
        return [row["subject"] for row in self.call(tool, **arguments)["rows"]]

    def sign_in_link(self, user="me"):
        return self.node.services[Browsers].sign_in_link(self.node.stores.users.ensure(user))

    def consent(self, auth_url):
        """What a person does in the browser. Returns the last page."""
        with requests.Session() as browser:
            browser.trust_env = False
            back = browser.get(auth_url, allow_redirects=False, timeout=10).headers["location"]
        page = self.http.get(back)
        if form := re.search(r'<form[^>]* action="([^"]+)"', page.text):
            fields = re.findall(r'<input[^>]* name="([^"]+)" value="([^"]*)"', page.text)
            page = self.http.post(form[1], data=dict(fields))
        return page

    def link(self, box, user="me", settle=True):
        """Connect one of the simulator's mailboxes. Returns the inbox's id."""
        page = self.consent(self.call("gmail_connect", user=user, inbox=box.address)["auth_url"])
        assert page.status_code == 200, page.text
        if settle:
            self.settle()
        return self.mailbox(box, user).id

    def mailbox(self, box, user="me"):
        return next(m for m in self.node.mailboxes.of(user, box.address) if not m.inbox.is_import)

    def settle(self, seconds=1):
        """Let time pass, tell the node that Gmail may have changed, and do all that is due."""
        self.clock.advance(seconds)
        for mailbox in self.node.mailboxes.all():
            self.node.services[Pushes].notify(mailbox.inbox.address)
        for user_id in {mailbox.inbox.user_id for mailbox in self.node.mailboxes.all()}:
            self.node.scheduler.catch_up(user_id, 120)

    def indexed(self, box, user="me"):
        """The labels that reads show for each message."""
        with self.mailbox(box, user).index.reader.open() as files:
            rows = files.tables.query("SELECT id, labels FROM messages")
        return {id: set(unpack(labels)) for id, labels in rows}

    def assert_mirrors(self, box, user="me"):
        labels = {id: set(box.labels(id)) for id in box.messages}
        # Gmail lists chats, but gives no message for them.
        assert self.indexed(box, user) == {
            id: its for id, its in labels.items() if "CHAT" not in its
        }
        assert self.node.stores.outbox.in_state(self.mailbox(box, user).id, UNDER_WAY) == []
