"""What the operator sees: /health/detail, /metrics and /ops."""

from typing import Annotated, Literal

import msgspec
from fastapi import APIRouter, Depends, Query, Request
from pydantic import BaseModel
from starlette.responses import HTMLResponse, PlainTextResponse, Response

from api.access import Principal
from api.auth import Admitted
from api.cluster.routes import from_a_node
from api.ops import overview, users
from api.web.pages import notice, page
from api.web.sessions import SignInNeeded
from index.errors import Unauthorized
from index.state.api_keys import ADMIN, covers
from workers.cluster import peers
from workers.ops import health
from workers.ops.report import Reporter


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


def router(node_health: health.Health, reporter: Reporter) -> APIRouter:
    routes = APIRouter(tags=["operations"])

    @routes.get("/health/detail")
    def health_detail() -> Health:
        """Whether this node's database, Redis, disk and workers are up. It needs no key."""
        parts = node_health.components()
        return Health(
            status="ok" if all(parts.values()) else "degraded",
            components={name: "ok" if is_up else "down" for name, is_up in parts.items()},
        )

    @routes.get("/metrics", response_class=PlainTextResponse)
    def metrics(principal: Admitted) -> Response:
        """The figures of every node, for Prometheus. It needs an admin key."""
        from api.ops.metrics import CONTENT_TYPE, exposition

        principal.require(ADMIN)
        return Response(exposition(*reporter.of_all_nodes()), media_type=CONTENT_TYPE)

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
        context = overview.context(*reporter.of_all_nodes(), find.strip(), number)
        return page(request, "ops/templates/ops.html", **context)

    @routes.get(
        f"{peers.PREFIX}/report", include_in_schema=False, dependencies=[Depends(from_a_node)]
    )
    def report() -> Response:
        return Response(msgspec.json.encode(reporter.of_this_node()), media_type="application/json")

    return routes
