"""What wraps every HTTP request: its id, the cap on its size, and the shape of its errors."""

import logging
import re
import secrets
import sys
import traceback
from typing import Any

from fastapi.exceptions import RequestValidationError
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from api.arguments import InvalidArguments
from api.web.error_page import error_page, wants_a_page
from index.byte_budget import MIB, request_scope
from index.errors import Refusal, TooLarge, TryLater

MAX_TOOL_BODY = 50 * MIB
"""Gmail's 25 MB of attachments are 34 MB in base64."""
MAX_OTHER_BODY = MIB

CODES = {
    400: "bad_request",
    401: "unauthorized",
    403: "forbidden",
    404: "not_found",
    405: "method_not_allowed",
    409: "conflict",
    413: "payload_too_large",
    422: "validation_error",
    429: "rate_limited",
    500: "internal_error",
    502: "bad_gateway",
    503: "service_unavailable",
}

log = logging.getLogger(__name__)
_NOT_IN_AN_ID = re.compile(rb"[^A-Za-z0-9\-_.]")


class Envelope:
    """Plain ASGI, because Starlette's HTTP middleware costs more than a read does."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers = dict(scope["headers"])
        request_id = _NOT_IN_AN_ID.sub(b"", headers.get(b"x-request-id", b"")[:128])
        request_id = request_id or secrets.token_hex(16).encode()
        scope["request_id"] = request_id.decode()
        added = scope["added_headers"] = [(b"x-request-id", request_id)]
        for_a_tool = scope["path"].startswith(("/api/v1/services/", "/mcp"))
        cap = MAX_TOOL_BODY if for_a_tool else MAX_OTHER_BODY
        if scope["path"].startswith("/api/v1/cluster/"):
            cap = sys.maxsize  # Inbox files. Nothing is read before a node's signature is checked.
        received = 0
        started = False

        async def receive_up_to_cap() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > cap:
                # FastAPI turns any other exception raised while reading a body into a 400.
                raise HTTPException(413, str(_too_large(cap)))
            return message

        async def send_with_id(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started = True
                message["headers"] = [*message.get("headers", ()), *added]
            await send(message)

        try:
            if int(headers.get(b"content-length", 0)) > cap:
                raise _too_large(cap)
            with request_scope():
                await self._app(scope, receive_up_to_cap, send_with_id)
        except ClientDisconnect:
            pass
        except Exception as error:
            response = await error_response(scope, error)
            if not started:
                await response(scope, receive, send_with_id)
        return None


async def handle_error(request: Request, error: Exception) -> Response:
    return await error_response(request.scope, error)


async def error_response(scope: Scope, error: Exception) -> Response:
    status, body = describe(error, scope["request_id"])
    headers = dict(error.headers or {}) if isinstance(error, HTTPException) else {}
    if isinstance(error, TryLater):
        headers["Retry-After"] = str(error.seconds)
    if status == 401:
        headers.setdefault("WWW-Authenticate", "Bearer")
    if wants_a_page(request := Request(scope)):
        page = await run_in_threadpool(error_page, request, error, status, body["message"])
        page.headers.update(headers)
        return page
    return JSONResponse({"error": body}, status, headers)


def describe(error: Exception, request_id: str) -> tuple[int, dict[str, Any]]:
    """The status and the envelope's content. An unexpected error is logged, and not shown."""
    if isinstance(error, RequestValidationError):
        error = InvalidArguments(error.errors())
    if isinstance(error, Refusal):
        status, code, message = error.status, error.code, str(error)
    elif isinstance(error, HTTPException):
        status, message = error.status_code, error.detail
        code = CODES.get(status, "error")
    else:
        _log_failure(error, request_id)
        status, code = 500, CODES[500]
        message = f"Mailpane failed unexpectedly. Its log has the cause, under {request_id}."
    body: dict[str, Any] = {"code": code, "message": message, "request_id": request_id}
    if isinstance(error, Refusal) and error.hint:
        body["hint"] = error.hint
    if isinstance(error, InvalidArguments):
        body["details"] = {"errors": error.errors}
    return status, body


def _log_failure(error: Exception, request_id: str) -> None:
    # An exception's text can quote mail, so only the debug level shows it.
    frames = "".join(traceback.format_tb(error.__traceback__))
    log.error("Request %s failed with %s\n%s", request_id, type(error).__name__, frames)
    log.debug("Request %s in full", request_id, exc_info=error)


def _too_large(cap: int) -> TooLarge:
    return TooLarge(f"This request's body is larger than the limit of {cap // MIB} MiB.")
