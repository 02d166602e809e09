"""The routes that Google sends people and notifications to."""

from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Form, Request
from starlette.concurrency import run_in_threadpool
from starlette.responses import HTMLResponse, RedirectResponse, Response

from api.web.flash import Flash
from api.web.pages import notice, page
from api.web.sessions import signed_in
from api.web.sign_in import SignInPage
from index.clock import DAY
from index.state.secret import digest_of
from ingest.gmail.push import PushVerifier, pushed_address
from workers.accounts.connect import CALLBACK_PATH, Connector, Outcome
from workers.accounts.google import Google
from workers.accounts.sign_in import STATE_PREFIX
from workers.inboxes.links import RECONNECT_PATH
from workers.jobs.pushes import Pushes
from workers.options import NodeOptions

PUSH_PATH = "/api/v1/google/webhook/gmail"
OUTCOME_LASTS = 14 * DAY
_SPENT = "It is too old, or was used already. Settings shows which inboxes are connected."


def router(
    connector: Connector,
    google: Google,
    pushes: Pushes,
    sign_in_page: SignInPage,
    options: NodeOptions,
) -> APIRouter:
    routes = APIRouter(tags=["google"])
    verifier = PushVerifier(google.issuer, options.push_audience, options.push_service_account)

    last_outcome = Flash("connected", Outcome, options, OUTCOME_LASTS)

    def finish(request: Request, state: str, code: str | None) -> Response:
        # A state works once, so a reload is answered from what this browser was told before.
        attempt = digest_of(f"{state} {code}")
        outcome = last_outcome.read(request, attempt)
        if outcome is None and not connector.user_of(state):
            return notice(request, "This link has expired", _SPENT, 400)
        outcome = outcome or connector.finish(state, code)
        if outcome.error:
            response = notice(request, "Not connected", outcome.error, 400)
        else:
            text = f"{outcome.notice or ''} You can close this page."
            response = notice(request, f"Connected {outcome.address}", text)
        last_outcome.write(response, attempt, outcome)
        return response

    @routes.get(CALLBACK_PATH, response_class=HTMLResponse)
    def callback(request: Request, state: str = "", code: str | None = None) -> Response:
        """Where Google sends the browser, after signing in or after its consent page."""
        if state.startswith(STATE_PREFIX):
            return sign_in_page.back_from_google(request, state, code)
        user_id, session = connector.user_of(state), signed_in(request)
        if not code or not user_id or (session and session.user_id == user_id):
            return finish(request, state, code)
        # The link may be a stranger's, sent to someone whose mail they want.
        return page(
            request,
            "web/templates/confirm_link.html",
            action=f"{CALLBACK_PATH}?{urlencode({'state': state})}",
            code=code,
            user_id=user_id,
            server=options.public_url,
        )

    @routes.post(CALLBACK_PATH, include_in_schema=False)
    def confirm(request: Request, state: str, code: Annotated[str, Form()]) -> Response:
        # No other site can forge this: only this browser was given the code.
        return finish(request, state, code)

    @routes.get(RECONNECT_PATH, response_class=RedirectResponse)
    def reconnect(token: str = "") -> Response:
        """The link in a warning about a dead grant. It leads to Google's consent page."""
        return RedirectResponse(connector.begin_reconnect(token), 302)

    @routes.post(PUSH_PATH, status_code=204)
    async def push(request: Request) -> None:
        """Gmail's notifications, from an authenticated Pub/Sub push subscription."""
        await run_in_threadpool(verifier.check, request.headers.get("authorization"))
        # A malformed notification is acknowledged too, or Pub/Sub would repeat it for days.
        if address := pushed_address(await request.body()):
            pushes.notify(address)

    return routes
