"""Sessions, for the protocol versions that open with `initialize`.

Hosts recover badly from a session that is gone. So a session's id holds, sealed, its user and what
the host declared, and any node can go on with it at any time. A session takes memory only while one
of its requests is open. Its id is no credential: each request brings its own.
"""

import asyncio
import hashlib
import secrets
from collections.abc import Mapping
from typing import Any, Self

import mcp_types as types
from cachetools import LRUCache
from mcp.server.apps import APP_MIME_TYPE, EXTENSION_ID
from mcp.server.connection import Connection
from mcp.server.lowlevel import Server
from mcp.server.models import InitializationOptions
from mcp.server.runner import serve_connection
from mcp.server.streamable_http import MCP_SESSION_ID_HEADER, StreamableHTTPServerTransport
from mcp.server.transport_security import TransportSecuritySettings
from mcp.shared.dispatcher import CallOptions
from mcp.shared.jsonrpc_dispatcher import JSONRPCDispatcher
from mcp.shared.transport_context import TransportContext
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS, LATEST_HANDSHAKE_VERSION
from msgspec import Struct
from pydantic import ValidationError
from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from api.access import Principal
from api.bodies import replaying
from api.mcp.capabilities import has_apps, has_forms
from api.mcp.errors import rpc_error
from index.state.cipher import Cipher

MAX_ENDED = 10_000
"""How many ids are remembered as ended, so that they get the 404 that the protocol asks for."""


class Session(Struct, array_like=True):
    """What a session's id holds."""

    user_id: str
    version: str = LATEST_HANDSHAKE_VERSION
    has_apps: bool = False
    has_forms: bool = False

    @classmethod
    def opened_by(cls, user_id: str, body: bytes) -> Self:
        try:
            hello = types.InitializeRequest.model_validate_json(body, by_name=False).params
        except ValidationError:
            return cls(user_id)  # The SDK's transport says what is wrong with the request.
        is_served = hello.protocol_version in HANDSHAKE_PROTOCOL_VERSIONS
        version = hello.protocol_version if is_served else LATEST_HANDSHAKE_VERSION
        return cls(user_id, version, has_apps(hello.capabilities), has_forms(hello.capabilities))

    @property
    def capabilities(self) -> dict[str, Any]:
        return {
            "extensions": {EXTENSION_ID: {"mimeTypes": [APP_MIME_TYPE]}} if self.has_apps else {},
            **({"elicitation": {"form": {}}} if self.has_forms else {}),
        }


class Sessions:
    """Serves each request of a session, on a connection that it shares with those still open.

    They share it so that an answer to an elicitation, or a cancellation, finds its call.
    """

    def __init__(
        self,
        server: Server[Any],
        options: InitializationOptions,
        security: TransportSecuritySettings,
        secret_key: str,
    ) -> None:
        self._server = server
        self._options = options
        self._security = security
        self._cipher = Cipher(secret_key, "mcp session")
        self._open: dict[tuple[str, str], _Channel] = {}
        self._ended = LRUCache[bytes, bool](MAX_ENDED)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        principal: Principal = scope["principal"]
        session_id = request.headers.get(MCP_SESSION_ID_HEADER)
        if session_id is None:
            body = await request.body()
            session_id = self._cipher.seal(Session.opened_by(principal.user_id, body))
            receive = replaying(body, receive)
        session = self._cipher.unseal(session_id, Session)
        digest = hashlib.sha256(session_id.encode()).digest()
        if session is None or session.user_id != principal.user_id or digest in self._ended:
            return await rpc_error(404, "Session not found")(scope, receive, send)
        # By credential too, so that a narrower key of the same user cannot answer a question.
        key = (session_id, principal.actor)
        if key not in self._open:
            transport = StreamableHTTPServerTransport(session_id, security_settings=self._security)
            self._open[key] = _Channel(transport, self._server, self._options, session)
        channel = self._open[key]
        channel.requests += 1
        try:
            await channel.ready.wait()
            await channel.transport.handle_request(scope, receive, send)
            if request.method == "DELETE" and channel.transport.is_terminated:
                self._ended[digest] = True
        finally:
            channel.requests -= 1
            if not channel.requests:
                del self._open[key]
                await asyncio.shield(channel.close())
        return None

    async def close(self) -> None:
        """End the streams that hosts hold open."""
        await asyncio.gather(*(channel.close() for channel in self._open.values()))


class _Channel:
    """The SDK's transport for a session, and the task that answers what comes through it."""

    def __init__(
        self,
        transport: StreamableHTTPServerTransport,
        server: Server[Any],
        options: InitializationOptions,
        session: Session,
    ) -> None:
        self.transport = transport
        self.requests = 0
        self.ready = asyncio.Event()
        self._serving = asyncio.create_task(self._serve(server, options, session))

    async def close(self) -> None:
        await self.ready.wait()
        await self.transport.terminate()
        await self._serving

    async def _serve(
        self, server: Server[Any], options: InitializationOptions, session: Session
    ) -> None:
        async with self.transport.connect() as (reading, writing):
            self.ready.set()
            dispatcher = _Dispatcher(reading, writing, inline_methods=frozenset({"initialize"}))
            connection = Connection.from_envelope(
                session.version, None, session.capabilities, outbound=dispatcher
            )
            await serve_connection(
                server, dispatcher, connection=connection, lifespan_state={}, init_options=options
            )


class _Dispatcher(JSONRPCDispatcher[TransportContext]):
    """Gives our requests random ids. The SDK counts from 1 on each connection, so a late "yes" to
    one question would be taken for the answer to the next."""

    async def send_raw_request(
        self,
        method: str,
        params: Mapping[str, Any] | None,
        opts: CallOptions | None = None,
        **routing: Any,
    ) -> dict[str, Any]:
        opts = {**(opts or {}), "request_id": secrets.randbits(31)}
        return await super().send_raw_request(method, params, opts, **routing)
