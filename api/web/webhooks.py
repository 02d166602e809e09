"""The webhooks in Settings, and the page of one's recent deliveries."""

import math
from typing import Annotated

from fastapi import APIRouter, Query, Request
from starlette.responses import RedirectResponse, Response

from api.arguments import InvalidArguments, validate
from api.tools.settings.webhooks import Subscribe
from api.web.pages import page, page_router
from api.web.sessions import SignedIn, Submitted
from api.web.settings import News, SettingsPage, Text
from index.clock import DAY
from index.errors import Invalid, NotFound
from index.state.webhooks import PAST_KEPT_FOR
from workers.webhooks.subscriptions import Webhooks

PATH = "/settings/webhooks"
PER_PAGE = 50


def router(settings: SettingsPage, webhooks: Webhooks) -> APIRouter:
    routes = page_router(PATH)

    @routes.post("")
    def subscribe(request: Request, session: Submitted, url: Text = "") -> Response:
        def add() -> News:
            try:
                checked = validate(Subscribe, {"url": url}).url
            except InvalidArguments:
                raise Invalid("A webhook's URL is one line of up to 2,048 characters.") from None
            return News("webhooks", webhooks.subscribe(session.user_id, checked, (), None)[1])

        return settings.change(request, session, "webhooks", add, url=url)

    @routes.post("/{subscription_id}/rotate")
    def rotate_secret(request: Request, session: Submitted, subscription_id: str) -> Response:
        def rotate() -> News:
            return News("webhooks", webhooks.rotate_secret(session.user_id, subscription_id))

        return settings.change(request, session, "webhooks", rotate)

    @routes.post("/{subscription_id}/remove")
    def unsubscribe(request: Request, session: Submitted, subscription_id: str) -> Response:
        def end() -> None:
            if not webhooks.unsubscribe(session.user_id, subscription_id):
                raise NotFound("You have no such webhook.")

        return settings.change(request, session, "webhooks", end)

    @routes.get("/{subscription_id}")
    def deliveries(
        request: Request,
        session: SignedIn,
        subscription_id: str,
        dropped: bool = False,
        number: Annotated[int, Query(alias="page", ge=1, le=1_000_000)] = 1,
    ) -> Response:
        rows = slice((number - 1) * PER_PAGE, number * PER_PAGE)
        found, total = webhooks.deliveries(
            session.user_id, subscription_id, rows, only_dropped=dropped
        )
        return page(
            request,
            "web/templates/deliveries.html",
            webhook=webhooks.one(session.user_id, subscription_id),
            deliveries=found,
            only_dropped=dropped,
            number=number,
            pages=math.ceil(total / PER_PAGE),
            days_kept=PAST_KEPT_FOR // DAY,
        )

    @routes.post("/{subscription_id}/deliveries/{delivery_id}")
    def redeliver(session: Submitted, subscription_id: str, delivery_id: str) -> Response:
        webhooks.redeliver(session.user_id, subscription_id, delivery_id)
        return RedirectResponse(f"{PATH}/{subscription_id}", 303)

    return routes
