"""What the command line asks of the process that owns the data folder. No key reaches these."""

import asyncio
import threading
from collections.abc import AsyncIterator
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import duckdb
import msgspec
from fastapi import APIRouter, Depends, Request
from pydantic import BaseModel, SecretStr
from pydantic_core import to_json
from starlette.responses import StreamingResponse

from api.auth import Admitted
from api.envelope import describe
from api.runner import Runner
from api.web.sessions import Browsers
from index.errors import Invalid, NotFound
from workers.accounts.connect import Connector
from workers.accounts.imap_connect import ImapConnector, Typed
from workers.accounts.membership import Membership
from workers.accounts.user_admin import Deletion, UserAdmin
from workers.cluster.cluster import Cluster
from workers.imports.importer import Importer
from workers.inboxes.mailboxes import Mailboxes, no_inbox
from workers.jobs.scheduler import Scheduler
from workers.mail.exports import Exports

PREFIX = "/api/v1/owner"
PROGRESS_SECONDS = 0.1


class CatchUp(BaseModel):
    seconds: float


class BeginLink(BaseModel):
    redirect_base: str | None = None
    login_hint: str | None = None


class ImapAccount(BaseModel):
    account: dict[str, Any]
    password: SecretStr = SecretStr("")

    @property
    def typed(self) -> Typed:
        return msgspec.convert(self.account, Typed)


class LinkState(BaseModel):
    state: str


class SignIn(BaseModel):
    base: str | None = None


class Import(BaseModel):
    paths: list[Path]
    name: str | None = None
    addresses: list[str] = []
    labels: list[str] = []


class Export(BaseModel):
    folder: Path
    inbox: str | None = None
    all_users: bool = False


class Named(BaseModel):
    name: str


class Delete(Named):
    step: Deletion


class _Abandoned(BaseException):
    """Stops an import. It is no Exception, so that it isn't taken for one bad message."""


async def _owner(principal: Admitted) -> str:
    principal.require_owner()
    return principal.user_id


User = Annotated[str, Depends(_owner)]


def router(
    runner: Runner,
    browsers: Browsers,
    admin: UserAdmin,
    membership: Membership,
    mailboxes: Mailboxes,
    exports: Exports,
    connector: Connector,
    imap: ImapConnector,
    importer: Importer,
    scheduler: Scheduler,
    cluster: Cluster | None,
    stopping: asyncio.Event,
) -> APIRouter:
    routes = APIRouter(prefix=PREFIX, include_in_schema=False, dependencies=[Depends(_owner)])

    @routes.post("/hand-over")
    async def hand_over() -> None:
        stopping.set()

    @routes.post("/catch-up")
    async def catch_up(user_id: User, request: CatchUp) -> None:
        await runner.writes.run(user_id, lambda: scheduler.catch_up(user_id, request.seconds))

    @routes.post("/sign-in-link")
    def new_sign_in_link(user_id: User, request: SignIn) -> dict[str, str]:
        return {"url": browsers.sign_in_link(user_id, request.base)}

    @routes.post("/new-user")
    def new_user(user_id: User) -> dict[str, str]:
        """The gate has created them: see `starts_a_user`."""
        return {"id": user_id}

    @routes.get("/users")
    def list_users() -> Any:
        return msgspec.to_builtins(admin.list_users())

    @routes.post("/users/suspend")
    def suspend_user(request: Named) -> dict[str, list[str]]:
        return {"lines": admin.suspend(membership.named(request.name))}

    @routes.post("/users/restore")
    def restore_user(request: Named) -> dict[str, list[str]]:
        return {"lines": admin.restore(membership.named(request.name))}

    @routes.post("/users/delete")
    def delete_user(request: Delete) -> dict[str, Any]:
        user = membership.named(request.name)
        return {"id": user.id, **msgspec.to_builtins(admin.delete(user, request.step))}

    @routes.post("/link")
    def begin_link(user_id: User, request: BeginLink) -> dict[str, str]:
        auth_url, state = connector.begin(user_id, request.redirect_base, request.login_hint)
        return {"auth_url": auth_url, "state": state}

    @routes.post("/link-outcome")
    def link_outcome(request: LinkState) -> dict[str, str | None] | None:
        outcome = connector.outcome(request.state)
        return None if outcome is None else {"address": outcome.address, "error": outcome.error}

    @routes.post("/imap-plan")
    def plan_imap(user_id: User, request: ImapAccount) -> dict[str, Any]:
        typed, advice = imap.plan(user_id, request.typed)
        return {"account": msgspec.to_builtins(typed), "advice": advice}

    @routes.post("/imap")
    def connect_imap(user_id: User, request: ImapAccount) -> dict[str, str]:
        password = request.password.get_secret_value()
        return {"id": imap.connect(user_id, request.typed, password, by_operator=True).id}

    @routes.post("/export")
    def export_tables(user_id: User, request: Export) -> dict[str, int]:
        if request.all_users and request.inbox:
            raise Invalid("Give --inbox or --all-users, not both.")
        chosen = mailboxes.of(user_id, request.inbox)
        if not (chosen := mailboxes.all() if request.all_users else chosen):
            elsewhere = "This node holds no such inbox. Run the command on the user's node."
            raise NotFound(elsewhere) if cluster else no_inbox()
        try:
            return exports.to_folder(chosen, request.folder)
        except (OSError, duckdb.IOException) as error:
            reason = getattr(error, "strerror", None) or error
            raise Invalid(f"{request.folder} cannot be written: {reason}.") from None

    @routes.post("/import")
    async def import_mail(user_id: User, request: Import, http: Request) -> StreamingResponse:
        """JSON lines: `progress` any number of times, then `report` or `error`."""
        abandoned = threading.Event()
        latest: dict[str, Any] = {}

        def progress(stage: str, done: int, total: int | None) -> None:
            if abandoned.is_set():
                raise _Abandoned
            latest["progress"] = (stage, done, total)

        def work() -> dict[str, Any]:
            try:
                report = importer.run(
                    user_id,
                    request.paths,
                    request.name,
                    request.addresses,
                    progress,
                    request.labels,
                )
            except _Abandoned:
                return {}
            except Exception as error:
                return {"error": describe(error, http.scope["request_id"])[1]}
            return {"report": asdict(report)}

        async def lines() -> AsyncIterator[bytes]:
            job = asyncio.create_task(runner.writes.run(user_id, work))
            try:
                while not job.done() and not stopping.is_set():
                    await asyncio.wait([job], timeout=PROGRESS_SECONDS)
                    yield to_json(dict(latest)) + b"\n"
                if job.done():
                    yield to_json(job.result()) + b"\n"
            finally:
                abandoned.set()

        return StreamingResponse(lines(), media_type="application/x-ndjson")

    return routes
