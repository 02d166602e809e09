"""Carrying one request to another node, and its answer back as it comes."""

import asyncio
import hashlib
from contextlib import aclosing
from functools import cache
from typing import Any

import httpx2
from starlette.types import Receive, Scope, Send

from index.errors import Unavailable
from index.state.nodes import Member
from workers.cluster.cluster import Cluster
from workers.cluster.peers import SIGNATURE

MISDIRECTED = 421
"""With the signature's header, it means that the user is not, or no longer, on that node."""
WATCH_SECONDS = 0.25
CONNECT_SECONDS = 1

_HOP_BY_HOP = {
    *(b"connection", b"keep-alive", b"transfer-encoding", b"te", b"upgrade", b"expect"),
    *(b"date", b"x-request-id"),
}


def target_of(scope: Scope) -> str:
    path: bytes = scope["raw_path"]
    query: bytes = scope["query_string"]
    return (path + (b"?" + query if query else b"")).decode("latin-1")


_tls_context = cache(httpx2.create_ssl_context)


class Proxy:
    """Forwards requests to the node that owns their user."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        # A bare transport adds no headers, keeps no cookies and follows no redirects. It drops an
        # idle connection before the server's 5 seconds, so that none is closed under a request.
        limits = httpx2.Limits(max_connections=None, keepalive_expiry=2)
        self._transport = httpx2.AsyncHTTPTransport(verify=_tls_context(), limits=limits)

    def is_live(self, member: Member) -> bool:
        now = self._cluster.members.get(member.id)
        return now is not None and now.is_live and now.run == member.run

    async def close(self) -> None:
        await self._transport.aclose()

    async def forward(
        self, to: Member, claim: str, scope: Scope, body: bytes, receive: Receive, send: Send
    ) -> bool:
        """False if that node surely did not take the request."""
        relay = asyncio.ensure_future(self._relay(to, claim, scope, body, send))
        left: asyncio.Future[Any] | None = None
        try:
            # A node that is paused keeps its sockets open, so only its lease shows that it stopped.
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
        dropped = _HOP_BY_HOP | {b"content-length"} | ({b"authorization"} if claim else set())
        headers = [(name, value.strip()) for name, value in scope["headers"] if name not in dropped]
        digest = hashlib.sha256(body).hexdigest()
        signature = self._cluster.peers.sign(to.id, method, target, digest, claim)
        headers.append((SIGNATURE.encode(), signature.encode()))
        headers.append((b"x-request-id", scope["request_id"].encode()))
        # The signature covers the target, so it goes as it came and is not normalized as a URL.
        url = httpx2.URL(to.url)
        extensions = {
            "target": url.raw_path.rstrip(b"/") + target.encode("latin-1"),
            "timeout": {"connect": CONNECT_SECONDS},
        }
        request = httpx2.Request(method, url, headers=headers, content=body, extensions=extensions)
        try:
            async with aclosing(await self._transport.handle_async_request(request)) as answer:
                if answer.status_code == MISDIRECTED and SIGNATURE in answer.headers:
                    return False
                passed = [(name.lower(), value) for name, value in answer.headers.raw]
                passed = [header for header in passed if header[0] not in _HOP_BY_HOP]
                await send(
                    {"type": "http.response.start", "status": answer.status_code, "headers": passed}
                )
                async for chunk in answer.aiter_raw():
                    await send({"type": "http.response.body", "body": chunk, "more_body": True})
                await send({"type": "http.response.body"})
        except (httpx2.ConnectError, httpx2.ConnectTimeout):
            return False
        except httpx2.TransportError:
            raise _no_answer() from None
        return True


def _no_answer() -> Unavailable:
    return Unavailable(
        "This user's node stopped before it answered, and another will take over. Try again; "
        "with the same idempotency key, a change is not made twice."
    )
