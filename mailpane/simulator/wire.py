"""HTTP/1.1 on a loopback port: requests in, responses out."""

import base64
import json
import logging
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import parse_qs

log = logging.getLogger(__name__)

Json = dict[str, Any]


def encode(data: bytes) -> str:
    """Base64url without padding, which Gmail may leave off."""
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def decode(text: str) -> bytes:
    return base64.b64decode(text.rstrip("=") + "=" * (-len(text.rstrip("=")) % 4), b"-_", True)


class HangUp(Exception):
    """Close the connection without an answer."""


@dataclass
class Request:
    verb: str
    path: str
    query: dict[str, list[str]]
    headers: dict[str, str]
    """Names are in lower case."""
    body: bytes

    @classmethod
    def of(cls, verb: str, target: str, headers: dict[str, str], body: bytes) -> "Request":
        path, _, query = target.partition("?")
        # Google's client turns a GET with a long address into a form POST.
        if headers.get("x-http-method-override") == "GET":
            verb, query, body = "GET", f"{query}&{body.decode(errors='replace')}", b""
        return cls(verb, path, parse_qs(query), headers, body)

    def param(self, name: str, default: str = "") -> str:
        return self.query.get(name, [default])[-1]


@dataclass
class Response:
    status: int
    body: bytes = b""
    headers: dict[str, str] = field(default_factory=dict)

    @classmethod
    def json(cls, content: Json, status: int = 200) -> "Response":
        headers = {"Content-Type": "application/json; charset=UTF-8"}
        return cls(status, json.dumps(content).encode(), headers)

    def __bytes__(self) -> bytes:
        lines = [f"HTTP/1.1 {self.status} {HTTPStatus(self.status).phrase}"]
        lines += [f"{name}: {value}" for name, value in self.headers.items()]
        lines += [f"Content-Length: {len(self.body)}", "", ""]
        return "\r\n".join(lines).encode() + self.body


class _Connection(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "Listener"

    def handle(self) -> None:
        self.server.connections.add(self.connection)
        try:
            with suppress(ConnectionError, HangUp):
                if not self.server.closed:
                    super().handle()
        finally:
            self.server.connections.discard(self.connection)

    def answer(self) -> None:
        headers = {name.lower(): value for name, value in self.headers.items()}
        length = headers.get("content-length", "0")
        if "transfer-encoding" in headers or not length.isdecimal():
            self.send_error(HTTPStatus.LENGTH_REQUIRED)
            return
        body = self.rfile.read(int(length))
        if len(body) < int(length):
            raise HangUp
        try:
            response = self.server.respond(Request.of(self.command, self.path, headers, body))
        except HangUp:
            raise
        except Exception:
            log.exception("The simulator failed on %s %s", self.command, self.path.split("?")[0])
            response = Response(500)
        self.wfile.write(bytes(response))

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    def log_message(self, format: str, *args: Any) -> None:
        log.debug(format, *args)


class Listener(ThreadingTCPServer):
    """Gives each connection a thread, and ends them all on `close`."""

    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, port: int, respond: Callable[[Request], Response]) -> None:
        super().__init__(("127.0.0.1", port), _Connection)
        self.port: int = self.socket.getsockname()[1]
        self.respond = respond
        self.connections: set[socket.socket] = set()
        self.closed = False
        self._thread = threading.Thread(target=self._accept, name="simulator", daemon=True)

    def start(self) -> None:
        if not self._thread.is_alive():
            self._thread.start()

    def _accept(self) -> None:
        while not self.closed:
            self.handle_request()

    def close(self) -> None:
        self.closed = True
        if self._thread.is_alive():
            # A last connection wakes the thread at once, where `shutdown` would wait for a poll.
            socket.create_connection(("127.0.0.1", self.port)).close()
            self._thread.join()
        self.server_close()
        for connection in list(self.connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
