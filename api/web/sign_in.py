"""Signing in, with Google or a one-time link, and signing out."""

import re
import secrets

from fastapi import APIRouter, Request
from starlette.responses import RedirectResponse, Response

from api.web.pages import page, page_router
from api.web.sessions import LINK_PATH, SIGN_IN_PATH, Browsers, Cookie, Submitted, signed_in
from index.errors import Refusal
from workers.accounts.sign_in import ATTEMPT_LASTS, GoogleSignIn
from workers.options import NodeOptions

# Browsers read "//" and "/\" as the start of another host.
_OUR_PATH = re.compile(r"/(?![/\\])[!-~]{0,5000}")


class SignInPage:
    """The sign-in page, and the two steps of signing in with Google."""

    def __init__(self, google: GoogleSignIn, browsers: Browsers, options: NodeOptions) -> None:
        self._google = google
        self._browsers = browsers
        self._cookie = Cookie("mailpane_attempt", options, ATTEMPT_LASTS)
        # Google comes back to the public URL, so the attempt's cookie must be set there.
        self._google_url = f"{options.public_url}{SIGN_IN_PATH}/google" if google.is_on else None

    def show(self, request: Request, then: str, problem: Refusal | None = None) -> Response:
        return page(
            request,
            "web/templates/sign_in.html",
            problem.status if problem else 200,
            next=then,
            problem=problem,
            google_url=self._google_url,
        )

    def to_google(self, request: Request, then: str) -> Response:
        browser = self._cookie.read(request.headers)[:64] or secrets.token_urlsafe(24)
        try:
            url = self._google.begin(browser, then)
        except Refusal as problem:
            return self.show(request, then, problem)
        response = RedirectResponse(url, 302, {"Cache-Control": "no-store"})
        self._cookie.write(response, browser)
        return response

    def back_from_google(self, request: Request, state: str, code: str | None) -> Response:
        attempt = self._google.attempt_of(state)
        try:
            user_id = self._google.finish(attempt, self._cookie.read(request.headers), code)
        except Refusal as problem:
            return self.show(request, attempt.then, problem)
        return self._browsers.sign_in(request, user_id, "google", attempt.then)


def router(sign_in_page: SignInPage, browsers: Browsers) -> APIRouter:
    routes = page_router()

    @routes.get(SIGN_IN_PATH)
    def sign_in(request: Request, next: str = "/") -> Response:
        if signed_in(request):
            return RedirectResponse(_local_path(next), 303)
        return sign_in_page.show(request, _local_path(next))

    @routes.get(LINK_PATH)
    def by_link(request: Request, token: str = "", next: str = "/") -> Response:
        if user_id := browsers.store.take_link(token):
            return browsers.sign_in(request, user_id, "link", _local_path(next))
        spent = Refusal("This link has expired, or was used already.")
        return sign_in_page.show(request, _local_path(next), spent)

    @routes.get(SIGN_IN_PATH + "/google")
    def to_google(request: Request, next: str = "/") -> Response:
        return sign_in_page.to_google(request, _local_path(next))

    @routes.post("/sign-out")
    def sign_out(request: Request, _session: Submitted) -> Response:
        return browsers.sign_out(request, SIGN_IN_PATH)

    return routes


def _local_path(path: str) -> str:
    return path if _OUR_PATH.fullmatch(path) else "/"
