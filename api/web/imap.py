"""Connecting an IMAP account in two steps: the address, then its servers and the password."""

import re
from typing import Annotated

from fastapi import APIRouter, Form, Request
from starlette.responses import RedirectResponse, Response

from api.web.pages import page, page_router
from api.web.sessions import SignedIn, Submitted
from index.errors import Refusal
from workers.accounts.imap_connect import ImapConnector, Typed
from workers.inboxes.links import IMAP_PATH
from workers.inboxes.mailboxes import Mailboxes

Text = Annotated[str, Form()]


def router(connector: ImapConnector, mailboxes: Mailboxes) -> APIRouter:
    routes = page_router(IMAP_PATH)

    def form(
        request: Request, user_id: str, typed: Typed, problem: Refusal | None, advice: str = ""
    ) -> Response:
        connected = [one.inbox.address for one in mailboxes.of(user_id) if not one.inbox.is_import]
        return page(
            request,
            "web/templates/imap.html",
            problem.status if problem else 200,
            typed=typed,
            has_servers=bool(typed.login),
            is_connected=typed.address in connected,
            problem=problem,
            advice=advice,
        )

    def servers_of(request: Request, user_id: str, address: str) -> Response:
        try:
            typed, advice = connector.plan(user_id, Typed(address))
        except Refusal as problem:
            return form(request, user_id, Typed(address), problem)
        return form(request, user_id, typed, None, advice)

    @routes.get("")
    def begin(request: Request, session: SignedIn, inbox: str = "") -> Response:
        if inbox:
            address = mailboxes.one(session.user_id, inbox).inbox.address
            return servers_of(request, session.user_id, address)
        return form(request, session.user_id, Typed(""), None)

    @routes.post("")
    def find(request: Request, session: Submitted, address: Text = "") -> Response:
        return servers_of(request, session.user_id, address)

    @routes.post("/connect")
    def connect(
        request: Request,
        session: Submitted,
        address: Text = "",
        imap_server: Text = "",
        smtp_server: Text = "",
        login: Text = "",
        smtp_login: Text = "",
        name: Text = "",
        aliases: Text = "",
        password: Text = "",
    ) -> Response:
        others = re.findall(r"[^\s,;]+", aliases)
        typed = Typed(address, imap_server, smtp_server, login or address, smtp_login, name, others)
        try:
            connector.connect(session.user_id, typed, password, by_operator=False)
        except Refusal as problem:
            return form(request, session.user_id, typed, problem)
        return RedirectResponse("/settings#inboxes", 303)

    return routes
