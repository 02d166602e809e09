"""Requests to the folder's owner. When there is none, this process becomes it."""

import json
import sys
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException, HTTPResponse
from typing import TYPE_CHECKING, Any, Self, TypeVar
from urllib.parse import quote, urlsplit

from index.errors import Invalid, Refusal, Unavailable
from mailpane.folder import Folder, Owner, Role
from mailpane.home import find_home
from mailpane.logs import log_as_json, start_logging
from mailpane.runtime import tune

if TYPE_CHECKING:
    from mailpane.host import Host
    from mailpane.settings import Settings

CATCH_UP_SECONDS = 5
HANDOVER_SECONDS = 60
MAX_ATTEMPTS = 20

T = TypeVar("T")


class Interrupted(ConnectionError):
    """The owner stopped before it had answered."""


@contextmanager
def send(
    owner: Owner, method: str, path: str, body: bytes, headers: Mapping[str, str]
) -> Iterator[HTTPResponse]:
    # http.client heeds no proxy setting, so the token cannot leave this machine.
    with closing(HTTPConnection(urlsplit(owner.url).netloc)) as connection:
        fixed = {"Authorization": f"Bearer {owner.token}", "Content-Type": "application/json"}
        connection.request(method, path, body, {**fixed, **headers})
        yield connection.getresponse()


def read_json(response: HTTPResponse) -> Any:
    answer = json.loads(response.read())
    if response.status != 200:
        raise Refusal(answer["error"]["message"])
    return answer


def open_folder(log_level: str = "warning") -> tuple["Settings", Folder]:
    from mailpane.settings import load_settings

    settings = load_settings()
    start_logging(settings.log_level or log_level)
    return settings, Folder(settings.home)


def start_host(
    settings: "Settings", folder: Folder, role: Role, address: str, ports: tuple[int, ...]
) -> "Host":
    tune()
    from mailpane.config import ConfigFile
    from mailpane.host import Host

    log_format = settings.log_format or ("text" if sys.stderr.isatty() else "json")
    if role == "server" and log_format == "json":
        log_as_json(settings.node_id)
    return Host(
        folder,
        role,
        address,
        ports,
        lambda url: settings.node_options(url, settings.secret_key or folder.secret_key()),
        ConfigFile(folder.home, settings),
    )


def until_handover(folder: Folder) -> Iterator[None]:
    """Paces a loop that waits for an owner to finish closing."""
    deadline = time.monotonic() + HANDOVER_SECONDS
    while time.monotonic() < deadline:
        yield
        time.sleep(0.05)
    raise Unavailable(f"Another Mailpane process holds {folder.home} and does not answer.")


class Client:
    def __init__(self, user: str, role: Role = "command") -> None:
        self._folder = Folder(find_home())
        # Settings are slow to load, and only an owner needs them. `mcp` may become one at any time.
        self._settings = open_folder()[0] if role == "mcp" else None
        self._role = role
        self._headers = {
            "X-Mailpane-User": quote(user, errors="replace"),
            "X-Mailpane-Client": "mailpane mcp" if role == "mcp" else "command line",
        }
        self._lock = threading.Lock()
        self._host: Host | None = None
        self._last_port = 0
        self._closed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        with self._lock:
            self._closed = True
        if self._host:
            self._host.close()

    def owner(self) -> Owner:
        with self._lock:
            if self._closed:
                raise Unavailable("Mailpane is stopping.")
            if self._host and not self._host.stopping:
                return self._host.owner
            attempts = until_handover(self._folder)
            while not (owner := self._find_or_become_owner()):
                next(attempts)
            self._last_port = urlsplit(owner.url).port or 0
            return owner

    def _find_or_become_owner(self) -> Owner | None:
        with self._folder.turn():
            if not self._folder.take():
                return self._folder.owner()
            try:
                settings = self._settings or open_folder()[0]
            except Invalid:
                self._folder.release()
                raise
            # On the last owner's port, the links that it gave out still work.
            ports = (self._last_port, 0)
            self._host = start_host(settings, self._folder, self._role, "127.0.0.1", ports)
            return self._host.owner

    def exchange(
        self,
        method: str,
        path: str,
        body: bytes,
        read: Callable[[HTTPResponse], T],
        headers: Mapping[str, str] | None = None,
    ) -> T:
        """Send a request until an owner answers. One idempotency key serves all attempts."""
        headers = {"Idempotency-Key": uuid.uuid4().hex, **self._headers, **(headers or {})}
        for attempt in range(MAX_ATTEMPTS):
            owner = self.owner()
            try:
                with send(owner, method, path, body, headers) as response:
                    if response.status in (401, 503) and self.owner() != owner:
                        continue
                    return read(response)
            except (ConnectionError, HTTPException):
                time.sleep(0.02 * attempt)
        raise Unavailable(f"The Mailpane at {owner.url} (process {owner.pid}) does not answer.")

    def request(self, method: str, path: str, body: Any = None) -> Any:
        return self.exchange(method, f"/api/v1/{path}", json.dumps(body).encode(), read_json)

    def call(self, tool: str, arguments: bytes, idempotency_key: str | None = None) -> Any:
        """A tool's result, on mail that was synced just now if no workers are running."""
        if not tool.isidentifier():
            raise Invalid(f"{tool[:64]!r} is not a tool's name, such as show_inbox.")
        if self.owner().role == "command":
            self.request("POST", "owner/catch-up", {"seconds": CATCH_UP_SECONDS})
        headers = {}
        if idempotency_key is not None:
            headers["Idempotency-Key"] = quote(idempotency_key.strip(), ":/ ", errors="replace")
        return self.exchange(
            "POST", f"/api/v1/services/{quote(tool)}", arguments, read_json, headers
        )
