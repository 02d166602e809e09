"""What the operator sees, and each user's insights. See docs/monitoring.md."""

from typing import Annotated, Literal

import msgspec
from fastapi import APIRouter, Depends, Query, Request
from pydantic import BaseModel
from starlette.responses import HTMLResponse, PlainTextResponse, Response

from api.access import Principal
from api.auth import Admitted
from api.cluster import from_a_node
from api.ops import insights, overview, users
from api.web.pages import notice, page
from api.web.sessions import SignedIn, SignInNeeded
from index.errors import NotFound, Unauthorized
from index.state.api_keys import ADMIN, covers
from workers.cluster import peers
from workers.cluster.broadcast import from_others
from workers.node import Node
from workers.ops import health
from workers.ops.report import NodeReport, report_of


class Health(BaseModel):
    status: Literal["ok", "degraded"]
    components: dict[str, Literal["ok", "down"]]


async def _visitor(request: Request) -> Principal:
    """A key or a session. A browser with neither is sent to sign in."""
    try:
        principal: Principal = await request.app.state.gate.identify(request.headers)
    except Unauthorized as refusal:
        if "text/html" in request.headers.get("accept", ""):
            raise SignInNeeded(str(refusal)) from None
        await request.app.state.gate.count_stranger(request)
        raise
    return principal


def router(node: Node) -> APIRouter:
    routes = APIRouter(tags=["operations"])
    routes.include_router(users.router(node))
    if node.cluster:
        routes.include_router(users.peer_router(node))

    def all_reports() -> tuple[list[NodeReport], list[str]]:
        others, silent = from_others(node.cluster, "/report", NodeReport)
        return sorted([report_of(node), *others], key=lambda one: one.node_id), sorted(silent)

    @routes.get("/health/detail")
    def health_detail() -> Health:
        """Whether this node's database, Redis, disk and workers are up. It needs no key."""
        parts = health.components(node)
        return Health(
            status="ok" if all(parts.values()) else "degraded",
            components={name: "ok" if is_up else "down" for name, is_up in parts.items()},
        )

    @routes.get("/metrics", response_class=PlainTextResponse)
    def metrics(principal: Admitted) -> Response:
        """The figures of every node, for Prometheus. It needs an admin key."""
        from api.ops.metrics import CONTENT_TYPE, exposition

        principal.require(ADMIN)
        return Response(exposition(*all_reports()), media_type=CONTENT_TYPE)

    @routes.get("/ops", include_in_schema=False)
    def ops(
        request: Request,
        principal: Annotated[Principal, Depends(_visitor)],
        find: Annotated[str, Query(max_length=320)] = "",
        number: Annotated[int, Query(alias="page", ge=1)] = 1,
    ) -> HTMLResponse:
        if principal.session and not covers(principal.scopes, ADMIN):
            return notice(request, "For admins only", users.FOR_ADMINS, 403)
        principal.require(ADMIN)
        context = overview.context(*all_reports(), find.strip(), number)
        return page(request, "ops/templates/ops.html", **context)

    @routes.get("/insights", include_in_schema=False)
    def show_insights(
        request: Request,
        session: SignedIn,
        days: Annotated[int, Query(ge=0, le=10_000)] = 30,
        inbox: Annotated[str, Query(max_length=320)] = "",
    ) -> HTMLResponse:
        try:
            context = insights.context(node, session.user_id, inbox, days)
        except NotFound as refusal:
            return notice(request, "No such inbox", str(refusal), 404)
        return page(request, "ops/templates/insights.html", **context)

    @routes.get(
        f"{peers.PREFIX}/report", include_in_schema=False, dependencies=[Depends(from_a_node)]
    )
    def report() -> Response:
        return Response(msgspec.json.encode(report_of(node)), media_type="application/json")

    return routes
