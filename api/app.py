"""The HTTP application."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from functools import cache
from importlib import import_module
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.routing import Route

from api import auth, google, openapi, owner, rest
from api.access import Gate
from api.envelope import Envelope, handle_error
from api.mcp.endpoint import McpEndpoint
from api.oauth import endpoints as oauth
from api.runner import Runner
from api.tool import TOOLS, Tool
from api.web.sessions import Browsers, SignInNeeded, to_sign_in
from api.web.settings import SettingsPage
from api.web.sign_in import SignInPage
from index.errors import Refusal
from workers.node import Node

ROUTERS = (
    "api.downloads",
    "api.exports",
    "api.views",
    "api.cluster.routes",
    "api.ops",
    "api.ops.insights",
    "api.ops.users",
    "api.oauth.consent",
    "api.web.sign_in",
    "api.web.settings",
    "api.web.webhooks",
    "api.web.approvals",
    "api.web.imap",
    "api.web.unknown_sends",
)


def create_app(
    node: Node, *, owner_token: str | None = None, tools: Mapping[str, Tool] | None = None
) -> FastAPI:
    """Serve a node, which the caller starts and closes.

    `tools` replaces the product's tools, and leaves out the routes that only they need.
    Setting `app.state.stopping` ends the streams that would hold up a server's shutdown.
    """
    app = tool_app(node, owner_token, tools)
    add_routes(app, node, pages=tools is None)
    return app


def tool_app(
    node: Node, owner_token: str | None = None, tools: Mapping[str, Tool] | None = None
) -> FastAPI:
    """The tools on REST and MCP, and the routes that Google calls."""
    if tools is None:
        import_module("api.tools")
    services, stopping = node.services, asyncio.Event()
    services.build(Browsers)
    services.build(SignInPage)
    gate = services.build(Gate, owner_token=owner_token)
    runner = services.build(Runner, tools=TOOLS if tools is None else tools, services=services)
    mcp = services.call(McpEndpoint, stopping=stopping)

    @asynccontextmanager
    async def lifespan(_app: FastAPI) -> AsyncIterator[None]:
        yield
        await mcp.close()
        await run_in_threadpool(runner.drain)
        with suppress(Refusal):  # The database is down, or this node has lost its lease.
            await run_in_threadpool(gate.keys.save_last_use)

    app = FastAPI(
        title="Mailpane",
        version=version("mailpane"),
        description="A Gmail service for AI agents and their people, answered from a local index.",
        lifespan=lifespan,
        # These pages would load scripts from a third party.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        exception_handlers={
            HTTPException: handle_error,
            RequestValidationError: handle_error,
            SignInNeeded: to_sign_in,
        },
    )
    app.state.gate = gate
    app.state.stopping = stopping
    if tools is None and node.cluster:
        from api.cluster.forwarding import Forwarding

        app.add_middleware(
            lambda inner: services.call(Forwarding, app=inner, owner_token=owner_token)
        )
    app.add_middleware(Envelope)
    app.router.routes.append(Route(rest.PATH, rest.ToolEndpoint(gate, runner), methods=["POST"]))

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Answers while the process serves requests: in a cluster, within its lease. No key."""
        return {"status": "ok"}

    for path in ("/mcp", "/mcp/"):
        app.router.routes.append(Route(path, mcp, methods=["GET", "POST", "DELETE"]))
    app.include_router(services.call(google.router))
    app.openapi = cache(lambda: openapi.document(app, runner.tools))  # type: ignore[method-assign]
    return app


def add_routes(app: FastAPI, node: Node, *, pages: bool = True) -> None:
    """The routes for keys and for the command line, and the web pages."""
    services = node.services
    app.include_router(services.call(auth.router))
    app.include_router(services.call(owner.router, stopping=app.state.stopping))
    if pages:
        services.build(SettingsPage)
        app.router.routes.extend(services.call(oauth.routes))
        for module in ROUTERS:
            app.include_router(services.call(import_module(module).router))
