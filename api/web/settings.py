"""A user's settings: inboxes, guards, clients, keys, webhooks, activity, and leaving."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Form, Request
from starlette.responses import RedirectResponse, Response

from api.arguments import validate
from api.tools.read.activity import activity_of
from api.tools.read.inboxes import inbox_entry
from api.tools.settings.webhooks import Subscribe
from api.web.held import held_requests
from api.web.pages import page, page_router
from api.web.sessions import Session, SignedIn, Submitted, browsers_of
from index.clock import DAY, Clock
from index.errors import Forbidden, Invalid, NotFound, Refusal
from index.state.api_keys import MAX_DAYS, TEMPLATES, ApiKeys, Template
from index.state.consents import Consents
from workers.accounts.connect import Connector
from workers.accounts.delete_account import AccountDeletion
from workers.accounts.disconnect import WorkWouldBeLost, by_subject
from workers.inboxes.mailboxes import Mailboxes
from workers.mail.inboxes import InboxDirectory
from workers.options import NodeOptions
from workers.outbox.approvals import Approvals
from workers.outbox.held import Decision, HeldChanges
from workers.outbox.requester import Requester
from workers.outbox.undo import Undo
from workers.webhooks.subscriptions import Webhooks

ACTIVITY_SHOWN = 20

Text = Annotated[str, Form()]
Ticked = Annotated[bool, Form()]


@dataclass(frozen=True)
class SettingsPage:
    """Draws the page, also with the outcome of one of its forms."""

    mailboxes: Mailboxes
    directory: InboxDirectory
    connector: Connector
    approvals: Approvals
    undo: Undo
    keys: ApiKeys
    consents: Consents
    webhooks: Webhooks
    options: NodeOptions
    clock: Clock

    def show(self, request: Request, session: Session, status: int = 200, **news: Any) -> Response:
        user_id, now = session.user_id, self.clock()
        keys = self.keys.list(user_id)
        webhooks = [one for one in self.webhooks.of(user_id) if one.active]
        actions, _ = self.undo.history(user_id, 0, ACTIVITY_SHOWN)
        live = {key.id for key in keys if key.works_at(now)}
        # An ended key stays in sight while what it made lives, so that it can still be revoked.
        makers = {one.made_by for one in webhooks} | {k.made_by for k in keys if k.id in live}
        mailboxes = self.mailboxes.of(user_id)
        return page(
            request,
            "web/templates/settings.html",
            status,
            leads_away=True,
            inboxes=list(map(inbox_entry, self.directory.summaries(user_id)[0])),
            previews={
                one.id: self.connector.preview_disconnect(one).sentences(by_subject)
                for one in mailboxes
                if not one.inbox.is_import
            },
            held=held_requests(mailboxes),
            may_force=isinstance(news.get("problem"), WorkWouldBeLost),
            guards=self.approvals.guards_of(user_id),
            waiting=len(self.approvals.waiting(user_id)),
            mcp_url=f"{self.options.public_url}/mcp",
            clients=self.consents.of(user_id),
            keys=[key for key in keys if key.id in live or key.id in makers],
            live=live,
            makers=makers,
            webhooks=webhooks,
            activity=[
                activity_of(one, now).model_copy(update={"error": one.error}) for one in actions
            ],
            **{"section": None, "problem": None, "secret": None, "typed": {}, "report": []} | news,
        )

    def change(
        self,
        request: Request,
        session: Session,
        section: str,
        change: Callable[[], object],
        **typed: object,
    ) -> Response:
        """`change` may return a response, or a secret to show. A refusal keeps what was typed."""
        try:
            result = change()
        except Refusal as problem:
            return self.show(
                request, session, problem.status, section=section, problem=problem, typed=typed
            )
        if isinstance(result, Response):
            return result
        if isinstance(result, str):
            return self.show(request, session, section=section, secret=result)
        return RedirectResponse(f"/settings?saved={section}#{section}", 303)


def router(settings: SettingsPage, held: HeldChanges, deletion: AccountDeletion) -> APIRouter:
    routes = page_router("/settings")
    mailboxes, connector, keys = settings.mailboxes, settings.connector, settings.keys
    webhooks, approvals = settings.webhooks, settings.approvals

    @routes.get("")
    def show(request: Request, session: SignedIn, saved: str = "") -> Response:
        return settings.show(request, session, section=saved)

    @routes.post("/inboxes")
    def connect(request: Request, session: Submitted, address: Text = "") -> Response:
        def begin() -> Response:
            only = address[:320] or None  # Only the Reconnect button names an address.
            url, _ = connector.begin(session.user_id, login_hint=only, only_address=only)
            return RedirectResponse(url, 303)

        return settings.change(request, session, "inboxes", begin)

    @routes.post("/inboxes/{inbox_id}/remove")
    def remove_inbox(
        request: Request, session: Submitted, inbox_id: str, source: Text, force: Ticked = False
    ) -> Response:
        def remove() -> Response | None:
            mailbox = mailboxes.one(session.user_id, inbox_id)
            # A disconnect that is sent twice must not go on to delete the imported mail.
            if mailbox.inbox.source != source:
                return None
            if mailbox.inbox.is_import:
                mailboxes.remove(mailbox)
            elif report := connector.disconnect(mailbox, force=force).sentences(by_subject):
                return settings.show(request, session, section="inboxes", report=report)
            return None

        return settings.change(request, session, "inboxes", remove, inbox_id=inbox_id)

    @routes.post("/held")
    def resolve_held(
        request: Request,
        session: Submitted,
        undo_id: Annotated[list[str], Form()],
        decision: Annotated[Decision, Form()],
    ) -> Response:
        person = Requester(user_id=session.user_id, client="browser", actor=session.actor)
        return settings.change(
            request, session, "held", lambda: held.resolve(person, undo_id, decision)
        )

    @routes.post("/guards")
    def save_guards(
        request: Request,
        session: Submitted,
        needs_approval: Ticked = False,
        allowed_recipients: Text = "",
    ) -> Response:
        return settings.change(
            request,
            session,
            "guards",
            lambda: approvals.save_guards(
                session.user_id,
                needs_approval=needs_approval,
                allowed_recipients=allowed_recipients,
            ),
            needs_approval=needs_approval,
            allowed_recipients=allowed_recipients,
        )

    @routes.post("/clients/{consent_id}/revoke")
    def revoke_client(request: Request, session: Submitted, consent_id: str) -> Response:
        return settings.change(
            request,
            session,
            "clients",
            lambda: settings.consents.revoke(session.user_id, consent_id),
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
            expires_at = settings.clock() + days * DAY if days else None
            return keys.create(session.user_id, name, TEMPLATES[template], expires_at)[0]

        return settings.change(request, session, "keys", create, name=name)

    @routes.post("/keys/{key_id}/revoke")
    def revoke_key(request: Request, session: Submitted, key_id: int) -> Response:
        return settings.change(
            request, session, "keys", lambda: keys.revoke(session.user_id, key_id)
        )

    @routes.post("/webhooks")
    def subscribe(request: Request, session: Submitted, url: Text = "") -> Response:
        def add() -> str:
            checked = validate(Subscribe, {"url": url}).url
            return webhooks.subscribe(session.user_id, checked, (), None)[1]

        return settings.change(request, session, "webhooks", add, url=url)

    @routes.post("/webhooks/{subscription_id}/rotate")
    def rotate_secret(request: Request, session: Submitted, subscription_id: str) -> Response:
        return settings.change(
            request,
            session,
            "webhooks",
            lambda: webhooks.rotate_secret(session.user_id, subscription_id),
        )

    @routes.post("/webhooks/{subscription_id}/remove")
    def unsubscribe(request: Request, session: Submitted, subscription_id: str) -> Response:
        def end() -> None:
            if not webhooks.unsubscribe(session.user_id, subscription_id):
                raise NotFound("You have no such webhook.")

        return settings.change(request, session, "webhooks", end)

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
            report = deletion.delete(session.user_id, force=force, naming=by_subject)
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

        return settings.change(request, session, "account", delete, account=account)

    return routes
