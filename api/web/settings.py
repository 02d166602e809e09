"""A user's settings: inboxes, time zone, guards, clients, keys, activity, and leaving."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

from fastapi import APIRouter, Form, Request
from msgspec import Struct
from msgspec.structs import asdict
from starlette.responses import RedirectResponse, Response

from api.tools.read.activity import activity_of
from api.tools.read.inboxes import inbox_entry
from api.web.badges import health_badge
from api.web.flash import Flash
from api.web.held import held_requests
from api.web.pages import page, page_router
from api.web.sessions import Session, SignedIn, Submitted, browsers_of
from index.clock import DAY, MINUTE, Clock
from index.errors import Forbidden, Invalid, NotFound, Refusal
from index.state.api_keys import MAX_DAYS, TEMPLATES, ApiKeys, Template
from index.state.consents import Consents
from workers.accounts.connect import Connector
from workers.accounts.delete_account import AccountDeletion
from workers.accounts.disconnect import WorkWouldBeLost
from workers.inboxes.mailbox import Mailbox
from workers.inboxes.mailboxes import Mailboxes
from workers.mail.inboxes import InboxDirectory
from workers.mail.profile import Preferences
from workers.mail.subjects import by_subject
from workers.mail.times import zone_names
from workers.options import NodeOptions
from workers.outbox.approvals import Approvals
from workers.outbox.held import Decision, HeldChanges
from workers.outbox.requester import Requester
from workers.outbox.undo import Undo
from workers.webhooks.subscriptions import Webhooks

ACTIVITY_SHOWN = 20
NEWS_LASTS = 5 * MINUTE

Text = Annotated[str, Form()]
Ticked = Annotated[bool, Form()]


class News(Struct):
    """What a form did, to be shown once in its section."""

    section: str
    secret: str | None = None
    done: str | None = None
    """In place of the section's usual words."""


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

    @cached_property
    def flash(self) -> Flash[News]:
        return Flash("news", News, self.options, NEWS_LASTS)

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
            health_badge=health_badge,
            zones=zone_names(),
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
            dropped=self.webhooks.store.dropped([one.id for one in webhooks]),
            activity=[
                activity_of(one, now).model_copy(update={"error": one.error}) for one in actions
            ],
            **asdict(News("")) | {"problem": None, "typed": {}, "report": []} | news,
        )

    def change(
        self,
        request: Request,
        session: Session,
        section: str,
        change: Callable[[], object],
        **typed: object,
    ) -> Response:
        """`change` may return a response or `News`. A refusal keeps what was typed.

        Success redirects, so that a reload does not make the change again.
        """
        try:
            result = change()
        except Refusal as problem:
            return self.show(
                request, session, problem.status, section=section, problem=problem, typed=typed
            )
        if isinstance(result, Response):
            return result
        response = RedirectResponse(f"/settings#{section}", 303)
        news = result if isinstance(result, News) else News(section)
        self.flash.write(response, session.actor, news)
        return response


def router(
    settings: SettingsPage, preferences: Preferences, held: HeldChanges, deletion: AccountDeletion
) -> APIRouter:
    routes = page_router("/settings")
    mailboxes, connector, keys = settings.mailboxes, settings.connector, settings.keys
    approvals = settings.approvals

    @routes.get("")
    def show(request: Request, session: SignedIn) -> Response:
        if not (news := settings.flash.read(request, session.actor)):
            return settings.show(request, session)
        response = settings.show(request, session, may_reload=False, **asdict(news))
        settings.flash.clear(response)
        return response

    def own_inbox(session: Session, inbox_id: str) -> Mailbox:
        try:
            return mailboxes.one(session.user_id, inbox_id)
        except NotFound:
            raise NotFound("There is no such inbox. It may have been removed already.") from None

    @routes.post("/time-zone")
    def save_time_zone(request: Request, session: Submitted, time_zone: Text = "") -> Response:
        def save() -> None:
            preferences.update(session.user_id, {"time_zone": time_zone}, {})

        return settings.change(request, session, "time-zone", save, time_zone=time_zone)

    @routes.post("/browser-time-zone", status_code=204)
    def adopt_time_zone(session: Submitted, time_zone: Text) -> None:
        preferences.adopt_time_zone(session.user_id, time_zone)

    @routes.post("/inboxes/{inbox_id}/rename")
    def rename_inbox(
        request: Request, session: Submitted, inbox_id: str, name: Text = ""
    ) -> Response:
        def rename() -> News:
            preferences.update(session.user_id, {}, {own_inbox(session, inbox_id).id: name})
            return News("inboxes", done="The inbox is renamed.")

        return settings.change(
            request, session, "inboxes", rename, renamed=inbox_id, inbox_name=name
        )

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
            mailbox = own_inbox(session, inbox_id)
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
        def create() -> News:
            if template == "admin" and not session.is_admin:
                raise Forbidden("Only an admin can make an admin key.")
            expires_at = settings.clock() + days * DAY if days else None
            secret, _ = keys.create(session.user_id, name, TEMPLATES[template], expires_at)
            return News("keys", secret)

        return settings.change(request, session, "keys", create, name=name)

    @routes.post("/keys/{key_id}/revoke")
    def revoke_key(request: Request, session: Submitted, key_id: int) -> Response:
        return settings.change(
            request, session, "keys", lambda: keys.revoke(session.user_id, key_id)
        )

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
            text = "All that Mailpane held for it is gone. Your mail stays with its provider."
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
