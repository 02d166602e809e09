"""The OAuth routes. The SDK is slow to import, so the first request that needs it loads it."""

from importlib import import_module

from starlette.concurrency import run_in_threadpool
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route, request_response
from starlette.types import ASGIApp, Receive, Scope, Send

from api.access import Gate
from api.oauth import resource
from index.clock import Clock
from index.errors import NotFound
from index.state.stores import Stores
from workers.options import NodeOptions

_SDK_ROUTES = {
    "/.well-known/oauth-authorization-server": ["GET", "OPTIONS"],
    "/register": ["POST", "OPTIONS"],
    "/authorize": ["GET", "POST"],
    "/token": ["POST", "OPTIONS"],
    "/revoke": ["POST", "OPTIONS"],
}


def routes(gate: Gate, stores: Stores, options: NodeOptions, clock: Clock) -> list[Route]:
    async def describe(request: Request) -> Response:
        _require_https(options)
        return JSONResponse(resource.metadata(request, options.public_url))

    described = CORSMiddleware(request_response(describe), ["*"], allow_headers=["*"])
    sdk = _Sdk(gate, stores, options, clock)
    return [
        *(
            Route(resource.METADATA_PATH + path, described, methods=["GET", "OPTIONS"])
            for path in ("", "/mcp", "/mcp/")
        ),
        *(Route(path, sdk, methods=methods) for path, methods in _SDK_ROUTES.items()),
    ]


class _Sdk:
    def __init__(self, gate: Gate, stores: Stores, options: NodeOptions, clock: Clock) -> None:
        self._gate = gate
        self._stores = stores
        self._options = options
        self._clock = clock
        self._application: ASGIApp | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        _require_https(self._options)
        if scope["method"] == "POST":
            await self._gate.count_stranger(Request(scope))
        if self._application is None:
            server = await run_in_threadpool(import_module, "api.oauth.server")
            self._application = server.application(self._stores, self._options, self._clock)
        await self._application(scope, receive, send)


def _require_https(options: NodeOptions) -> None:
    if not resource.can_sign_clients_in(options.public_url):
        raise NotFound("OAuth needs MAILPANE_PUBLIC_URL to be https, or on localhost. Use a key.")
