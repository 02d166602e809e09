"""Owning the data folder: a node and its HTTP server, on a thread of their own."""

import os
import secrets
import socket
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace

import uvicorn
from fastapi import FastAPI
from sqlalchemy.exc import DBAPIError

from api.app import create_app
from api.web.sessions import Browsers
from index.errors import Unavailable
from index.state.users import LOCAL_USER
from mailpane.folder import Folder, Owner, Role
from mailpane.logs import with_request_ids
from workers.node import Node
from workers.ops.config import Config
from workers.options import NodeOptions

GRACE_SECONDS = 20
_REACHED_AT = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def listen(address: str, ports: Sequence[int]) -> socket.socket:
    """A socket on the first of `ports` that is free."""
    address = address.strip("[] ")
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    for port in ports:
        try:
            listener = socket.create_server((address, port), family=family, backlog=1024)
        except OSError as error:
            reason = str(error.strerror).partition(" (")[0]
        else:
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return listener
    raise Unavailable(f"Cannot listen on {address} port {port}: {reason}.")


def url_of(listener: socket.socket) -> str:
    address, port = listener.getsockname()[:2]
    address = _REACHED_AT.get(address, address)
    return f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"


class Host:
    """Serves a folder that has been taken, and releases it when it ends, or fails to start."""

    def __init__(
        self,
        folder: Folder,
        role: Role,
        address: str,
        ports: Sequence[int],
        options_for: Callable[[str], NodeOptions],
        config: Config | None = None,
    ) -> None:
        with ExitStack() as cleanup:
            cleanup.callback(folder.release)
            listener = cleanup.enter_context(listen(address, ports))
            self.owner = Owner(url_of(listener), secrets.token_urlsafe(32), role, os.getpid())
            options = options_for(self.owner.url)
            if role == "mcp" and options.database_url:
                # A server of the same name may be reading that queue.
                options = replace(options, redis_url=None)
            try:
                self.node = Node(options, config=config)
            except DBAPIError as error:
                raise Unavailable(f"The state database cannot be opened: {error.orig}") from None
            cleanup.callback(self.node.close)
            if self.node.cluster:
                self.node.cluster.is_server = role == "server"
            app = create_app(self.node, owner_token=self.owner.token)
            self._server = _Server(app, folder, access_log=role == "server")
            if role != "command":
                self.node.start()
            # The socket already listens, so an early request waits for the server.
            folder.publish(self.owner)
            self._ended = threading.Event()
            self._cleanup = cleanup.pop_all()
        threading.Thread(target=self._serve, args=[listener], name="http", daemon=True).start()

    @property
    def stopping(self) -> bool:
        return self._server.should_exit or self._ended.is_set()

    def sign_in_link(self) -> str:
        """A one-time link for the local user, who is an admin."""
        return self.node.services[Browsers].sign_in_link(self.node.stores.users.ensure(LOCAL_USER))

    def run_until_stopped(
        self, seconds: float = 1, tick: Callable[[], None] = lambda: None
    ) -> None:
        """Block until Ctrl-C or SIGTERM, calling `tick` every so many seconds."""
        with suppress(KeyboardInterrupt, SystemExit):
            while not self._ended.wait(seconds):
                tick()
            raise Unavailable("The HTTP server stopped. The log above has the cause.")

    def close(self) -> None:
        self._server.should_exit = True
        self._ended.wait()

    def _serve(self, listener: socket.socket) -> None:
        try:
            with self._cleanup:
                self._server.run([listener])
        finally:
            self._ended.set()


class _Server(uvicorn.Server):
    def __init__(self, app: FastAPI, folder: Folder, access_log: bool) -> None:
        config = uvicorn.Config(
            with_request_ids(app),
            log_config=None,
            access_log=access_log,
            server_header=False,
            ws="none",
            timeout_graceful_shutdown=GRACE_SECONDS,
        )
        super().__init__(config)
        self._stopping = app.state.stopping
        self._folder = folder

    async def on_tick(self, counter: int) -> bool:
        self.should_exit |= self._stopping.is_set()
        return await super().on_tick(counter)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._folder.withdraw()
        self._stopping.set()
        await super().shutdown(sockets)
