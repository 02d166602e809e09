"""Google's OAuth: asking for a grant, keeping its access token fresh, and giving it back."""

import base64
import hashlib
import logging
import secrets
import threading
import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlencode

import msgspec
from msgspec import Struct

from index.clock import HOUR
from index.errors import BadGateway, Forbidden, Refusal
from ingest.gmail.transport import exchange
from ingest.provider import GrantRevoked, RetryLater

if TYPE_CHECKING:
    from jwt import PyJWK

log = logging.getLogger(__name__)

GMAIL_SCOPE = "https://www.googleapis.com/auth/gmail.modify"
WHOLE_MAILBOX_SCOPE = "https://mail.google.com/"
SCOPES = ("openid", "email", GMAIL_SCOPE)

TIMEOUT_SECONDS = 15.0
KEY_REFETCH_SECONDS = 10.0
"""Anyone can post a token with an unknown key id, so the keys are fetched no more often."""

T = TypeVar("T")


class Grant(Struct):
    refresh_token: str
    scopes: tuple[str, ...] = ()
    access_token: str | None = None
    expires_at: float = 0.0
    """When the access token lapses, by the real clock."""

    def __repr__(self) -> str:
        return f"Grant(scopes={self.scopes!r})"


class Discovery(Struct):
    issuer: str = ""
    authorization_endpoint: str = ""
    token_endpoint: str = ""
    revocation_endpoint: str = ""
    jwks_uri: str = ""


class _KeySet(Struct):
    keys: list[dict[str, Any]]


class _TokenAnswer(Struct):
    access_token: str = ""
    refresh_token: str | None = None
    expires_in: float = HOUR
    scope: str | None = None
    error: Any = None


class GoogleIssuer:
    """Where Google's endpoints and signing keys are. Fetched on first use; raises `RetryLater`."""

    def __init__(self, url: str) -> None:
        self.url = url.rstrip("/")
        self._discovery: Discovery | None = None
        self._keys_lock = threading.Lock()
        self._keys: dict[str | None, PyJWK] = {}
        self._keys_fetched_at = self._keys_tried_at = float("-inf")

    def discovery(self) -> Discovery:
        if self._discovery is None:
            self._discovery = _get(f"{self.url}/.well-known/openid-configuration", Discovery)
        return self._discovery

    def names(self) -> list[str]:
        """What a token's `iss` may be. Google writes its name both ways."""
        name = self.discovery().issuer or self.url
        return [name, name.removeprefix("https://")]

    def consent_url(self, query: Mapping[str, str], verifier: str) -> str:
        """Where a browser gets a code that only the holder of `verifier` can use (PKCE)."""
        try:
            endpoint = self.discovery().authorization_endpoint
        except RetryLater as error:
            raise self.unreachable(error) from None
        pkce = {"code_challenge": hashed(verifier), "code_challenge_method": "S256"}
        encoded = urlencode({"response_type": "code", **query, **pkce})
        return f"{endpoint}{'&' if '?' in endpoint else '?'}{encoded}"

    def unreachable(self, error: RetryLater) -> BadGateway:
        return BadGateway(
            f"The sign-in service at {self.url} is not available. {error} Try again shortly."
        )

    def signing_key(self, key_id: str | None) -> "PyJWK | None":
        if key_id not in self._keys or time.monotonic() - self._keys_fetched_at > HOUR:
            with self._keys_lock:
                self._refetch_keys()
        if not self._keys:
            raise RetryLater("Google's signing keys could not be fetched.")
        return self._keys.get(key_id)

    def _refetch_keys(self) -> None:
        import jwt

        if time.monotonic() - self._keys_tried_at < KEY_REFETCH_SECONDS:
            return
        try:
            found = jwt.PyJWKSet(_get(self.discovery().jwks_uri, _KeySet).keys)
        except (RetryLater, jwt.PyJWTError):
            return  # The keys that we have go on serving.
        finally:
            self._keys_tried_at = time.monotonic()
        self._keys = {key.key_id: key for key in found.keys}
        self._keys_fetched_at = self._keys_tried_at


def hashed(secret: str) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(secret.encode()).digest()).rstrip(b"=").decode()


def _get(url: str, shape: type[T]) -> T:
    answer = exchange("GET", url, fresh=True, timeout=TIMEOUT_SECONDS)
    if answer.status_code != 200:
        raise RetryLater(f"Google's sign-in service answered {answer.status_code}.")
    try:
        return msgspec.json.decode(answer.content, type=shape)
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise RetryLater("Google's sign-in service gave an unreadable answer.") from None


_BAD_CLIENT = (
    "Google does not accept this OAuth client. Check MAILPANE_GOOGLE_CLIENT_ID and "
    "MAILPANE_GOOGLE_CLIENT_SECRET."
)


class OAuthClient:
    def __init__(self, issuer: GoogleIssuer, client_id: str, client_secret: str) -> None:
        self.issuer = issuer
        self.client_id = client_id
        self._client_secret = client_secret

    def begin(
        self, redirect_uri: str, state: str, login_hint: str | None = None
    ) -> tuple[str, str]:
        """Return the URL of the consent screen, and the PKCE verifier that `finish` needs."""
        verifier = secrets.token_urlsafe(64)
        query = {
            "client_id": self.client_id,
            "redirect_uri": redirect_uri,
            "scope": " ".join(SCOPES),
            "state": state,
            # Without both, a second sign-in yields no refresh token.
            "access_type": "offline",
            "prompt": "consent",
        }
        if login_hint:
            query["login_hint"] = login_hint
        return self.issuer.consent_url(query, verifier), verifier

    def finish(self, code: str, redirect_uri: str, verifier: str) -> Grant:
        form = {
            "grant_type": "authorization_code",
            "code": code,
            "redirect_uri": redirect_uri,
            "code_verifier": verifier,
        }
        try:
            answer = self._ask_for_token(form)
        except RetryLater as error:
            raise self.issuer.unreachable(error) from None
        if answer.error in ("invalid_client", "unauthorized_client", "deleted_client"):
            raise BadGateway(_BAD_CLIENT)
        if answer.error == "redirect_uri_mismatch":
            raise Refusal(f"Add {redirect_uri} to the OAuth client's authorised redirect URIs.")
        if answer.error:
            raise Refusal(
                "Google did not accept the sign-in code: it has expired or was already used. "
                "Connect again."
            )
        # OAuth lets a server leave the scope out when it is what was asked for.
        scopes = SCOPES if answer.scope is None else tuple(answer.scope.split())
        if GMAIL_SCOPE not in scopes and WHOLE_MAILBOX_SCOPE not in scopes:
            raise Forbidden(
                "Access to Gmail was not granted. Connect again, and tick the Gmail box on "
                "Google's consent screen."
            )
        if not answer.refresh_token:
            raise BadGateway(
                "Google gave no refresh token, so the inbox could not be kept in sync. Remove the "
                "app at myaccount.google.com/connections, then connect again."
            )
        expires_at = time.time() + answer.expires_in
        return Grant(answer.refresh_token, scopes, answer.access_token, expires_at)

    def refresh(self, grant: Grant) -> Grant:
        """Return the grant with a new access token, or raise `GrantRevoked` or `RetryLater`."""
        answer = self._ask_for_token(
            {"grant_type": "refresh_token", "refresh_token": grant.refresh_token}
        )
        # The second means that the grant was given to another OAuth client.
        if answer.error in ("invalid_grant", "unauthorized_client", "admin_policy_enforced"):
            raise GrantRevoked("Google no longer honours this account's grant. Connect it again.")
        if answer.error in ("invalid_client", "deleted_client", "disabled_client"):
            raise RetryLater(_BAD_CLIENT)
        if answer.error:
            raise RetryLater("Google would not renew the access token.")
        return Grant(
            answer.refresh_token or grant.refresh_token,
            grant.scopes,
            answer.access_token,
            time.time() + answer.expires_in,
        )

    def revoke(self, grant: Grant) -> None:
        """End the grant at Google, or raise `RetryLater`. One that has already ended is fine."""
        reply = exchange(
            "POST",
            self.issuer.discovery().revocation_endpoint,
            body={"token": grant.refresh_token},
            fresh=True,
            timeout=TIMEOUT_SECONDS,
        )
        status = reply.status_code
        has_ended = status == 400 and b"invalid_token" in reply.content
        if status not in (200, 204) and not has_ended:
            raise RetryLater(f"Google answered {status} when asked to revoke the grant.")

    def _ask_for_token(self, form: Mapping[str, str]) -> _TokenAnswer:
        try:
            reply = exchange(
                "POST",
                self.issuer.discovery().token_endpoint,
                body={**form, "client_id": self.client_id, "client_secret": self._client_secret},
                fresh=True,
                timeout=TIMEOUT_SECONDS,
            )
        except RetryLater as error:
            # Whatever became of this request, the Gmail call that needed the token never left.
            raise RetryLater(str(error)) from None
        try:
            answer = msgspec.json.decode(reply.content, type=_TokenAnswer, strict=False)
        except (msgspec.DecodeError, UnicodeDecodeError):
            answer = _TokenAnswer()
        if answer.access_token or (answer.error and reply.status_code in (400, 401, 403)):
            return answer
        raise RetryLater(f"Google's sign-in service answered {reply.status_code} with no token.")


class AccessToken:
    """One grant's current access token. Threads that find it stale share a single refresh."""

    def __init__(
        self, oauth: OAuthClient, grant: Grant, on_refresh: Callable[[Grant], None]
    ) -> None:
        self._oauth = oauth
        self._on_refresh = on_refresh
        self._lock = threading.Lock()
        self.grant = grant

    def get(self, refused: str | None = None) -> str:
        """`refused` is a token that Gmail has just answered with 401."""
        with self._lock:
            token = self.grant.access_token
            if not token or token == refused or self.grant.expires_at - 60 < time.time():
                self.grant = self._oauth.refresh(self.grant)
                try:
                    self._on_refresh(self.grant)
                except Exception as error:
                    # The token works all the same, and the call in hand must not be put in doubt.
                    log.warning("A new access token was not saved (%s).", type(error).__name__)
            return self.grant.access_token or ""
