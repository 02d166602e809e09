"""Downloading a user's own export, with a key or from Insights."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query
from starlette.concurrency import run_in_threadpool
from starlette.responses import Response, StreamingResponse

from api.auth import Admitted
from api.downloads import spooled_response
from api.threads import UserShares
from api.web.pages import page_router
from api.web.sessions import SignedIn
from index.state.api_keys import READ
from workers.mail.exports import Exports

PATH = "/api/v1/export"

Inbox = Annotated[str, Query(max_length=320, description="An id, name or address. Empty: all.")]


def router(exports: Exports) -> APIRouter:
    routes, pages = APIRouter(tags=["downloads"]), page_router()
    # A node makes one at a time, which bounds its memory. A user has one place in that queue.
    shares, making = UserShares(1), asyncio.Lock()

    async def download(user_id: str, inbox: str) -> Response:
        share = await shares.acquire(user_id)
        try:
            async with making:
                packed = await run_in_threadpool(exports.zipped, user_id, inbox)
        finally:
            share.release()
        return spooled_response("mailpane-export.zip", "application/zip", packed)

    @routes.get(
        PATH,
        response_class=StreamingResponse,
        responses={200: {"content": {"application/zip": {}}}},
    )
    async def export(principal: Admitted, inbox: Inbox = "") -> Response:
        """The user's messages, scores, reply state and actions, as Parquet with DuckDB views."""
        principal.require(READ)
        return await download(principal.user_id, inbox)

    @pages.get("/insights/export")
    async def from_insights(session: SignedIn, inbox: Inbox = "") -> Response:
        return await download(session.user_id, inbox)

    routes.include_router(pages)
    return routes
