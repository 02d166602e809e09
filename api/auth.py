"""The routes under /api/v1/auth: who am I, and my keys."""

from datetime import datetime
from typing import Annotated, ClassVar, Literal

from fastapi import APIRouter, Depends, Query, Request
from pydantic import BaseModel, Field

from api.access import Gate, Method, Principal
from api.arguments import parse, refuse_query_string, validate
from api.tools.common.fields import Arguments
from index.clock import DAY, Clock
from index.errors import Forbidden, Refusal
from index.state.api_keys import MAX_DAYS, MAX_ID, TEMPLATES, WRITE, Template, includes


class Me(BaseModel):
    user_id: str
    email: str | None
    auth_method: Method


class KeyRequest(Arguments):
    # A blank template is refused, where "not given" would make a key that can send.
    omitted_differs_from_null: ClassVar[bool] = True

    name: str = "Default"
    expires_in_days: int | None = Field(None, ge=1, le=MAX_DAYS)
    scopes: list[str] | None = Field(None, max_length=20)
    scope_template: Template | None = None


class NewKey(BaseModel):
    key: str
    key_prefix: str
    name: str
    scopes: list[str]
    expires_at: datetime | None


class KeyEntry(BaseModel):
    id: int
    key_prefix: str = Field(validation_alias="prefix")
    name: str
    scopes: list[str]
    revoked: bool
    expires_at: datetime | None
    last_used_at: datetime | None
    created_at: datetime


class KeyPage(BaseModel):
    items: list[KeyEntry]
    next_cursor: str | None
    has_more: bool


class Revoked(BaseModel):
    status: Literal["revoked"]


async def _admit(request: Request) -> Principal:
    gate: Gate = request.app.state.gate
    return await gate.admit(request)


Admitted = Annotated[Principal, Depends(_admit)]


async def _refuse_unknown_arguments(request: Request, _principal: Admitted) -> None:
    """A misspelt scope or lifetime would otherwise make a wider key than was asked for."""
    refuse_query_string(request.query_params)
    validate(
        KeyRequest if request.method == "POST" else Arguments, parse(await request.body()) or {}
    )


def router(gate: Gate, clock: Clock) -> APIRouter:
    routes = APIRouter(prefix="/api/v1/auth", tags=["keys"])

    @routes.get("/me")
    def me(principal: Admitted) -> Me:
        """The user that this key belongs to."""
        return Me(
            user_id=principal.user_id,
            email=principal.address,
            auth_method=principal.method,
        )

    @routes.post("/api-keys", dependencies=[Depends(_refuse_unknown_arguments)])
    def create_key(principal: Admitted, request: KeyRequest) -> NewKey:
        """Make a key. It can neither do more nor last longer than the key that makes it."""
        principal.require(WRITE)
        if request.scopes is not None and request.scope_template:
            raise Refusal("Give scopes or scope_template, not both.")
        template = TEMPLATES[request.scope_template or "standard"]
        scopes = template if request.scopes is None else request.scopes
        if not includes(principal.scopes, scopes):
            raise Forbidden("A key cannot make a key with wider scopes than its own.")
        wanted_end = request.expires_in_days and clock() + request.expires_in_days * DAY
        end = min(filter(None, (wanted_end, principal.expires_at)), default=None)
        secret, key = gate.keys.create(
            principal.user_id,
            request.name,
            scopes,
            end,
            principal.key_id,
            by_owner=principal.by_owner,
        )
        return NewKey.model_validate(vars(key) | {"key": secret, "key_prefix": key.prefix})

    @routes.get("/api-keys")
    def list_keys(
        principal: Admitted,
        limit: Annotated[int, Query(ge=1, le=100)] = 20,
        cursor: Annotated[str | None, Query(pattern=r"^[0-9]{1,9}$")] = None,
    ) -> KeyPage:
        """This user's keys, newest first."""
        keys = gate.keys.list(principal.user_id, limit + 1, int(cursor or MAX_ID))
        items = [KeyEntry.model_validate(vars(key)) for key in keys[:limit]]
        more = len(keys) > limit
        return KeyPage(items=items, next_cursor=str(items[-1].id) if more else None, has_more=more)

    @routes.delete("/api-keys/{id}", dependencies=[Depends(_refuse_unknown_arguments)])
    def revoke_key(principal: Admitted, id: int) -> Revoked:
        """End a key that is no wider than this one, and the keys and webhooks that came from it.

        A key that is ended by itself, or by one that came from it, ends alone. A read-only key can
        end only itself.
        """
        if id != principal.key_id:
            principal.require(WRITE)
        gate.keys.revoke(principal.user_id, id, principal.key_id)
        return Revoked(status="revoked")

    return routes
