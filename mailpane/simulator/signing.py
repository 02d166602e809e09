"""The RS256 key behind id tokens and pushes. It is made on first use, once per process."""

import secrets
import threading
import time
from functools import cache
from typing import TYPE_CHECKING

from index.clock import HOUR
from mailpane.simulator.wire import Json

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey

_KEY_ID = secrets.token_hex(20)
_lock = threading.Lock()


@cache
def _generate() -> "RSAPrivateKey":
    from cryptography.hazmat.primitives.asymmetric import rsa

    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


def _key() -> "RSAPrivateKey":
    with _lock:
        return _generate()


def sign(claims: Json, now: float) -> str:
    """A JWT. A claim of None is left out."""
    import jwt

    # JWT libraries read the real clock, so a token must hold on that as well as a simulated one.
    times = now, time.time()
    claims = {"iat": int(min(times)), "exp": int(max(times)) + HOUR} | claims
    present = {name: value for name, value in claims.items() if value is not None}
    return jwt.encode(present, _key(), "RS256", headers={"kid": _KEY_ID})


def public_keys() -> Json:
    from jwt.algorithms import RSAAlgorithm

    key = RSAAlgorithm.to_jwk(_key().public_key(), as_dict=True)
    usage = {"kty": "RSA", "kid": _KEY_ID, "alg": "RS256", "use": "sig"}
    return {"keys": [usage | {"n": key["n"], "e": key["e"]}]}
