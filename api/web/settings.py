"""A user's settings: inboxes, guards, clients, keys, webhooks, activity, and leaving."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

from fastapi import APIRouter, Form, Request
from starlette.responses import RedirectResponse, Response

from api.arguments import validate
from api.tool import Caller
from api.tools.common.fields import Arguments, Paging
from api.tools.read.inboxes import list_inboxes
from api.tools.read.triage import get_triage_activity
from api.tools.settings.webhooks import Subscribe, webhook_subscribe
from api.web.held import held_requests
from api.web.pages import page, page_router
from api.web.sessions import Session, SignedIn, Submitted, browsers_of
from index.clock import DAY
from index.errors import Forbidden, Invalid, NotFound, Refusal
from index.state.api_keys import MAX_DAYS, TEMPLATES, Template
from workers.accounts.delete_account import delete_account
from workers.accounts.disconnect import WorkWouldBeLost, by_subject
from workers.outbox import guards, held

if TYPE_CHECKING:
    from workers.node import Node

ACTIVITY_SHOWN = 20

Text = Annotated[str, Form()]
Ticked = Annotated[bool, Form()]


class _Settings:
    def __init__(self, node: "Node", request: Request, session: Session) -> None:
        self.caller = Caller(
            node=node, user_id=session.user_id, client="browser", actor=session.actor
        )
        self._request = request

    def show(self, status: int = 200, **news: Any) -> Response:
        caller, node, user_id = self.caller, self.caller.node, self.caller.user_id
        now = node.clock()
        keys = node.stores.api_keys.list(user_id)
        webhooks = [one for one in node.webhooks.store.of(user_id) if one.active]
        live = {key.id for key in keys if key.works_at(now)}
        # An ended key stays in sight while what it made lives, so that it can still be revoked.
        makers = {one.made_by for one in webhooks} | {k.made_by for k in keys if k.id in live}
        mailboxes = node.mailboxes.of(user_id)
        return page(
            self._request,
            "web/templates/settings.html",
            status,
            leads_away=True,
            inboxes=list_inboxes(caller, Arguments()).inboxes,
            previews={
                one.id: node.linking.preview_disconnect(one).sentences(by_subject)
                for one in mailboxes
                if one.is_gmail
            },
            held=held_requests(mailboxes),
            may_force=isinstance(news.get("problem"), WorkWouldBeLost),
            guards=guards.guards_of(node, user_id),
            waiting=len(guards.waiting(node, user_id)),
            mcp_url=f"{node.options.public_url}/mcp",
            clients=node.stores.consents.of(user_id),
            keys=[key for key in keys if key.id in live or key.id in makers],
            live=live,
            makers=makers,
            webhooks=webhooks,
            activity=get_triage_activity(caller, Paging(limit=ACTIVITY_SHOWN)).actions,
            **{"section": None, "problem": None, "secret": None, "typed": {}, "report": []} | news,
        )

    def change(self, section: str, change: Callable[[], object], **typed: object) -> Response:
        """`change` may return a response, or a secret to show. A refusal keeps what was typed."""
        try:
            result = change()
        except Refusal as problem:
            return self.show(problem.status, section=section, problem=problem, typed=typed)
        if isinstance(result, Response):
            return result
        if isinstance(result, str):
            return self.show(section=section, secret=result)
        return RedirectResponse(f"/settings?saved={section}#{section}", 303)


def router(node: "Node") -> APIRouter:
    routes = page_router("/settings")
    keys = node.stores.api_keys

    @routes.get("")
    def show(request: Request, session: SignedIn, saved: str = "") -> Response:
        return _Settings(node, request, session).show(section=saved)

    @routes.post("/inboxes")
    def connect(request: Request, session: Submitted, address: Text = "") -> Response:
        def begin() -> Response:
            only = address[:320] or None  # Only the Reconnect button names an address.
            url, _ = node.linking.begin(session.user_id, login_hint=only, only_address=only)
            return RedirectResponse(url, 303)

        return _Settings(node, request, session).change("inboxes", begin)

    @routes.post("/inboxes/{inbox_id}/remove")
    def remove_inbox(
        request: Request, session: Submitted, inbox_id: str, source: Text, force: Ticked = False
    ) -> Response:
        settings = _Settings(node, request, session)

        def remove() -> Response | None:
            mailbox = node.mailboxes.one(session.user_id, inbox_id)
            # A disconnect that is sent twice must not go on to delete the imported mail.
            if mailbox.inbox.source != source:
                return None
            if not mailbox.is_gmail:
                node.mailboxes.remove(mailbox)
            elif report := node.linking.disconnect(mailbox, force=force).sentences(by_subject):
                return settings.show(section="inboxes", report=report)
            return None

        return settings.change("inboxes", remove, inbox_id=inbox_id)

    @routes.post("/held")
    def resolve_held(
        request: Request,
        session: Submitted,
        undo_id: Annotated[list[str], Form()],
        decision: Annotated[held.Decision, Form()],
    ) -> Response:
        settings = _Settings(node, request, session)
        return settings.change("held", lambda: held.resolve(settings.caller, undo_id, decision))

    @routes.post("/guards")
    def save_guards(
        request: Request,
        session: Submitted,
        needs_approval: Ticked = False,
        allowed_recipients: Text = "",
    ) -> Response:
        return _Settings(node, request, session).change(
            "guards",
            lambda: guards.save_guards(
                node,
                session.user_id,
                needs_approval=needs_approval,
                allowed_recipients=allowed_recipients,
            ),
            needs_approval=needs_approval,
            allowed_recipients=allowed_recipients,
        )

    @routes.post("/clients/{consent_id}/revoke")
    def revoke_client(request: Request, session: Submitted, consent_id: str) -> Response:
        consents = node.stores.consents
        return _Settings(node, request, session).change(
            "clients", lambda: consents.revoke(session.user_id, consent_id)
        )

    @routes.post("/keys")
    def create_key(
        request: Request,
        session: Submitted,
        template: Annotated[Template, Form()],
        name: Text = "",
        days: Annotated[int, Form(ge=0, le=MAX_DAYS)] = 0,
    ) -> Response:
        def create() -> str:
            if template == "admin" and not session.is_admin:
                raise Forbidden("Only an admin can make an admin key.")
            expires_at = node.clock() + days * DAY if days else None
            return keys.create(session.user_id, name, TEMPLATES[template], expires_at)[0]

        return _Settings(node, request, session).change("keys", create, name=name)

    @routes.post("/keys/{key_id}/revoke")
    def revoke_key(request: Request, session: Submitted, key_id: int) -> Response:
        return _Settings(node, request, session).change(
            "keys", lambda: keys.revoke(session.user_id, key_id)
        )

    @routes.post("/webhooks")
    def subscribe(request: Request, session: Submitted, url: Text = "") -> Response:
        settings = _Settings(node, request, session)
        return settings.change(
            "webhooks",
            lambda: webhook_subscribe(settings.caller, validate(Subscribe, {"url": url})).secret,
            url=url,
        )

    @routes.post("/webhooks/{subscription_id}/rotate")
    def rotate_secret(request: Request, session: Submitted, subscription_id: str) -> Response:
        return _Settings(node, request, session).change(
            "webhooks", lambda: node.webhooks.rotate_secret(session.user_id, subscription_id)
        )

    @routes.post("/webhooks/{subscription_id}/remove")
    def unsubscribe(request: Request, session: Submitted, subscription_id: str) -> Response:
        def end() -> None:
            if not node.webhooks.unsubscribe(session.user_id, subscription_id):
                raise NotFound("You have no such webhook.")

        return _Settings(node, request, session).change("webhooks", end)

    @routes.post("/sign-out-everywhere")
    def sign_out_everywhere(request: Request, session: Submitted) -> Response:
        browsers_of(request).store.end_all(session.user_id)
        return browsers_of(request).sign_out(request, "/sign-in")

    @routes.post("/delete-account")
    def leave(
        request: Request, session: Submitted, account: Text = "", force: Ticked = False
    ) -> Response:
        def delete() -> Response:
            if account.strip().lower() != session.user_id:
                raise Invalid(f"Nothing was deleted. Type “{session.user_id}” to confirm.")
            report = delete_account(node, session.user_id, force=force, naming=by_subject)
            request.app.state.gate.forget(session.user_id)
            request.scope["signed_in"] = None
            text = "All that Mailpane held for it is gone. Your mail stays in Gmail."
            response = page(
                request,
                "web/templates/notice.html",
                title="Your account is deleted",
                text=text,
                report=report,
            )
            browsers_of(request).cookie.write(response, "")
            return response

        return _Settings(node, request, session).change("account", delete, account=account)

    return routes
