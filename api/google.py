"""The routes that Google sends people and notifications to."""

from html import escape
from typing import TYPE_CHECKING

from fastapi import APIRouter, Request
from starlette.concurrency import run_in_threadpool
from starlette.responses import HTMLResponse, RedirectResponse, Response

from ingest.gmail.push import PushVerifier, pushed_address
from workers.linking import CALLBACK_PATH, RECONNECT_PATH

if TYPE_CHECKING:
    from workers.node import Node

PUSH_PATH = "/api/v1/google/webhook/gmail"


def router(node: "Node") -> APIRouter:
    routes = APIRouter(tags=["google"])
    options = node.options
    verifier = PushVerifier(node.google.issuer, options.push_audience, options.push_service_account)

    @routes.get(CALLBACK_PATH, response_class=HTMLResponse)
    def callback(state: str = "", code: str | None = None) -> Response:
        """Where Google sends the browser after the consent page."""
        outcome = node.linking.finish(state, code)
        if outcome.error:
            return _page("Not connected", outcome.error, 400)
        return _page(
            f"Connected {outcome.address}", f"{outcome.notice or ''} You can close this page."
        )

    @routes.get(RECONNECT_PATH, response_class=RedirectResponse)
    def reconnect(token: str = "") -> Response:
        """The link in a warning about a dead grant. It leads to Google's consent page."""
        return RedirectResponse(node.linking.begin_reconnect(token), 302)

    @routes.post(PUSH_PATH, status_code=204)
    async def push(request: Request) -> None:
        """Gmail's notifications, from an authenticated Pub/Sub push subscription."""
        await run_in_threadpool(verifier.check, request.headers.get("authorization"))
        # A malformed notification is acknowledged too, or Pub/Sub would repeat it for days.
        if address := pushed_address(await request.body()):
            node.notify(address)

    return routes


def _page(title: str, text: str, status: int = 200) -> Response:
    html = f"<!doctype html><title>Mailpane</title><h1>{escape(title)}</h1><p>{escape(text)}</p>"
    return HTMLResponse(html, status, {"Content-Security-Policy": "default-src 'none'"})
