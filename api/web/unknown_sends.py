"""Settling a send whose answer was lost. Only a signed-in person can, since it allows another."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request
from starlette.responses import RedirectResponse, Response

from api.web.pages import page, page_router
from api.web.sessions import SignedIn, Submitted
from workers.inboxes.links import UNKNOWN_SENDS_PATH
from workers.outbox.unknown_sends import UnknownSends

_DONE = {
    "sent": "Marked as sent. Its copy goes to Sent.",
    "not-sent": "Marked as not sent. It is in your drafts, and goes only if you send it again.",
}


def router(sends: UnknownSends) -> APIRouter:
    routes = page_router(UNKNOWN_SENDS_PATH)

    @routes.get("")
    def show(request: Request, session: SignedIn, done: str = "") -> Response:
        template = "web/templates/unknown_sends.html"
        return page(request, template, sends=sends.of(session.user_id), done=_DONE.get(done))

    @routes.post("/{send_id}")
    def decide(
        session: Submitted, send_id: str, outcome: Annotated[Literal["sent", "not-sent"], Form()]
    ) -> Response:
        sends.decide(session.user_id, send_id, was_sent=outcome == "sent")
        return RedirectResponse(f"{UNKNOWN_SENDS_PATH}?done={outcome}", 303)

    return routes
