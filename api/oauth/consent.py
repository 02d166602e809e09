"""The page on which a signed-in user lets a client in, or turns it away."""

from collections.abc import Iterable
from typing import Annotated
from urllib.parse import urlencode

import msgspec
from fastapi import APIRouter, Form, Request
from msgspec import Struct
from starlette.responses import RedirectResponse, Response

from api.oauth.redirects import place_of, with_answer
from api.web.pages import page, page_router
from api.web.sessions import SignedIn, Submitted
from index.clock import MINUTE, Clock
from index.errors import Invalid, Refusal
from index.state.api_keys import ASK_FIRST, EXECUTE, LEVELS
from index.state.cipher import Cipher
from index.state.stores import Stores
from workers.inboxes.mailboxes import Mailboxes
from workers.options import NodeOptions

PATH = "/consent"
REQUEST_LASTS = 30 * MINUTE


class AuthorizationRequest(Struct, array_like=True):
    """A client's request, once /authorize has checked it. It travels sealed, in the page's URL."""

    client_id: str
    name: str
    scope: str
    state: str | None
    code_challenge: str
    redirect_uri: str
    names_redirect_uri: bool
    expires_at: float


def level_asked(scopes: Iterable[str]) -> str:
    """The widest of our scopes among these. Clients add others, such as offline_access."""
    return max(set(scopes).intersection(LEVELS), key=LEVELS.index, default=EXECUTE)


def consent_url(options: NodeOptions, asked: AuthorizationRequest) -> str:
    return f"{options.public_url}{PATH}?{urlencode({'asking': _cipher(options).seal(asked)})}"


def router(stores: Stores, mailboxes: Mailboxes, options: NodeOptions, clock: Clock) -> APIRouter:
    routes = page_router()

    def opened(sealed: str) -> tuple[AuthorizationRequest, tuple[str, ...]]:
        asked = _cipher(options).unseal(sealed, AuthorizationRequest)
        if asked is None or asked.expires_at <= clock():
            raise Refusal("This request has expired. Connect again from the app that sent you.")
        return asked, LEVELS[: LEVELS.index(asked.scope) + 1]

    @routes.get(PATH)
    def ask(request: Request, session: SignedIn, asking: str = "") -> Response:
        asked, levels = opened(asking)
        return page(
            request,
            "web/templates/consent.html",
            leads_away=True,
            sealed=asking,
            name=asked.name,
            place=place_of(asked.redirect_uri),
            levels=levels,
            suggested=min(asked.scope, ASK_FIRST, key=LEVELS.index),
            has_inbox=bool(mailboxes.of(session.user_id)),
        )

    @routes.post(PATH)
    def answer(
        session: Submitted,
        asking: Annotated[str, Form()],
        scope: Annotated[str, Form()] = "",
        decision: Annotated[str, Form()] = "",
    ) -> Response:
        asked, levels = opened(asking)
        back = with_answer(asked.redirect_uri, state=asked.state, iss=options.public_url)
        if decision != "allow":
            return RedirectResponse(with_answer(back, error="access_denied"), 303)
        if scope not in levels:
            raise Invalid("Choose what the app may do.")
        stores.oauth_clients.keep(asked.client_id)
        place, request = place_of(asked.redirect_uri), msgspec.json.encode(asked).decode()
        code = stores.consents.give(
            session.user_id, asked.client_id, asked.name, place, scope, request
        )
        return RedirectResponse(with_answer(back, code=code), 303, {"Cache-Control": "no-store"})

    return routes


def _cipher(options: NodeOptions) -> Cipher:
    return Cipher(options.secret_key, "consent")
