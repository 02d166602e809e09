"""/ops/users, where an admin suspends, restores and deletes users."""

import math
from typing import Annotated
from urllib.parse import urlencode

import msgspec
from fastapi import APIRouter, Depends, Form, Query, Request
from starlette.responses import RedirectResponse, Response

from api.cluster.routes import from_a_node
from api.web.pages import page, page_router
from api.web.sessions import Session, SignedIn, Submitted
from index.errors import Conflict, Forbidden, NotFound
from index.state.cipher import Cipher
from index.state.users import LOCAL_USER, User, Users, id_of
from workers.accounts.user_admin import Deletion, DeletionReport, UserAdmin
from workers.cluster import peers
from workers.cluster.cluster import Cluster
from workers.options import NodeOptions

PATH = "/ops/users"
PER_PAGE = 100
FOR_ADMINS = "This page is for the people who run this server, named in MAILPANE_ADMINS."

Text = Annotated[str, Form(max_length=320)]


def _admin(session: SignedIn) -> None:
    if not session.is_admin:
        raise Forbidden(FOR_ADMINS)


def router(
    admin: UserAdmin, users: Users, cluster: Cluster | None, options: NodeOptions
) -> APIRouter:
    routes = APIRouter()
    routes.include_router(_pages(admin, users, options))
    if cluster:
        routes.include_router(_peer_routes(admin))
    return routes


def _pages(admin: UserAdmin, users: Users, options: NodeOptions) -> APIRouter:
    routes = page_router(PATH)
    routes.dependencies.append(Depends(_admin))
    cipher = Cipher(options.secret_key, "ops result")

    def existing(user_id: str) -> User:
        if user := users.get(id_of(user_id)):
            return user
        raise NotFound("There is no such user. They may have been deleted.")

    def another(session: Session, user_id: str) -> User:
        user = existing(user_id)
        if user.id == session.user_id:
            raise Conflict("You cannot suspend or delete yourself here. Ask another admin.")
        return user

    def back_to_list(lines: list[str], find: str = "") -> Response:
        """The result travels in the address, so that a reload repeats nothing."""
        query = urlencode({"find": find, "done": cipher.seal(lines)})
        return RedirectResponse(f"{PATH}?{query}", 303)

    def question(
        request: Request, user: User, report: DeletionReport, status: int = 200
    ) -> Response:
        template = "ops/templates/delete_user.html"
        return page(request, template, status, user=user, report=report, is_mistyped=status == 422)

    @routes.get("")
    def show(
        request: Request,
        find: Annotated[str, Query(max_length=320)] = "",
        number: Annotated[int, Query(alias="page", ge=1)] = 1,
        done: str = "",
    ) -> Response:
        wanted = find.strip().lower()
        everyone = admin.list_users()
        found = [one for one in everyone if wanted in f"{one.id} {one.address or ''} {one.state}"]
        pages = max(1, math.ceil(len(found) / PER_PAGE))
        number = min(number, pages)
        return page(
            request,
            "ops/templates/users.html",
            users=found[(number - 1) * PER_PAGE : number * PER_PAGE],
            find=find.strip(),
            number=number,
            pages=pages,
            done=cipher.unseal(done, list[str]) or [],
            local_user=LOCAL_USER,
        )

    @routes.post("/suspend")
    def suspend(session: Submitted, user: Text = "", find: Text = "") -> Response:
        return back_to_list(admin.suspend(another(session, user)), find)

    @routes.post("/restore")
    def restore(_session: Submitted, user: Text = "", find: Text = "") -> Response:
        return back_to_list(admin.restore(existing(user)), find)

    @routes.get("/delete")
    def ask(request: Request, session: SignedIn, user: str = "") -> Response:
        leaver = another(session, user)
        return question(request, leaver, admin.delete(leaver, "preview"))

    @routes.post("/delete")
    def delete(
        request: Request,
        session: Submitted,
        user: Text = "",
        created_at: Text = "",
        confirm: Text = "",
        force: Text = "",
    ) -> Response:
        leaver = another(session, user)
        if created_at != str(leaver.created_at):
            raise Conflict("That account is gone, and this is a newer one. Nothing was deleted.")
        if confirm.strip().lower() != leaver.id:
            return question(request, leaver, admin.delete(leaver, "preview"), 422)
        report = admin.delete(leaver, "force" if force else "delete")
        if report.is_refused:
            return question(request, leaver, report, 409)
        return back_to_list([f"{leaver.id} is deleted.", *report.lines])

    return routes


def _peer_routes(admin: UserAdmin) -> APIRouter:
    """What another node asks of the one that holds the user."""
    routes = APIRouter(
        prefix=f"{peers.PREFIX}/users", include_in_schema=False, dependencies=[Depends(from_a_node)]
    )

    @routes.post("/refresh")
    def refresh(user: str) -> None:
        admin.apply_here(user)

    @routes.post("/delete")
    def delete(user: str, step: Deletion) -> Response:
        report = admin.delete_here(user, step)
        return Response(msgspec.json.encode(report), media_type="application/json")

    return routes
