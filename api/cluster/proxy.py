"""Carrying one request to another node, and its answer back as it comes."""

import asyncio
import hashlib
from typing import Any

import aiohttp
from starlette.types import Receive, Scope, Send
from yarl import URL

from index.errors import Unavailable
from index.state.nodes import Member
from workers.cluster.cluster import Cluster
from workers.cluster.peers import SIGNATURE

MISDIRECTED = 421
"""With the signature's header, it means that the user is not, or no longer, on that node."""
WATCH_SECONDS = 0.25

_OF_ONE_HOP = {
    *(b"connection", b"keep-alive", b"transfer-encoding", b"te", b"upgrade", b"expect"),
    *(b"date", b"x-request-id"),
}


def target_of(scope: Scope) -> str:
    path: bytes = scope["raw_path"]
    query: bytes = scope["query_string"]
    return (path + (b"?" + query if query else b"")).decode("latin-1")


class Proxy:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._session: aiohttp.ClientSession | None = None

    def is_live(self, member: Member) -> bool:
        now = self._cluster.members.get(member.id)
        return now is not None and now.is_live and now.run == member.run

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    async def forward(
        self, to: Member, claim: str, scope: Scope, body: bytes, receive: Receive, send: Send
    ) -> bool:
        """False if that node surely did not take the request."""
        relay = asyncio.ensure_future(self._relay(to, claim, scope, body, send))
        left: asyncio.Future[Any] | None = None
        try:
            # A node that is paused keeps its sockets open, so only its lease tells.
            while not (await asyncio.wait([relay], timeout=WATCH_SECONDS))[0]:
                left = left or asyncio.ensure_future(receive())
                if left.done():
                    return True
                if not self.is_live(to):
                    raise _no_answer()
            return relay.result()
        finally:
            relay.cancel()
            if left:
                left.cancel()

    async def _relay(self, to: Member, claim: str, scope: Scope, body: bytes, send: Send) -> bool:
        method, target = scope["method"], target_of(scope)
        dropped = _OF_ONE_HOP | {b"content-length"} | ({b"authorization"} if claim else set())
        headers = [
            (name.decode("latin-1"), value.decode("latin-1"))
            for name, value in scope["headers"]
            if name not in dropped
        ]
        digest = hashlib.sha256(body).hexdigest()
        headers.append((SIGNATURE, self._cluster.peers.sign(to.id, method, target, digest, claim)))
        headers.append(("x-request-id", scope["request_id"]))
        url = URL(to.url + target, encoded=True)
        try:
            async with self._client().request(
                method, url, data=body or None, headers=headers, allow_redirects=False
            ) as answer:
                if answer.status == MISDIRECTED and SIGNATURE in answer.headers:
                    return False
                passed = [(name.lower(), value) for name, value in answer.raw_headers]
                passed = [header for header in passed if header[0] not in _OF_ONE_HOP]
                await send(
                    {"type": "http.response.start", "status": answer.status, "headers": passed}
                )
                async for chunk in answer.content.iter_any():
                    await send({"type": "http.response.body", "body": chunk, "more_body": True})
                await send({"type": "http.response.body"})
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError):
            return False
        except aiohttp.ClientError:
            raise _no_answer() from None
        return True

    def _client(self) -> aiohttp.ClientSession:
        self._session = self._session or aiohttp.ClientSession(
            # Shorter than the server's 5 seconds, so that it never closes a connection under us.
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=2),
            timeout=aiohttp.ClientTimeout(sock_connect=1),
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
            skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
        )
        return self._session


def _no_answer() -> Unavailable:
    return Unavailable(
        "This user's node stopped before it answered, and another will take over. Try again; "
        "with the same idempotency key, a change is not made twice."
    )
