"""Signing in and out."""

import re
from typing import TYPE_CHECKING

from fastapi import APIRouter, Request
from starlette.responses import RedirectResponse, Response

from api.web.pages import page
from api.web.sessions import LINK_PATH, SIGN_IN_PATH, Submitted, browsers_of, signed_in

if TYPE_CHECKING:
    from workers.node import Node

# Browsers read "//" and "/\" as the start of another host.
_OUR_PATH = re.compile(r"/(?![/\\])[!-~]{0,2000}")


def router(node: "Node") -> APIRouter:
    routes = APIRouter(include_in_schema=False)

    def door(request: Request, then: str, problem: str = "", status: int = 200) -> Response:
        template = "web/templates/sign_in.html"
        return page(request, template, status, next=then, problem=problem, with_google=False)

    @routes.get(SIGN_IN_PATH)
    def sign_in(request: Request, next: str = "/") -> Response:
        then = _here(next)
        return RedirectResponse(then, 303) if signed_in(request) else door(request, then)

    @routes.get(LINK_PATH)
    def by_link(request: Request, token: str = "", next: str = "/") -> Response:
        browsers = browsers_of(request)
        if user_id := browsers.store.take_link(token):
            return browsers.sign_in(request, user_id, "link", _here(next))
        return door(request, _here(next), "This link has expired, or was used already.", 400)

    @routes.post("/sign-out")
    def sign_out(request: Request, _session: Submitted) -> Response:
        return browsers_of(request).sign_out(request, SIGN_IN_PATH)

    return routes


def _here(path: str) -> str:
    return path if _OUR_PATH.fullmatch(path) else "/"
