"""/mcp as a protected resource: its name, and how a client finds out where to sign in."""

from urllib.parse import quote, urlsplit

from starlette.requests import Request

from api.oauth.redirects import LOOPBACK
from index.state.api_keys import EXECUTE, LEVELS

METADATA_PATH = "/.well-known/oauth-protected-resource"


def can_sign_clients_in(public_url: str) -> bool:
    public = urlsplit(public_url)
    return public.scheme == "https" or public.hostname in LOOPBACK


def challenge(request: Request, public_url: str) -> str:
    """The WWW-Authenticate header of a 401 from /mcp."""
    if not can_sign_clients_in(public_url):
        return "Bearer"
    url = f"{_base(request, public_url)}{METADATA_PATH}{request.scope['path']}{_query(request)}"
    error = ', error="invalid_token"' if "authorization" in request.headers else ""
    return f'Bearer resource_metadata="{url}", scope="{EXECUTE}"{error}'


def metadata(request: Request, public_url: str) -> dict[str, object]:
    # Clients insist on the very URL that the user typed, with its ?toolsets=.
    path = request.scope["path"].removeprefix(METADATA_PATH) or "/mcp"
    return {
        "resource": f"{_base(request, public_url)}{path}{_query(request)}",
        "resource_name": "Mailpane",
        "authorization_servers": [public_url],
        "scopes_supported": LEVELS,
        "bearer_methods_supported": ["header"],
    }


def is_ours(resource: str, public_url: str) -> bool:
    named = resource.partition("?")[0].lower().removesuffix("/").removesuffix("/mcp")
    return named in _spellings(public_url)


def _base(request: Request, public_url: str) -> str:
    typed = f"{urlsplit(public_url).scheme}://{request.headers.get('host', '').lower()}"
    return typed if typed in _spellings(public_url) else public_url


def _spellings(public_url: str) -> set[str]:
    public = urlsplit(public_url)
    port = f":{public.port}" if public.port else ""
    hosts = ("localhost", "127.0.0.1", "[::1]") if public.hostname in LOOPBACK else ()
    return {public_url.lower(), *(f"{public.scheme}://{host}{port}" for host in hosts)}


def _query(request: Request) -> str:
    query = quote(request.scope["query_string"], "=&,%+")
    return f"?{query}" if query else ""
