"""/mcp. The SDK takes a second to import, so it is loaded by the first MCP request."""

import asyncio
from importlib import import_module
from typing import get_args

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from api.access import Gate, Principal, RateLimited
from api.bodies import replaying
from api.mcp.errors import rpc_error
from api.oauth.resource import challenge
from api.runner import Runner
from api.tool import Toolset
from index.errors import Invalid, Unauthorized, Unavailable
from workers.options import NodeOptions

TOOLSETS = get_args(Toolset)


class McpEndpoint:
    """Admits a request, reads its body within the budget, and hands it to the SDK's transport."""

    def __init__(
        self, gate: Gate, runner: Runner, options: NodeOptions, stopping: asyncio.Event
    ) -> None:
        self._gate = gate
        self._runner = runner
        self._options = options
        self._stopping = stopping
        self._transport: asyncio.Future[ASGIApp] | None = None
        self._serving: asyncio.Task[None] | None = None
        self._calls = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            scope["principal"] = await self._admit(request)
        except RateLimited as error:
            return await rpc_error(error.status, str(error))(scope, receive, send)
        scope["toolsets"] = _toolsets(",".join(request.query_params.getlist("toolsets")))
        if request.method == "POST":
            body = await self._runner.bodies.read(request, scope["principal"].user_id)
            receive = replaying(body, receive)
        if self._stopping.is_set():
            raise Unavailable("Mailpane is stopping. Try again.")
        if self._transport is None:
            self._transport = asyncio.get_running_loop().create_future()
            self._serving = asyncio.create_task(self._serve(self._transport))
        is_call = request.method != "GET"
        self._calls += is_call
        try:
            transport = await asyncio.shield(self._transport)
            await transport(scope, receive, send)
        finally:
            self._calls -= is_call

    async def close(self) -> None:
        if self._serving:
            self._stopping.set()
            await self._serving

    async def _admit(self, request: Request) -> Principal:
        try:
            principal = await self._gate.admit_to_mcp(request.headers)
        except Unauthorized as error:
            await self._gate.count_stranger(request)
            headers = {"WWW-Authenticate": challenge(request, self._options.public_url)}
            raise HTTPException(401, str(error), headers) from None
        await self._gate.count(request, principal)
        return principal

    async def _serve(self, ready: asyncio.Future[ASGIApp]) -> None:
        try:
            server = await run_in_threadpool(import_module, "api.mcp.server")
            async with server.streamable_http(self._runner, self._options) as transport:
                ready.set_result(transport)
                await self._stopping.wait()
                while self._calls:
                    await asyncio.sleep(0.02)
        except Exception as error:
            if ready.done():
                raise
            ready.set_exception(error)


def _toolsets(listed: str) -> frozenset[str]:
    names = frozenset(listed.lower().replace(",", " ").split())
    if unknown := names.difference(TOOLSETS, ["all"]):
        choices = ", ".join(TOOLSETS)
        raise Invalid(
            f"There is no toolset {min(unknown)[:40]!r}. The toolsets are {choices}, or all."
        )
    return frozenset(TOOLSETS) if "all" in names else names
