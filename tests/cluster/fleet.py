"""Real `mailpane serve` processes on one PostgreSQL, with a simulated Gmail."""

import re
import signal
import uuid
from contextlib import ExitStack
from html import unescape
from urllib.parse import urlsplit

import requests
from sqlalchemy import text

from index.state.api_keys import TEMPLATES, ApiKeys
from index.state.database import open_database
from index.state.users import Users
from mailpane.simulator import Simulator
from mailpane.simulator.ports import free_port
from tests.mailpane.commands.shell import Shell, fetch, until

PUSH_PATH = "/api/v1/google/webhook/gmail"


class Server(Shell):
    def __init__(self, folder, settings):
        folder.mkdir()
        super().__init__(folder)
        self.name, self.port, self.process = folder.name, free_port(), None
        self.url = f"http://127.0.0.1:{self.port}"
        settings = {"NODE_ID": self.name, **settings}
        self.env |= {f"MAILPANE_{name}": str(value) for name, value in settings.items()}

    def launch(self):
        self.process = self.start("serve", "--port", self.port)

    def wait(self):
        def is_up():
            assert self.process.poll() is None, self.process.log.read_text()
            return "Mailpane serves" in self.process.log.read_text()

        until(is_up)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def pause(self):
        self.process.send_signal(signal.SIGSTOP)

    def resume(self):
        self.process.send_signal(signal.SIGCONT)


class Fleet:
    def __init__(self, folder, database_url):
        self._cleanup, self._folder, self._keys = ExitStack(), folder, {}
        self.gmail = self._cleanup.enter_context(Simulator())
        self.engine = open_database(database_url)
        self._cleanup.callback(self.engine.dispose)
        self.servers = {}
        self.settings = {
            "DATABASE_URL": database_url,
            "SECRET_KEY": "one secret for the whole fleet",
            "GOOGLE_API_URL": self.gmail.url,
            "GOOGLE_ISSUER_URL": self.gmail.url,
            "GOOGLE_CLIENT_ID": self.gmail.client_id,
            "GOOGLE_CLIENT_SECRET": self.gmail.client_secret,
            "PUSH_AUDIENCE": "fleet",
            "PUSH_SERVICE_ACCOUNT": self.gmail.push_service_account,
            "QUOTA_UNITS_PER_MINUTE": 1_000_000,
            "LEASE_SECONDS": 4,
            "RATE_LIMIT": "off",
            "LOG_LEVEL": "warning",
        }

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for server in self.servers.values():
            if server.process:
                server.process.kill()
        self._cleanup.close()

    def add(self, name):
        self.servers[name] = Server(self._folder / name, self.settings)
        return self._cleanup.enter_context(self.servers[name])

    def start(self, *names):
        servers = [self.servers.get(name) or self.add(name) for name in names]
        for server in servers:
            server.launch()
        for server in servers:
            server.wait()
        return servers

    def sql(self, query, **values):
        with self.engine.connect() as connection:
            return [tuple(row) for row in connection.execute(text(query), values)]

    def owner(self, user):
        [(name,)] = self.sql("SELECT node_id FROM placements WHERE user_id = :user", user=user)
        return self.servers[name]

    def other(self, user):
        return next(one for one in self.servers.values() if one is not self.owner(user))

    def key(self, user, template="standard"):
        if (user, template) not in self._keys:
            user_id = Users(self.engine, self.gmail.clock).ensure(user)
            keys = ApiKeys(self.engine, self.gmail.clock)
            self._keys[user, template] = keys.create(
                user_id, "test", TEMPLATES[template], by_owner=True
            )[0]
        return self._keys[user, template]

    def post(self, server, user, tool, idempotency_key=None, seconds=60, **arguments):
        headers = {
            "X-API-KEY": self.key(user),
            "Idempotency-Key": idempotency_key or uuid.uuid4().hex,
        }
        with requests.Session() as session:
            session.trust_env = False
            url = f"{server.url}/api/v1/services/{tool}"
            return session.post(url, json=arguments, headers=headers, timeout=seconds)

    def call(self, server, user, tool, **arguments):
        """As a client should: a 503 is tried again with the same idempotency key."""
        key = uuid.uuid4().hex

        def answer():
            response = self.post(server, user, tool, key, **arguments)
            return [response] * (response.status_code != 503)

        [response] = until(answer)
        assert response.status_code == 200, response.text
        return response.json()

    def subjects(self, server, user, **arguments):
        page = self.call(server, user, "show_inbox", filter="all", **arguments)
        return [row["subject"] for row in page["rows"]]

    def link(self, server, user, box):
        """Every step goes to `server`, whichever node owns the user."""
        auth_url = self.call(server, user, "gmail_connect", inbox=box.address)["auth_url"]
        back = urlsplit(fetch("GET", auth_url, allow_redirects=False).headers["location"])
        page = fetch("GET", f"{server.url}{back.path}?{back.query}").text
        action = unescape(re.search(r'<form[^>]* action="([^"]+)"', page)[1])
        fields = dict(re.findall(r'<input[^>]* name="([^"]+)" value="([^"]*)"', page))
        response = fetch("POST", server.url + action, data=fields)
        assert response.ok, response.text

    def ready(self, server, user):
        def inboxes():
            found = self.call(server, user, "list_inboxes")["inboxes"]
            return all(inbox["state"] == "ready" for inbox in found) and found

        return until(inboxes)

    def push(self, server, box):
        headers, body = self.gmail.push_request(box.address, aud="fleet")
        return fetch("POST", server.url + PUSH_PATH, headers=headers, data=body)
