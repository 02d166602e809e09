"""The SDK's routes for discovery, registration, authorization, tokens and revocation."""

from typing import TYPE_CHECKING

from mcp.server.auth.handlers.authorize import AuthorizationHandler
from mcp.server.auth.handlers.metadata import MetadataHandler
from mcp.server.auth.routes import build_metadata, cors_middleware, create_auth_routes
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route, Router
from starlette.types import ASGIApp

from api.oauth.consent import PATH as CONSENT_PATH
from api.oauth.provider import SCOPES, Provider
from api.oauth.redirects import with_answer

if TYPE_CHECKING:
    from workers.node import Node


def application(node: "Node") -> ASGIApp:
    public_url, provider = node.options.public_url, Provider(node)
    # A bare AnyHttpUrl would end in a slash, and clients compare the issuer letter by letter.
    settings = AuthSettings.model_validate({"issuer_url": public_url, "resource_server_url": None})
    registration = ClientRegistrationOptions(enabled=True)
    options = (settings.issuer_url, None, registration, RevocationOptions(enabled=True))
    metadata = build_metadata(*options)
    metadata.scopes_supported = SCOPES
    metadata.authorization_response_iss_parameter_supported = True

    async def authorize(request: Request) -> Response:
        response = await AuthorizationHandler(provider).handle(request)
        location = response.headers.get("location")
        if location and not location.startswith(public_url + CONSENT_PATH):
            response.headers["location"] = with_answer(location, iss=public_url)
        return response

    discovery = cors_middleware(MetadataHandler(metadata).handle, ["GET", "OPTIONS"])
    # The first route that matches wins.
    return Router(
        [
            Route("/.well-known/oauth-authorization-server", discovery),
            Route("/authorize", authorize, methods=["GET", "POST"]),
            *create_auth_routes(provider, *options),
        ]
    )
