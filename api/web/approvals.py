"""Approving a send. Only a signed-in person can: no key or token opens these pages."""

from typing import Annotated

from fastapi import APIRouter, Form, Request
from starlette.responses import RedirectResponse, Response

from api.downloads import file_response
from api.web.pages import page, page_router
from api.web.sessions import SignedIn, Submitted
from index.errors import Conflict, NotFound
from workers.options import NodeOptions
from workers.outbox.approvals import Approvals

_DONE = {
    "approved": "Approved. It goes out now, or at the time that it was scheduled for.",
    "rejected": "Rejected. Nothing was sent, and the draft is kept.",
}


def router(approvals: Approvals, options: NodeOptions) -> APIRouter:
    routes = page_router("/approvals")

    def letter(request: Request, user_id: str, id: str, problem: str = "") -> Response:
        approval = approvals.approval(user_id, id)
        template, status = "web/templates/approval.html", 409 if problem else 200
        return page(request, template, status, approval=approval, problem=problem)

    @routes.get("")
    def waiting(request: Request, session: SignedIn, done: str = "") -> Response:
        return page(
            request,
            "web/templates/approvals.html",
            waiting=approvals.waiting(session.user_id),
            guards=approvals.guards_of(session.user_id),
            done=_DONE.get(done),
        )

    @routes.get("/{approval_id}")
    def show(request: Request, session: SignedIn, approval_id: str) -> Response:
        return letter(request, session.user_id, approval_id)

    @routes.get("/{approval_id}/files/{file_id}")
    def download(session: SignedIn, approval_id: str, file_id: str) -> Response:
        shown = approvals.approval(session.user_id, approval_id).letter
        for file in (*shown.files, *shown.inline):
            if file.id == file_id:
                return file_response(file.filename, file.mime_type, file.data, options.home)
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
            approvals.approve(session.user_id, approval_id, revision, again)
        except Conflict as changed:
            return letter(request, session.user_id, approval_id, changed.text)
        return RedirectResponse("/approvals?done=approved", 303)

    @routes.post("/{approval_id}/reject")
    def reject(session: Submitted, approval_id: str) -> Response:
        approvals.reject(session.user_id, approval_id)
        return RedirectResponse("/approvals?done=rejected", 303)

    return routes
