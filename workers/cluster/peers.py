"""Requests from one node to another, signed with the secret key that they share."""

import hashlib
import hmac
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO
from urllib.parse import quote, unquote

import requests

from index.errors import Unauthorized, Unavailable
from index.state.nodes import Member

PREFIX = "/api/v1/cluster"
SIGNATURE = "x-mailpane-signature"
GOOD_FOR_SECONDS = 120
NO_BODY = hashlib.sha256().hexdigest()


class Peers:
    """Signs and sends requests to other nodes, and verifies theirs."""

    def __init__(self, secret_key: str, node_id: str) -> None:
        self._key = hmac.digest(secret_key.encode(), b"between nodes", "sha256")
        self._node_id = node_id

    def sign(self, to: str, method: str, target: str, body_hash: str, claim: str = "") -> str:
        """A signature for one request to one node. `claim` says who the sender authenticated."""
        fields = f"{int(time.time())};{body_hash};{quote(claim, safe='')}"
        return f"{fields};{self._mac(to, method, target, fields)}"

    def verify(self, signature: str, method: str, target: str) -> tuple[str, str]:
        """Refuses a bad signature. Returns the hash that the body must have, and the claim."""
        fields, _, mac = signature.rpartition(";")
        if not hmac.compare_digest(
            mac.encode(), self._mac(self._node_id, method, target, fields).encode()
        ):
            raise Unauthorized(
                "This is for nodes only. Has each the same SECRET_KEY, and its own NODE_URL?"
            )
        signed_at, body_hash, claim = fields.split(";")
        if abs(time.time() - int(signed_at)) > GOOD_FOR_SECONDS:
            raise Unauthorized("This request from a node is too old. Are the nodes' clocks set?")
        return body_hash, unquote(claim)

    @contextmanager
    def ask(
        self, to: Member, method: str, path: str, file: IO[bytes] | None = None, seconds: float = 5
    ) -> Iterator[requests.Response]:
        body_hash, target = NO_BODY, PREFIX + path
        if file:
            file.seek(0)
            body_hash = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
            file.seek(0)
        headers = {SIGNATURE: self.sign(to.id, method, target, body_hash)}
        try:
            with requests.Session() as session:
                session.trust_env = False
                with session.request(
                    method,
                    to.url + target,
                    headers=headers,
                    data=file,
                    timeout=(5, seconds),
                    stream=True,
                ) as response:
                    if not response.ok:
                        raise Unavailable(f"Node {to.id} answered {response.status_code}.")
                    yield response
        except requests.RequestException:
            raise Unavailable(f"Node {to.id} does not answer.") from None

    def _mac(self, to: str, method: str, target: str, fields: str) -> str:
        message = "\n".join((to, method, target, fields)).encode(errors="replace")
        return hmac.digest(self._key, message, "sha256").hex()
