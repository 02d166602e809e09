"""Who a request comes from, and what they may do."""

import hmac
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal
from urllib.parse import unquote

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.requests import HTTPConnection
from starlette.types import Scope

from api.tool import TOOLS, Access, Tool
from api.web.sessions import Browsers, Session
from index.errors import Forbidden, Refusal, Unauthorized
from index.state.api_keys import ADMIN, ASK_FIRST, EXECUTE, READ, WRITE, asks_first, covers
from index.state.consents import ACCESS_PREFIX
from index.state.stores import Stores
from index.state.users import LOCAL_USER, id_of
from workers.accounts.membership import SUSPENDED, Membership
from workers.options import NodeOptions

if TYPE_CHECKING:
    from api.rate_limit import Counted, RateLimit

Method = Literal["api_key", "owner_token", "oauth", "session"]

_STARTS_A_USER = (
    *("/api/v1/owner/new-user", "/api/v1/owner/link", "/api/v1/owner/import"),
    *("/api/v1/owner/imap-plan", "/api/v1/auth/api-keys", "/mcp"),
)


class RateLimited(Refusal):
    status = 429
    code = "rate_limited"


@dataclass(frozen=True)
class Principal:
    """A user as one key, app, browser or command acts for them, with its scopes."""

    user_id: str
    client: str
    scopes: Sequence[str]
    key_id: int | None = None
    expires_at: float | None = None
    method: Method = "api_key"
    session: Session | None = None
    consent_id: str | None = None
    by_owner: bool = False
    """It is the data folder's owner, or a key that came from them."""
    google_address: str | None = None
    is_suspended: bool = False
    """Only the folder's owner can act for a suspended user, and no tool changes anything then."""

    @property
    def address(self) -> str | None:
        return self.google_address or (self.user_id if "@" in self.user_id else None)

    @property
    def actor(self) -> str:
        """Tells this key, app or browser from the user's others. Two can have the same name."""
        if self.session:
            return self.session.actor
        return f"{self.method}:{self.key_id or self.consent_id or self.client}"

    @property
    def is_owner(self) -> bool:
        return self.method == "owner_token"

    def require_owner(self) -> None:
        if not self.is_owner:
            raise Forbidden("Only the owner of the data folder may do this, from the command line.")

    def require(self, scope: str) -> None:
        if not covers(self.scopes, scope):
            holder = {"oauth": "client", "session": "user"}.get(self.method, "key")
            raise Forbidden(
                f"This needs the scope {scope}, and this {holder} has {', '.join(self.scopes)}."
            )


def scope_of(tool: Tool) -> str:
    if tool.admin:
        return ADMIN
    if tool.access is Access.READ:
        return READ
    return ASK_FIRST if tool.sends else WRITE


def starts_a_user(scope: Scope) -> bool:
    """Whether the folder's owner may name a new user in this request. In any other, an unknown
    name is taken for a typing mistake."""
    return scope.get("method") == "POST" and scope["path"] in _STARTS_A_USER


class Gate:
    """Admits a key, an OAuth token, a signed-in browser, or the token of the data folder's owner,
    who may act as any user."""

    def __init__(
        self,
        stores: Stores,
        membership: Membership,
        browsers: Browsers,
        options: NodeOptions,
        owner_token: str | None,
    ) -> None:
        self.keys = stores.api_keys
        self.consents = stores.consents
        self.browsers = browsers
        self._membership = membership
        self._options = options
        self._owner_token = owner_token.encode() if owner_token else None

    async def admit(self, request: HTTPConnection) -> Principal:
        """For REST. The request is counted against the rate limit."""
        try:
            principal = await self.identify(request.headers, starts_a_user(request.scope))
        except Unauthorized:
            await self.count_stranger(request)
            raise
        if principal.method == "oauth":
            raise Unauthorized("This token was issued for /mcp. The REST API takes a key.")
        if principal.session:
            principal.session.check(request.headers.get("x-csrf-token", ""))
        await self.count(request, principal)
        if principal.is_suspended:
            tool = TOOLS.get(request.path_params.get("tool", ""))
            if tool and tool.access is not Access.READ:
                raise Forbidden(SUSPENDED)
        return principal

    async def admit_to_mcp(self, headers: Headers) -> Principal:
        principal = await self.identify(headers, may_start_user=True)
        if principal.session:
            raise Unauthorized("/mcp takes a key or an OAuth token, and not a browser's cookie.")
        if principal.is_suspended:
            raise Unauthorized(SUSPENDED)
        return principal

    async def identify(self, headers: Headers, may_start_user: bool = False) -> Principal:
        """Whose credentials these are. Nothing is counted, and the CSRF token is not checked."""
        scheme, _, bearer = headers.get("authorization", "").partition(" ")
        secret = headers.get("x-api-key", "").strip()
        if not secret and scheme.lower() == "bearer":
            secret = bearer.strip()
        if not secret:
            return await self._browser(headers)
        if self._owner_token and hmac.compare_digest(secret.encode(), self._owner_token):
            return await self._owner(headers, may_start_user)
        if secret.startswith(ACCESS_PREFIX):
            principal = await run_in_threadpool(self._client, secret)
        else:
            key = self.keys.remembered(secret) or await run_in_threadpool(
                self.keys.authenticate, secret
            )
            principal = Principal(
                key.user_id, key.name, key.scopes, key.id, key.expires_at, by_owner=key.by_owner
            )
        user = self._membership.remembered(principal.user_id) or await run_in_threadpool(
            self._membership.active, principal.user_id
        )
        scopes = principal.scopes
        if ADMIN in scopes and not (principal.by_owner or self._membership.is_admin(user)):
            # Its maker is no longer an admin, so it is an ordinary key.
            ordinary = ASK_FIRST if asks_first(scopes) else EXECUTE
            scopes = [ordinary if scope == ADMIN else scope for scope in scopes]
        return replace(principal, scopes=scopes, google_address=user.address)

    async def count(self, request: HTTPConnection, principal: Principal) -> None:
        """Charge the request to its key, app or browser. The folder's owner is not limited."""
        if principal.session:
            await self._count(request, "user", principal.user_id)
        elif not principal.is_owner:
            await self._count(request, "key", principal.actor)

    async def count_stranger(self, request: HTTPConnection) -> None:
        await self._count(request, "address", request.client.host if request.client else "")

    def forget(self, user_id: str) -> None:
        """Drop all that is remembered of this user and their keys. This blocks."""
        self.keys.forget(user_id)
        self._membership.forget(user_id)

    async def _count(self, request: HTTPConnection, counted: "Counted", name: str) -> None:
        if self._rate_limit:
            wait, headers = await self._rate_limit.charge(counted, name)
            request.scope["added_headers"].extend(headers)
            if wait:
                raise RateLimited(f"Too many requests. Try again in {wait} s.")

    @cached_property
    def _rate_limit(self) -> "RateLimit | None":
        options = self._options
        if not options.rate_limit:
            return None
        from api.rate_limit import RateLimit  # Its library is slow to import.

        return RateLimit(options.rate_limit, options.redis_url)

    async def _browser(self, headers: Headers) -> Principal:
        session = None
        if "cookie" in headers:
            session = await run_in_threadpool(self.browsers.find, headers)
        if not session:
            raise Unauthorized("Send a key as `Authorization: Bearer KEY` or `X-API-KEY: KEY`.")
        scopes = (ADMIN if session.is_admin else EXECUTE,)
        return Principal(
            session.user_id,
            "browser",
            scopes,
            method="session",
            session=session,
            google_address=session.address,
            is_suspended=session.is_suspended,
        )

    def _client(self, secret: str) -> Principal:
        found = self.consents.find(secret, "access")
        if found is None:
            raise Unauthorized("This token has expired, or was revoked. Refresh it, or sign in.")
        consent, scope = found
        return Principal(
            consent.user_id, consent.name, (scope,), method="oauth", consent_id=consent.id
        )

    async def _owner(self, headers: Headers, may_start_user: bool) -> Principal:
        name = id_of(unquote(headers.get("x-mailpane-user", LOCAL_USER)))
        # An address may have changed hands, so it is looked up each time.
        user = None if "@" in name else self._membership.remembered(name)
        user = user or await run_in_threadpool(self._membership.named, name, create=may_start_user)
        return Principal(
            user.id,
            headers.get("x-mailpane-client", "command line"),
            (ADMIN, ASK_FIRST) if "x-mailpane-ask-first" in headers else (ADMIN,),
            method="owner_token",
            by_owner=True,
            google_address=user.address,
            is_suspended=self._membership.is_suspended(user),
        )
