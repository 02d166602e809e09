"""Approving a send. Only a signed-in person can: no key or token opens these pages."""

from typing import TYPE_CHECKING, Annotated

from fastapi import APIRouter, Form, Request
from starlette.responses import RedirectResponse, Response

from api.downloads import file_response
from api.web.pages import page, page_router
from api.web.sessions import SignedIn, Submitted
from index.errors import Conflict, NotFound
from workers.outbox import guards

if TYPE_CHECKING:
    from workers.node import Node

_DONE = {
    "approved": "Approved. It goes out now, or at the time that it was scheduled for.",
    "rejected": "Rejected. Nothing was sent, and the draft is kept.",
}


def router(node: "Node") -> APIRouter:
    routes = page_router("/approvals")

    def letter(request: Request, user_id: str, id: str, problem: str = "") -> Response:
        approval = guards.approval(node, user_id, id)
        template, status = "web/templates/approval.html", 409 if problem else 200
        return page(request, template, status, approval=approval, problem=problem)

    @routes.get("")
    def waiting(request: Request, session: SignedIn, done: str = "") -> Response:
        return page(
            request,
            "web/templates/approvals.html",
            waiting=guards.waiting(node, session.user_id),
            guards=guards.guards_of(node, session.user_id),
            done=_DONE.get(done),
        )

    @routes.get("/{approval_id}")
    def show(request: Request, session: SignedIn, approval_id: str) -> Response:
        return letter(request, session.user_id, approval_id)

    @routes.get("/{approval_id}/files/{file_id}")
    def download(session: SignedIn, approval_id: str, file_id: str) -> Response:
        shown = guards.approval(node, session.user_id, approval_id).letter
        for file in (*shown.files, *shown.inline):
            if file.id == file_id:
                return file_response(file.filename, file.mime_type, file.data, node.options.home)
        raise NotFound("The draft no longer has this file.")

    @routes.post("/{approval_id}/approve")
    def approve(
        request: Request,
        session: Submitted,
        approval_id: str,
        revision: Annotated[str, Form()],
        again: Annotated[bool, Form()] = False,
    ) -> Response:
        try:
            guards.approve(node, session.user_id, approval_id, revision, again)
        except Conflict as changed:
            return letter(request, session.user_id, approval_id, str(changed))
        return RedirectResponse("/approvals?done=approved", 303)

    @routes.post("/{approval_id}/reject")
    def reject(session: Submitted, approval_id: str) -> Response:
        guards.reject(node, session.user_id, approval_id)
        return RedirectResponse("/approvals?done=rejected", 303)

    return routes
