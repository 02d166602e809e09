"""A loopback server that answers as a test tells it to, for answers that no sound Gmail gives."""

import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from ingest.gmail.client import Gmail
from ingest.gmail.oauth import AccessToken, GoogleIssuer, Grant, OAuthClient
from ingest.gmail.quota import Quota

HANG_UP = object()


class Seen(NamedTuple):
    method: str
    path: str
    headers: dict
    body: bytes
    port: int


def reply(body, status=200, **headers):
    content = body if isinstance(body, bytes) else json.dumps(body).encode()
    return status, content, {name.replace("_", "-"): value for name, value in headers.items()}


def error(status, reason="", message="", **headers):
    body = {"error": {"code": status, "message": message, "errors": [{"reason": reason}]}}
    return reply(body, status, **headers)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        answer = self.server.answer(
            Seen(self.command, self.path, headers, body, self.client_address[1])
        )
        if answer is HANG_UP:
            self.close_connection = True
            return
        status, content, headers = answer
        self.send_response(status)
        for name, value in {"content-length": len(content), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_DELETE = answer

    def log_message(self, *_):
        pass


class Scripted(ThreadingHTTPServer):
    """`script` holds the next answers to Gmail calls; `routes` answers fixed paths."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = []
        self.seen = []
        self.routed = []
        self.routes = {
            "/.well-known/openid-configuration": reply(
                {
                    "issuer": self.url,
                    "authorization_endpoint": f"{self.url}/auth",
                    "token_endpoint": f"{self.url}/token",
                    "revocation_endpoint": f"{self.url}/revoke",
                    "jwks_uri": f"{self.url}/keys",
                }
            ),
            "/token": reply({"access_token": "second", "expires_in": 3600}),
        }
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def answer(self, seen):
        if seen.path in self.routes:
            self.routed.append(seen)
            return self.routes[seen.path]
        self.seen.append(seen)
        answer = self.script.pop(0)
        return answer(seen) if callable(answer) else answer

    def asked(self, path):
        return [seen for seen in self.routed if seen.path == path]

    def oauth(self):
        return OAuthClient(GoogleIssuer(self.url), "client", "client-secret")

    def gmail(self, clock=time.time, on_refresh=lambda grant: None, expires_in=3600):
        grant = Grant("refresh-secret", (), "first", time.time() + expires_in)
        token = AccessToken(self.oauth(), grant, on_refresh)
        return Gmail(self.url, lambda: token, Quota(6000, clock))

    def close(self):
        self.shutdown()
        self.server_close()
