"""Errors as pages, for a person who has followed a link or sent a form."""

from contextlib import suppress

from fastapi.exceptions import RequestValidationError
from starlette.requests import Request
from starlette.responses import Response

from api.web.pages import error_title, notice
from index.errors import Refusal

_FOR_PROGRAMS = ("/api/v1/services/", "/api/v1/auth/", "/mcp", "/register", "/token", "/revoke")
_NO_PAGE = "There is no page at this address. Check it for a typing mistake."


def wants_a_page(request: Request) -> bool:
    """Some HTTP libraries ask for HTML by default, so a call with a key still gets JSON."""
    headers = request.headers
    is_call = request.method != "GET" and request.url.path.startswith(_FOR_PROGRAMS)
    has_key = "authorization" in headers or "x-api-key" in headers
    return "text/html" in headers.get("accept", "") and not is_call and not has_key


def error_page(request: Request, error: Exception, status: int, message: str) -> Response:
    """`message` is what a program would be told. This blocks."""
    if isinstance(error, RequestValidationError):
        fault = error.errors()[0]
        where = "The form" if fault["loc"][0] == "body" else "This address"
        what = "lacks" if fault["type"] == "missing" else "has a value that cannot be used for"
        message = f"{where} {what} “{str(fault['loc'][-1]).replace('_', ' ')}”."
    elif isinstance(error, Refusal):
        message = error.text
    elif status in (404, 405):
        message = _NO_PAGE
    # The failure may be the database's, and then nobody can be looked up.
    if status < 500:
        with suppress(Refusal):
            return notice(request, error_title(status), message, status)
    request.scope["signed_in"] = None
    return notice(request, error_title(status), message, status)
