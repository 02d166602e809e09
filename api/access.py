"""Who a request comes from, and what they may do."""

import hmac
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal
from urllib.parse import unquote

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers

from api.tool import Access, Tool
from api.web.sessions import Browsers, Session
from index.errors import Forbidden, Unauthorized
from index.state.keys import ADMIN, EXECUTE, READ, Keys, covers

if TYPE_CHECKING:
    from workers.node import Node

Method = Literal["api_key", "owner_token", "oauth", "session"]


@dataclass(frozen=True)
class Principal:
    user_id: str
    client: str
    scopes: Sequence[str]
    key_id: int | None = None
    expires_at: float | None = None
    method: Method = "api_key"
    session: Session | None = None

    @property
    def is_owner(self) -> bool:
        return self.method == "owner_token"

    def require(self, scope: str) -> None:
        if not covers(self.scopes, scope):
            raise Forbidden(
                f"This needs a key with the scope {scope}; this one has {', '.join(self.scopes)}."
            )


def scope_of(tool: Tool) -> str:
    if tool.admin:
        return ADMIN
    return READ if tool.access is Access.READ else EXECUTE


class Gate:
    """Admits a key, or the token of the data folder's owner, who may act as any user."""

    def __init__(self, node: "Node", owner_token: str | None) -> None:
        self.keys = Keys(node.engine, node.clock)
        self.browsers = Browsers(node)
        self._node = node
        self._owner_token = owner_token.encode() if owner_token else None
        self._user_ids: dict[str, str] = {}

    async def admit(self, headers: Headers) -> Principal:
        principal = await self.identify(headers)
        if principal.session:
            principal.session.check(headers.get("x-csrf-token", ""))
        return principal

    async def identify(self, headers: Headers) -> Principal:
        scheme, _, bearer = headers.get("authorization", "").partition(" ")
        secret = headers.get("x-api-key", "").strip()
        if not secret and scheme.lower() == "bearer":
            secret = bearer.strip()
        if not secret:
            if session := await run_in_threadpool(self.browsers.find, headers):
                scopes = (ADMIN if session.is_admin else EXECUTE,)
                return Principal(
                    session.user_id, "browser", scopes, method="session", session=session
                )
            raise Unauthorized("Send a key as `Authorization: Bearer KEY` or `X-API-KEY: KEY`.")
        if self._owner_token and hmac.compare_digest(secret.encode(), self._owner_token):
            return await self._admit_owner(headers)
        key = self.keys.remembered(secret) or await run_in_threadpool(
            self.keys.authenticate, secret
        )
        return Principal(key.user_id, key.name, key.scopes, key.id, key.expires_at)

    async def _admit_owner(self, headers: Headers) -> Principal:
        name = unquote(headers.get("x-mailpane-user", "me"))
        if name not in self._user_ids:
            self._user_ids[name] = await run_in_threadpool(self._node.users.ensure, name)
        client = headers.get("x-mailpane-client", "command line")
        return Principal(self._user_ids[name], client, (ADMIN,), method="owner_token")
