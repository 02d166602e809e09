"""Sealing with the secret key: for grants at rest, and for tokens in links."""

import base64
from typing import TypeVar

import msgspec
from cryptography.fernet import Fernet, InvalidToken
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

Value = TypeVar("Value")


class Cipher:
    """Each purpose has its own key, so that a token for one cannot pass as another's."""

    def __init__(self, secret_key: str, purpose: str) -> None:
        key = HKDF(SHA256(), 32, b"mailpane", purpose.encode()).derive(secret_key.encode())
        self._fernet = Fernet(base64.urlsafe_b64encode(key))

    def seal(self, value: object) -> str:
        return self._fernet.encrypt(msgspec.json.encode(value)).decode().rstrip("=")

    def unseal(self, sealed: str, shape: type[Value]) -> Value | None:
        """None if it was altered, or sealed with another key."""
        padded = sealed + "=" * (-len(sealed) % 4)
        try:
            return msgspec.json.decode(self._fernet.decrypt(padded.encode()), type=shape)
        except InvalidToken:
            return None
