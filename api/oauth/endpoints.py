"""The OAuth routes. The SDK is slow to import, so the first request that needs it loads it."""

from importlib import import_module
from typing import TYPE_CHECKING

from starlette.concurrency import run_in_threadpool
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route, request_response
from starlette.types import ASGIApp, Receive, Scope, Send

from api.access import Gate
from api.oauth import resource
from index.errors import NotFound

if TYPE_CHECKING:
    from workers.node import Node

_SDK_ROUTES = {
    "/.well-known/oauth-authorization-server": ["GET", "OPTIONS"],
    "/register": ["POST", "OPTIONS"],
    "/authorize": ["GET", "POST"],
    "/token": ["POST", "OPTIONS"],
    "/revoke": ["POST", "OPTIONS"],
}


def routes(node: "Node", gate: Gate) -> list[Route]:
    async def describe(request: Request) -> Response:
        _require_https(node)
        return JSONResponse(resource.metadata(request, node.options.public_url))

    described = CORSMiddleware(request_response(describe), ["*"], allow_headers=["*"])
    sdk = _Sdk(node, gate)
    return [
        *(
            Route(resource.METADATA_PATH + path, described, methods=["GET", "OPTIONS"])
            for path in ("", "/mcp", "/mcp/")
        ),
        *(Route(path, sdk, methods=methods) for path, methods in _SDK_ROUTES.items()),
    ]


class _Sdk:
    def __init__(self, node: "Node", gate: Gate) -> None:
        self._node = node
        self._gate = gate
        self._application: ASGIApp | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        _require_https(self._node)
        if scope["method"] == "POST":
            await self._gate.count_stranger(Request(scope))
        if self._application is None:
            server = await run_in_threadpool(import_module, "api.oauth.server")
            self._application = server.application(self._node)
        await self._application(scope, receive, send)


def _require_https(node: "Node") -> None:
    if not resource.can_sign_clients_in(node.options.public_url):
        raise NotFound("OAuth needs MAILPANE_PUBLIC_URL to be https, or on localhost. Use a key.")
