"""Drawing a page. Templates are named from the `api` folder: `web/templates/base.html`."""

import secrets
from collections.abc import Callable, Coroutine
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from fastapi import APIRouter
from fastapi.routing import APIRoute
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from api.web.sessions import SignInNeeded, browsers_of, signed_in
from index.errors import Refusal
from workers.mail.times import written_time, zone_of

if TYPE_CHECKING:
    from jinja2 import Environment
    from jinja2.runtime import Context


def page(
    request: Request,
    template: str,
    status: int = 200,
    /,
    *,
    leads_away: bool = False,
    **context: Any,
) -> HTMLResponse:
    """The template also gets `session`, `path`, and the `nonce` that a style or script needs.

    Its filter `when` writes a Unix time or a datetime in the time zone of the user's profile.

    A form whose answer redirects to another site needs `leads_away`.
    """
    nonce = secrets.token_urlsafe(16)
    session = signed_in(request)
    zone = zone_of(browsers_of(request).profiles.stored(session.user_id)) if session else None
    given: dict[str, Any] = {
        "session": session,
        "zone": zone,
        "path": request.url.path,
        "nonce": nonce,
    }
    given |= {"may_reload": request.method == "GET" and status == 200, **context}
    policy = (
        f"default-src 'none'; style-src 'nonce-{nonce}'; script-src 'nonce-{nonce}'; "
        "img-src data:; connect-src 'self'; base-uri 'none'; frame-ancestors 'none'"
    )
    headers = {
        "Content-Security-Policy": policy if leads_away else f"{policy}; form-action 'self'",
        "X-Frame-Options": "DENY",
        "X-Content-Type-Options": "nosniff",
        "Referrer-Policy": "same-origin",
        "Cache-Control": "no-store",
    }
    return HTMLResponse(_templates().get_template(template).render(given), status, headers)


def notice(request: Request, title: str, text: str, status: int = 200) -> HTMLResponse:
    template = "web/templates/notice.html"
    return page(request, template, status, title=title, text=text, is_error=status >= 400)


def error_title(status: int) -> str:
    if status >= 500:
        return "Something went wrong"
    return "Not found" if status in (404, 405) else "That cannot be done"


def page_router(prefix: str = "") -> APIRouter:
    """Its routes stay out of the OpenAPI document, and show a refusal as a page."""
    return APIRouter(prefix=prefix, include_in_schema=False, route_class=_PageRoute)


class _PageRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()

        async def handle(request: Request) -> Response:
            try:
                return await handler(request)
            except SignInNeeded:
                raise
            except Refusal as refusal:
                title = error_title(refusal.status)
                return await run_in_threadpool(notice, request, title, refusal.text, refusal.status)

        return handle


@cache
def _templates() -> "Environment":
    from jinja2 import Environment, FileSystemLoader, StrictUndefined, pass_context

    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parents[1]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["when"] = pass_context(_when)
    templates.filters["short_url"] = _short_url
    return templates


def _when(context: "Context", time: float | datetime) -> str:
    seconds = time.timestamp() if isinstance(time, datetime) else time
    return written_time(seconds, context["zone"])


def _short_url(url: str) -> str:
    """Its host and the start of its path. What follows is long, and often a secret."""
    parts = urlsplit(url)
    is_cut = len(parts.path) > 32 or parts.query
    return f"{parts.netloc.rpartition('@')[2]}{parts.path[:32]}{'…' if is_cut else ''}"
