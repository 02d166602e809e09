"""The SDK's routes for discovery, registration, authorization, tokens and revocation."""

from urllib.parse import parse_qsl, urlsplit

from mcp.server.auth.handlers.authorize import AuthorizationHandler
from mcp.server.auth.handlers.metadata import MetadataHandler
from mcp.server.auth.routes import build_metadata, cors_middleware, create_auth_routes
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route, Router
from starlette.types import ASGIApp

from api.oauth.consent import PATH as CONSENT_PATH
from api.oauth.provider import SCOPES, AuthorizationServer
from api.oauth.redirects import is_local, place_of, with_answer
from api.web.error_page import wants_a_page
from api.web.pages import notice, page
from index.clock import Clock
from index.state.stores import Stores
from workers.options import NodeOptions

_UNKNOWN = (
    "This server does not know the app, or the address that it wants you sent back to. Remove "
    "Mailpane from the app, and add it again."
)


def application(stores: Stores, options: NodeOptions, clock: Clock) -> ASGIApp:
    public_url, provider = options.public_url, AuthorizationServer(stores, options, clock)
    # A bare AnyHttpUrl would end in a slash, and clients compare the issuer letter by letter.
    settings = AuthSettings.model_validate({"issuer_url": public_url, "resource_server_url": None})
    registration = ClientRegistrationOptions(enabled=True)
    features = (settings.issuer_url, None, registration, RevocationOptions(enabled=True))
    metadata = build_metadata(*features)
    metadata.scopes_supported = SCOPES
    metadata.authorization_response_iss_parameter_supported = True

    async def authorize(request: Request) -> Response:
        response = await AuthorizationHandler(provider).handle(request)
        location = response.headers.get("location")
        if not location and wants_a_page(request):
            return await run_in_threadpool(notice, request, "The app cannot connect", _UNKNOWN, 400)
        if not location or location.startswith(public_url + CONSENT_PATH):
            return response
        back = with_answer(location, iss=public_url)
        if not is_local(back):
            # Anyone can register a URI, so a redirect would lend our address to any site.
            return await run_in_threadpool(_faulty, request, back)
        response.headers["location"] = back
        return response

    discovery = cors_middleware(MetadataHandler(metadata).handle, ["GET", "OPTIONS"])
    # The first route that matches wins.
    return Router(
        [
            Route("/.well-known/oauth-authorization-server", discovery),
            Route("/authorize", authorize, methods=["GET", "POST"]),
            *create_auth_routes(provider, *features),
        ]
    )


def _faulty(request: Request, back: str) -> Response:
    fault = dict(parse_qsl(urlsplit(back).query)).get("error_description", "")
    template = "web/templates/faulty_request.html"
    return page(request, template, 400, fault=fault, back=back, place=place_of(back))
