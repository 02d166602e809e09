"""The HTTP application."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from functools import cache, partial
from importlib import import_module
from importlib.metadata import version
from typing import TYPE_CHECKING

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.routing import Route

from api import auth, openapi, owner, rest
from api.access import Gate
from api.envelope import Envelope, handle_error
from api.mcp.endpoint import McpEndpoint
from api.oauth import endpoints as oauth
from api.runner import Runner
from api.tool import TOOLS, Tool
from api.web.sessions import SignInNeeded, to_sign_in
from index.errors import Refusal

if TYPE_CHECKING:
    from workers.node import Node

ROUTERS = (
    "api.google",
    "api.downloads",
    "api.views",
    "api.cluster.routes",
    "api.ops",
    "api.ops.insights",
    "api.ops.users",
    "api.oauth.consent",
    "api.web.sign_in",
    "api.web.settings",
    "api.web.approvals",
)


def create_app(
    node: "Node", *, owner_token: str | None = None, tools: Mapping[str, Tool] | None = None
) -> FastAPI:
    """Serve a node, which the caller starts and closes.

    `tools` replaces the product's tools, and leaves out the routes that only they need.
    Setting `app.state.stopping` ends the streams that would hold up a server's shutdown.
    """
    if tools is None:
        import_module("api.tools")
    gate = Gate(node, owner_token)
    runner = Runner(node, TOOLS if tools is None else tools)
    stopping = asyncio.Event()
    mcp = McpEndpoint(gate, runner, node.options, stopping)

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
        from api.downloads import open_link

        needs = node.cluster, gate, node.linking, partial(open_link, node), node.options
        app.add_middleware(Forwarding, *needs, owner_token)
    app.add_middleware(Envelope)
    app.router.routes.append(Route(rest.PATH, rest.ToolEndpoint(gate, runner), methods=["POST"]))

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Answers while the process serves requests: in a cluster, within its lease. No key."""
        return {"status": "ok"}

    for path in ("/mcp", "/mcp/"):
        app.router.routes.append(Route(path, mcp, methods=["GET", "POST", "DELETE"]))
    app.include_router(auth.router(gate, node.clock))
    app.include_router(owner.router(node, runner, stopping))
    if tools is None:
        node.services.add(gate, runner)
        app.router.routes.extend(oauth.routes(node, gate))
        for module in ROUTERS:
            router = import_module(module).router
            takes_node = "node" in router.__annotations__
            app.include_router(router(node) if takes_node else node.services.call(router))
    app.openapi = cache(lambda: openapi.document(app, runner.tools))  # type: ignore[method-assign]
    return app
