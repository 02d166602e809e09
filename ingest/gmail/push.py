"""Gmail's notifications, as Pub/Sub posts them.

Only the address is taken from one. Its history id is never used: sync goes on from its own cursor.
"""

import msgspec
from msgspec import Struct

from index.errors import Forbidden, Unauthorized, Unavailable
from ingest.base64_text import from_base64
from ingest.gmail.oauth import GoogleIssuer
from ingest.provider import RetryLater

CLOCK_SKEW_SECONDS = 30
MAX_TOKEN_CHARACTERS = 8192


class PushVerifier:
    """Any Google customer can get a signed token for any audience, so the sender is checked too."""

    def __init__(
        self, issuer: GoogleIssuer, audience: str | None, service_account: str | None
    ) -> None:
        self._issuer = issuer
        self._audience = audience
        self._service_account = service_account

    def check(self, authorization_header: str | None) -> None:
        """Raise a `Refusal` unless this is our subscription's token. May fetch Google's keys."""
        import jwt

        if not self._audience or not self._service_account:
            raise Forbidden(
                "Push over HTTP is off. Set MAILPANE_PUSH_AUDIENCE and "
                "MAILPANE_PUSH_SERVICE_ACCOUNT."
            )
        scheme, _, token = (authorization_header or "").strip().partition(" ")
        token = token.strip()
        if scheme.lower() != "bearer" or len(token) > MAX_TOKEN_CHARACTERS or not token.isascii():
            raise Unauthorized(
                "A push needs a bearer token. Turn on authentication for the subscription."
            )
        try:
            key = self._issuer.signing_key(jwt.get_unverified_header(token).get("kid"))
            if key is None:
                raise Unauthorized("The push token was not signed with one of Google's keys.")
            claims = jwt.decode(
                token,
                key,
                algorithms=["RS256"],
                audience=self._audience,
                issuer=self._issuer.names(),
                leeway=CLOCK_SKEW_SECONDS,
                options={"require": ["exp", "iss", "aud"]},
            )
        except RetryLater as error:
            raise Unavailable(f"The push token could not be checked. {error}") from None
        except jwt.InvalidAudienceError:
            raise Forbidden("The push token's audience is not MAILPANE_PUSH_AUDIENCE.") from None
        except jwt.PyJWTError as error:
            raise Unauthorized(f"The push token is not valid ({type(error).__name__}).") from None
        sender = str(claims.get("email")).lower()
        if sender != self._service_account.lower() or claims.get("email_verified") is not True:
            raise Forbidden("The push token is not from MAILPANE_PUSH_SERVICE_ACCOUNT.")


class _Message(Struct):
    data: str


class _Push(Struct):
    message: _Message


class _Notification(Struct, rename="camel"):
    email_address: str


def pushed_address(body: bytes) -> str | None:
    """The mailbox that the body of a push request names; None if it is malformed."""
    try:
        return notified_address(from_base64(msgspec.json.decode(body, type=_Push).message.data))
    except (msgspec.DecodeError, ValueError, RecursionError):
        return None


def notified_address(data: bytes) -> str | None:
    """The mailbox that a Pub/Sub message's data names; None if it is malformed."""
    try:
        address = msgspec.json.decode(data, type=_Notification).email_address.strip().lower()
    except (msgspec.DecodeError, ValueError, RecursionError):
        return None
    return address if "@" in address and len(address) <= 320 and address.isprintable() else None
