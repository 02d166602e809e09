"""Any node takes any request, and the node that owns its user answers it."""

import asyncio
import hashlib
from contextlib import suppress
from tempfile import SpooledTemporaryFile
from typing import IO

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders, QueryParams
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from api import owner
from api.access import Gate, starts_a_user
from api.bodies import replaying
from api.cluster.proxy import MISDIRECTED, Proxy, target_of
from api.google import PUSH_PATH
from api.tool import TOOLS
from index.errors import Refusal, Unauthorized, Unavailable
from index.state.nodes import Member
from workers.accounts.connect import Connector
from workers.cluster.cluster import Cluster, Placing
from workers.cluster.peers import PREFIX, SIGNATURE
from workers.inboxes.links import RECONNECT_PATH
from workers.mail.attachments import DOWNLOADS_PATH, Attachments
from workers.options import NodeOptions

_NEVER_FORWARDED = (
    *("/health", "/metrics", "/ops", "/openapi.json", PUSH_PATH, PREFIX),
    *(f"{owner.PREFIX}/{name}" for name in ("hand-over", "drain", "nodes", "backup", "export")),
    f"{owner.PREFIX}/users",
)
_SERVED_WITHOUT_LEASE = ("/health/detail", "/metrics")
_AS_OWNER = "owner"
_DELETE_ACCOUNT = "/settings/delete-account"
_STREAMS = ("/mcp", DOWNLOADS_PATH)
ATTEMPTS = 4


class Forwarding:
    """ASGI middleware that serves a request here, or proxies it to its user's node."""

    def __init__(
        self,
        app: ASGIApp,
        cluster: Cluster,
        gate: Gate,
        connector: Connector,
        attachments: Attachments,
        options: NodeOptions,
        owner_token: str | None,
    ) -> None:
        cluster.users.on_load.append(gate.forget)
        self._app = app
        self._cluster = cluster
        self._connector = connector
        self._open_link = attachments.open_link
        self._home = options.home
        self._gate = gate
        self._owner_token = owner_token
        self._proxy = Proxy(cluster)
        self._owners: dict[str, Member] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            try:
                return await self._app(scope, receive, send)
            finally:
                await self._proxy.close()
        if not self._cluster.lease.may_act() and scope["path"] not in _SERVED_WITHOUT_LEASE:
            await run_in_threadpool(self._cluster.confirm_lease)
        if signature := Headers(scope=scope).get(SIGNATURE):
            return await self._from_a_node(signature, scope, receive, send)
        user_id, is_owner = await self._user_of(scope)
        if user_id is None:
            await self._forget_keys(scope)
            return await self._app(scope, receive, send)
        body = None
        for _ in range(ATTEMPTS):
            member = await self._owner_of(user_id, _placing(scope["path"]))
            if member is None:
                unread = receive if body is None else replaying(body, receive)
                if await self._serve(user_id, scope, unread, send):
                    return None
            elif _placing(scope["path"]) == "here":
                await run_in_threadpool(self._cluster.fetch_user, user_id, member)
            else:
                body = await Request(scope, receive).body() if body is None else body
                claim = _AS_OWNER if is_owner else ""
                if await self._proxy.forward(member, claim, scope, body, receive, send):
                    return None
            self._owners.pop(user_id, None)
        raise Unavailable("This user's node does not answer. Try again; another will take over.")

    async def _from_a_node(
        self, signature: str, scope: Scope, receive: Receive, send: Send
    ) -> None:
        body_hash, claim = self._cluster.peers.verify(signature, scope["method"], target_of(scope))
        with SpooledTemporaryFile(64 << 20, dir=str(self._home)) as body:
            if await _spool(receive, scope, body) != body_hash:
                raise Unauthorized("This is not the body that was signed.")
            if scope["path"].startswith(PREFIX):
                scope = {**scope, "from_a_node": True, "signed_body": body}
                return await self._app(scope, replaying(b"", receive), send)
            receive = replaying(body.read(), receive)
        if claim == _AS_OWNER:
            MutableHeaders(scope=scope)["authorization"] = f"Bearer {self._owner_token}"
        user_id, _ = await self._user_of(scope)
        if user_id is None:
            return await self._app(scope, receive, send)
        self._owners.pop(user_id, None)
        is_ours = await self._owner_of(user_id, _placing(scope["path"])) is None
        if not (is_ours and await self._serve(user_id, scope, receive, send)):
            await Response(status_code=MISDIRECTED, headers={SIGNATURE: ""})(scope, receive, send)
        return None

    async def _user_of(self, scope: Scope) -> tuple[str | None, bool]:
        """Whose request this is, and whether it carries this data folder's token."""
        path: str = scope["path"]
        tool = TOOLS.get(path.removeprefix("/api/v1/services/"))
        if path.startswith(_NEVER_FORWARDED) or (tool and tool.admin):
            return None, False
        if path.startswith(DOWNLOADS_PATH):
            download = self._open_link(path.rpartition("/")[2])
            return download.user_id if download else None, False
        if path.startswith("/api/v1/google/"):
            query = QueryParams(scope["query_string"])
            # Only the parameter that the route reads may choose the node.
            state, token = query.get("state", ""), query.get("token", "")
            secrets = ("", token) if path == RECONNECT_PATH else (state, "")
            if user_id := await run_in_threadpool(self._connector.user_of, *secrets):
                return user_id, False
        try:
            principal = await self._gate.identify(Headers(scope=scope), starts_a_user(scope))
        except Unavailable:
            raise
        except Refusal:
            return None, False
        return principal.user_id, principal.is_owner

    async def _forget_keys(self, scope: Scope) -> None:
        """Only a user's own node sees their keys revoked, so any other asks the database again."""
        if scope["path"] not in ("/health", PUSH_PATH):
            with suppress(Refusal):
                principal = await self._gate.identify(Headers(scope=scope))
                if principal.key_id and principal.user_id not in self._cluster.users:
                    await run_in_threadpool(self._gate.forget, principal.user_id)

    async def _owner_of(self, user_id: str, placing: Placing) -> Member | None:
        cluster = self._cluster
        if user_id in cluster.users and cluster.lease.is_held:
            return None
        known = self._owners.get(user_id)
        if known and self._proxy.is_live(known):
            return known
        try:
            member = await run_in_threadpool(cluster.owner, user_id, placing)
        except Unauthorized:
            await run_in_threadpool(self._gate.forget, user_id)
            raise
        if member:
            self._owners[user_id] = member
        return member

    async def _serve(self, user_id: str, scope: Scope, receive: Receive, send: Send) -> bool:
        """Serve the request here. False if the user has just moved to another node."""
        loaded = self._cluster.users
        if scope["method"] == "GET" and scope["path"].startswith(_STREAMS) and user_id in loaded:
            # A stream may last for hours, so a move ends it instead of waiting for it.
            await self._app(scope, self._until_gone(user_id, receive), send)
        elif loaded.enter(user_id):
            try:
                await self._app(scope, receive, send)
            finally:
                loaded.leave(user_id)
            if scope["path"] == _DELETE_ACCOUNT:
                await run_in_threadpool(self._cluster.unload_unless_owned, user_id)
        elif _placing(scope["path"]) == "nowhere" and not await run_in_threadpool(
            self._cluster.nodes.owner, user_id
        ):
            await self._forget_keys(scope)
            await self._app(scope, receive, send)
        else:
            return False
        return True

    def _until_gone(self, user_id: str, receive: Receive) -> Receive:
        async def listen() -> Message:
            while user_id in self._cluster.users:
                with suppress(TimeoutError):
                    return await asyncio.wait_for(receive(), 1)
            return {"type": "http.disconnect"}

        return listen


def _placing(path: str) -> Placing:
    if path == f"{owner.PREFIX}/import":
        return "here"
    # Making a key or a user needs no node, so a command can do it before any has started.
    needs_no_node = ("/api/v1/auth/", f"{owner.PREFIX}/new-user")
    return "nowhere" if path.startswith(needs_no_node) else "anywhere"


async def _spool(receive: Receive, scope: Scope, file: IO[bytes]) -> str:
    digest = hashlib.sha256()
    async for chunk in Request(scope, receive).stream():
        digest.update(chunk)
        file.write(chunk)
    file.seek(0)
    return digest.hexdigest()
