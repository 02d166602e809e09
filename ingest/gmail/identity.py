"""Asking Google who someone is, by OpenID Connect. This grants no access to their mail."""

import base64
import hashlib
from typing import Any
from urllib.parse import urlencode

from index.errors import BadGateway, Forbidden, Refusal
from ingest.gmail.errors import RetryLater
from ingest.gmail.oauth import TIMEOUT_SECONDS, GoogleIssuer
from ingest.gmail.transport import exchange


class Identity:
    """One sign-in is tied together by a secret, which is its PKCE verifier and gives its nonce."""

    def __init__(
        self, issuer: GoogleIssuer, client_id: str, client_secret: str, redirect_uri: str
    ) -> None:
        self._issuer = issuer
        self._client = {"client_id": client_id, "redirect_uri": redirect_uri}
        self._client_secret = client_secret

    def begin(self, state: str, secret: str) -> str:
        try:
            endpoint = self._issuer.discovery().authorization_endpoint
        except RetryLater as error:
            raise _unreachable(error) from None
        query = {
            "response_type": "code",
            "scope": "openid email",
            "prompt": "select_account",
            "state": state,
            "nonce": _hashed("nonce" + secret),
            "code_challenge": _hashed(secret),
            "code_challenge_method": "S256",
        }
        return f"{endpoint}{'&' if '?' in endpoint else '?'}{urlencode(self._client | query)}"

    def finish(self, code: str, secret: str) -> str:
        """The person's address, in lower case."""
        claims = self._claims(code, secret)
        if claims.get("nonce") != _hashed("nonce" + secret):
            raise Forbidden("Google's answer belongs to another sign-in. Try again.")
        if claims.get("email_verified") not in (True, "true") or "@" not in str(claims["email"]):
            raise Forbidden("Google has not verified this account's address.")
        return str(claims["email"]).lower()

    def _claims(self, code: str, secret: str) -> dict[str, Any]:
        import jwt

        form = {"grant_type": "authorization_code", "code": code, "code_verifier": secret}
        form |= self._client | {"client_secret": self._client_secret}
        try:
            google = self._issuer.discovery()
            reply = exchange(
                "POST", google.token_endpoint, body=form, fresh=True, timeout=TIMEOUT_SECONDS
            )
        except RetryLater as error:
            raise _unreachable(error) from None
        if reply.status_code == 401:
            raise BadGateway("Google does not accept this server's OAuth client.")
        if reply.status_code == 400:
            raise Refusal("This sign-in has expired, or was used already. Try again.")
        issuer = google.issuer or self._issuer.url
        try:
            # It came straight from Google, over TLS, which vouches for it (OpenID Core 3.1.3.7).
            return jwt.decode(
                reply.json()["id_token"],
                audience=self._client["client_id"],
                issuer=[issuer, issuer.removeprefix("https://")],
                options={
                    "verify_signature": False,
                    "verify_aud": True,
                    "verify_iss": True,
                    "require": ["email"],
                },
            )
        except (ValueError, LookupError, TypeError, jwt.PyJWTError):
            raise BadGateway("Google's answer did not say who you are. Try again.") from None


def _hashed(secret: str) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(secret.encode()).digest()).rstrip(b"=").decode()


def _unreachable(error: RetryLater) -> BadGateway:
    return BadGateway(f"Google's sign-in service is not available. {error} Try again shortly.")
