"""/insights: a user's own figures, drawn."""

from datetime import date
from typing import Annotated

from fastapi import APIRouter, Query, Request
from starlette.responses import HTMLResponse

from api.ops import charts
from api.tools.read.stats import mail_stats
from api.web.pages import notice, page
from api.web.sessions import SignedIn
from index.clock import Clock
from index.errors import NotFound
from workers.inboxes.mailboxes import Mailboxes
from workers.mail.stats import Period, Stats

SPANS = {7: "7 days", 30: "30 days", 90: "90 days", 365: "Year", 0: "All"}
TOP_SENDERS = 10


def router(stats: Stats, mailboxes: Mailboxes, clock: Clock) -> APIRouter:
    routes = APIRouter(include_in_schema=False)

    @routes.get("/insights")
    def show(
        request: Request,
        session: SignedIn,
        days: Annotated[int, Query(ge=0, le=10_000)] = 30,
        inbox: Annotated[str, Query(max_length=320)] = "",
    ) -> HTMLResponse:
        try:
            figures = stats.of(session.user_id, inbox, days, None)
        except NotFound:
            return notice(request, "No such inbox", "It may have been removed or renamed.", 404)
        shown = mail_stats(figures, TOP_SENDERS)
        shown.warnings = [one.text for one in figures.coverage.notices]
        points = [
            (_label(one.start, shown.period), one.model_dump(exclude={"start"}))
            for one in shown.volume
        ]
        return page(
            request,
            "ops/templates/insights.html",
            stats=shown,
            volume=charts.stacked(points, charts.KINDS),
            kinds=charts.KINDS,
            inboxes=[mailbox.inbox for mailbox in mailboxes.of(session.user_id)],
            inbox=inbox,
            days=days,
            spans=SPANS,
            now=clock(),
            duration=charts.duration,
        )

    return routes


def _label(start: date, period: Period) -> str:
    if period in ("day", "week"):
        return f"{start.day} {start:%b}"
    return f"{start:%b %Y}" if period == "month" else str(start.year)
