"""/mcp. The SDK takes a second to import, so it is loaded by the first MCP request."""

import asyncio
from importlib import import_module
from typing import get_args

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from api.access import Gate
from api.oauth.resource import challenge
from api.runner import Runner
from api.tool import Toolset
from index.errors import Invalid, Unauthorized, Unavailable

TOOLSETS = get_args(Toolset)


class McpEndpoint:
    def __init__(
        self, gate: Gate, runner: Runner, public_url: str, stopping: asyncio.Event
    ) -> None:
        self._gate = gate
        self._runner = runner
        self._public_url = public_url
        self._stopping = stopping
        self._transport: asyncio.Future[ASGIApp] | None = None
        self._serving: asyncio.Task[None] | None = None
        self._calls = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        try:
            scope["principal"] = await self._gate.admit_to_mcp(request.headers)
        except Unauthorized as error:
            headers = {"WWW-Authenticate": challenge(request, self._public_url)}
            raise HTTPException(401, str(error), headers) from None
        scope["toolsets"] = _toolsets(",".join(request.query_params.getlist("toolsets")))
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

    async def _serve(self, ready: asyncio.Future[ASGIApp]) -> None:
        try:
            server = await run_in_threadpool(import_module, "api.mcp.server")
            async with server.streamable_http(self._runner, self._public_url) as transport:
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
    if unknown := names.difference(TOOLSETS):
        choices = ", ".join(TOOLSETS)
        raise Invalid(f"There is no toolset {min(unknown)[:40]!r}. The toolsets are {choices}.")
    return names or frozenset(TOOLSETS)
