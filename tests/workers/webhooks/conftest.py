import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from tests.pane import Pane


class Receiver(ThreadingHTTPServer):
    """A user's server. `/slow` answers only once `released` is set."""

    def __init__(self):
        self.posts, self.status, self.released = [], 204, threading.Event()
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"

    def subjects(self, path="/hook"):
        return sorted(post.event["data"]["subject"] for post in self.posts if post.path == path)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.posts.append(
            SimpleNamespace(path=self.path, headers=self.headers, body=body, event=json.loads(body))
        )
        if self.path == "/slow":
            self.server.released.wait(60)
        self.send_response(self.server.status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver():
    with Receiver() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.released.set()
        server.shutdown()


@pytest.fixture
def pane(google, tmp_path, database_url):
    pane = Pane(google, tmp_path / "home", webhook_allow_private=True, database_url=database_url)
    yield pane
    google.faults.clear()
    pane.close()
