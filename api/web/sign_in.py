"""Signing in, with Google or a one-time link, and signing out."""

import hmac
import re
import secrets
from typing import TYPE_CHECKING

from fastapi import APIRouter, Request
from msgspec import Struct
from starlette.responses import RedirectResponse, Response

from api.web.pages import page, page_router
from api.web.sessions import LINK_PATH, SIGN_IN_PATH, Cookie, Submitted, browsers_of, signed_in
from index.clock import MINUTE
from index.errors import Forbidden, Refusal
from index.state.cipher import Cipher
from ingest.gmail.identity import Identity
from workers.accounts import user_admin
from workers.accounts.connect import CALLBACK_PATH

if TYPE_CHECKING:
    from workers.node import Node

STATE_PREFIX = "sign-in."
"""Linking comes back to the same callback, so that the operator registers one URI."""
ATTEMPT_LASTS = 15 * MINUTE

# Browsers read "//" and "/\" as the start of another host.
_OUR_PATH = re.compile(r"/(?![/\\])[!-~]{0,5000}")


class _Attempt(Struct, array_like=True):
    browser: str
    secret: str
    then: str
    expires_at: float


def router(node: "Node") -> APIRouter:
    routes = page_router()

    @routes.get(SIGN_IN_PATH)
    def sign_in(request: Request, next: str = "/") -> Response:
        then = _here(next)
        return RedirectResponse(then, 303) if signed_in(request) else _door(node, request, then)

    @routes.get(LINK_PATH)
    def by_link(request: Request, token: str = "", next: str = "/") -> Response:
        browsers = browsers_of(request)
        if user_id := browsers.store.take_link(token):
            return browsers.sign_in(request, user_id, "link", _here(next))
        spent = Refusal("This link has expired, or was used already.")
        return _door(node, request, _here(next), spent)

    @routes.get(SIGN_IN_PATH + "/google")
    def to_google(request: Request, next: str = "/") -> Response:
        cookie = _attempt_cookie(node)
        browser = cookie.read(request.headers)[:64] or secrets.token_urlsafe(24)
        secret = secrets.token_urlsafe(32)
        attempt = _Attempt(browser, secret, _here(next), node.clock() + ATTEMPT_LASTS)
        try:
            url = _identity(node).begin(STATE_PREFIX + _cipher(node).seal(attempt), secret)
        except Refusal as problem:
            return _door(node, request, attempt.then, problem)
        response = RedirectResponse(url, 302, {"Cache-Control": "no-store"})
        cookie.write(response, browser)
        return response

    @routes.post("/sign-out")
    def sign_out(request: Request, _session: Submitted) -> Response:
        return browsers_of(request).sign_out(request, SIGN_IN_PATH)

    return routes


def back_from_google(node: "Node", request: Request, state: str, code: str | None) -> Response:
    attempt = _cipher(node).unseal(state.removeprefix(STATE_PREFIX), _Attempt)
    attempt = attempt or _Attempt("", "", "/", 0)
    # Otherwise someone could sign another person's browser in to their own account.
    browser = _attempt_cookie(node).read(request.headers)
    is_same_browser = hmac.compare_digest(browser.encode(), attempt.browser.encode())
    try:
        if attempt.expires_at <= node.clock() or not is_same_browser:
            raise Refusal("This sign-in has expired, or began in another browser. Try again.")
        if not code:
            raise Refusal("The sign-in was cancelled at Google.")
        user_id = user_admin.sign_in(node, _identity(node).finish(code, attempt.secret))
    except Refusal as problem:
        return _door(node, request, attempt.then, problem)
    return browsers_of(request).sign_in(request, user_id, "google", attempt.then)


def _door(node: "Node", request: Request, then: str, problem: Refusal | None = None) -> Response:
    # Google comes back to the public URL, so the attempt's cookie must be set there.
    google_url = f"{node.options.public_url}{SIGN_IN_PATH}/google" if _is_on(node) else None
    status = problem.status if problem else 200
    template = "web/templates/sign_in.html"
    return page(request, template, status, next=then, problem=problem, google_url=google_url)


def _is_on(node: "Node") -> bool:
    options = node.options
    has_client = options.google_client_id and options.google_client_secret
    return bool(has_client and (options.allowed_users or options.admins))


def _identity(node: "Node") -> Identity:
    options = node.options
    if not _is_on(node):
        raise Forbidden("This server lets nobody sign in with Google.")
    return Identity(
        node.google.issuer,
        options.google_client_id or "",
        options.google_client_secret or "",
        options.public_url + CALLBACK_PATH,
    )


def _attempt_cookie(node: "Node") -> Cookie:
    return Cookie("mailpane_attempt", node.options, ATTEMPT_LASTS)


def _cipher(node: "Node") -> Cipher:
    return Cipher(node.options.secret_key, "sign-in")


def _here(path: str) -> str:
    return path if _OUR_PATH.fullmatch(path) else "/"
