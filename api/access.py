"""Who a request comes from, and what they may do."""

import hmac
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal
from urllib.parse import unquote

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.requests import HTTPConnection

from api.tool import Access, Tool
from api.web.sessions import LOCAL_USER, Browsers, Session
from index.errors import Forbidden, Refusal, Unauthorized
from index.state.consents import ACCESS_PREFIX, Consents
from index.state.keys import ADMIN, ASK_FIRST, EXECUTE, READ, WRITE, Keys, covers
from workers.membership import unlisted

if TYPE_CHECKING:
    from api.rate_limit import Counted, RateLimit
    from workers.node import Node

Method = Literal["api_key", "owner_token", "oauth", "session"]


class RateLimited(Refusal):
    status = 429
    code = "rate_limited"


@dataclass(frozen=True)
class Principal:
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

    @property
    def address(self) -> str | None:
        return self.user_id if "@" in self.user_id else None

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


class Gate:
    """Admits a key, an OAuth token, a signed-in browser, or the token of the data folder's owner,
    who may act as any user."""

    def __init__(self, node: "Node", owner_token: str | None) -> None:
        self.keys = Keys(node.engine, node.clock)
        self.consents = Consents(node.engine, node.clock)
        self.browsers = Browsers(node)
        self._node = node
        self._owner_token = owner_token.encode() if owner_token else None
        self._user_ids: dict[str, str] = {}
        self._unlisted = unlisted(node.users, node.options)

    async def admit(self, request: HTTPConnection) -> Principal:
        """For REST. The request is counted against the rate limit."""
        try:
            principal = await self.identify(request.headers)
        except Unauthorized:
            await self.count_stranger(request)
            raise
        if principal.method == "oauth":
            raise Unauthorized("This token was issued for /mcp. The REST API takes a key.")
        if principal.session:
            principal.session.check(request.headers.get("x-csrf-token", ""))
            await self._count(request, "user", principal.user_id)
        elif principal.key_id is not None:
            await self._count(request, "key", str(principal.key_id))
        return principal

    async def admit_to_mcp(self, headers: Headers) -> Principal:
        principal = await self.identify(headers)
        if principal.session:
            raise Unauthorized("/mcp takes a key or an OAuth token, and not a browser's cookie.")
        return principal

    async def identify(self, headers: Headers) -> Principal:
        """Whose credentials these are. Nothing is counted, and the CSRF token is not checked."""
        scheme, _, bearer = headers.get("authorization", "").partition(" ")
        secret = headers.get("x-api-key", "").strip()
        if not secret and scheme.lower() == "bearer":
            secret = bearer.strip()
        if not secret:
            return await self._browser(headers)
        if self._owner_token and hmac.compare_digest(secret.encode(), self._owner_token):
            return await self._owner(headers)
        if secret.startswith(ACCESS_PREFIX):
            principal = await run_in_threadpool(self._client, secret)
        else:
            key = self.keys.remembered(secret) or await run_in_threadpool(
                self.keys.authenticate, secret
            )
            principal = Principal(key.user_id, key.name, key.scopes, key.id, key.expires_at)
        if principal.user_id in self._unlisted:
            raise Unauthorized("This account is no longer among those that may use this server.")
        return principal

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
        self._user_ids = {name: id for name, id in self._user_ids.copy().items() if id != user_id}

    async def _count(self, request: HTTPConnection, counted: "Counted", name: str) -> None:
        if self._rate_limit:
            wait, headers = await self._rate_limit.charge(counted, name)
            request.scope["added_headers"].extend(headers)
            if wait:
                raise RateLimited(f"Too many requests. Try again in {wait} s.")

    @cached_property
    def _rate_limit(self) -> "RateLimit | None":
        options = self._node.options
        if not options.rate_limit:
            return None
        from api.rate_limit import RateLimit

        return RateLimit(options.rate_limit, options.redis_url)

    async def _browser(self, headers: Headers) -> Principal:
        session = None
        if "cookie" in headers:
            session = await run_in_threadpool(self.browsers.find, headers)
        if not session:
            raise Unauthorized("Send a key as `Authorization: Bearer KEY` or `X-API-KEY: KEY`.")
        scopes = (ADMIN if session.is_admin else EXECUTE,)
        return Principal(session.user_id, "browser", scopes, method="session", session=session)

    def _client(self, secret: str) -> Principal:
        found = self.consents.find(secret, "access")
        if found is None:
            raise Unauthorized("This token has expired, or was revoked. Refresh it, or sign in.")
        consent, scope = found
        return Principal(
            consent.user_id, consent.name, (scope,), method="oauth", consent_id=consent.id
        )

    async def _owner(self, headers: Headers) -> Principal:
        name = unquote(headers.get("x-mailpane-user", LOCAL_USER))
        user_id = self._user_ids.get(name) or await run_in_threadpool(self._node.users.ensure, name)
        self._user_ids[name] = user_id
        client = headers.get("x-mailpane-client", "command line")
        scopes = (ADMIN, ASK_FIRST) if "x-mailpane-ask-first" in headers else (ADMIN,)
        return Principal(user_id, client, scopes, method="owner_token", by_owner=True)
