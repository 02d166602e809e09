"""Asking Google who someone is, by OpenID Connect. This grants no access to their mail."""

from typing import Any, NamedTuple

from index.errors import BadGateway, Forbidden, Refusal
from ingest.gmail.oauth import TIMEOUT_SECONDS, GoogleIssuer, hashed
from ingest.gmail.transport import exchange
from ingest.provider import RetryLater


class Person(NamedTuple):
    sub: str
    """Google's id for the account. Unlike the address, it never changes or passes to another."""
    address: str
    hosted_domain: str | None
    """The organisation that manages the account. A private account has none."""


class Identity:
    """One sign-in is tied together by a secret, which is its PKCE verifier and gives its nonce."""

    def __init__(
        self, issuer: GoogleIssuer, client_id: str, client_secret: str, redirect_uri: str
    ) -> None:
        self._issuer = issuer
        self._client = {"client_id": client_id, "redirect_uri": redirect_uri}
        self._client_secret = client_secret

    def begin(self, state: str, secret: str) -> str:
        query = {
            "scope": "openid email",
            "prompt": "select_account",
            "state": state,
            "nonce": hashed("nonce" + secret),
        }
        return self._issuer.consent_url(self._client | query, secret)

    def finish(self, code: str, secret: str) -> Person:
        claims = self._claims(code, secret)
        if claims.get("nonce") != hashed("nonce" + secret):
            raise Forbidden("Google's answer belongs to another sign-in. Try again.")
        if claims.get("email_verified") not in (True, "true") or "@" not in str(claims["email"]):
            raise Forbidden("Google has not verified this account's address.")
        hosted_domain = str(claims.get("hd") or "").lower() or None
        return Person(str(claims["sub"]), str(claims["email"]).lower(), hosted_domain)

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
            raise self._issuer.unreachable(error) from None
        if reply.status_code == 401:
            raise BadGateway("Google does not accept this server's OAuth client.")
        if reply.status_code == 400:
            raise Refusal("This sign-in has expired, or was used already. Try again.")
        try:
            # It came straight from Google, over TLS, which vouches for it (OpenID Core 3.1.3.7).
            return jwt.decode(
                reply.json()["id_token"],
                audience=self._client["client_id"],
                issuer=self._issuer.names(),
                options={
                    "verify_signature": False,
                    "verify_aud": True,
                    "verify_iss": True,
                    "require": ["sub", "email"],
                },
            )
        except (ValueError, LookupError, TypeError, jwt.PyJWTError):
            raise BadGateway("Google's answer did not say who you are. Try again.") from None
