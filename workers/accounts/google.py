"""This node's standing with Google: its OAuth client, and a Gmail client for each grant."""

from contextlib import suppress
from functools import cached_property

from index.clock import Clock
from index.errors import Refusal
from index.state.cipher import Cipher
from ingest.gmail.client import Gmail
from ingest.gmail.oauth import AccessToken, GoogleIssuer, Grant, OAuthClient
from ingest.gmail.quota import Quota
from ingest.provider import GrantRevoked, RetryLater
from workers.options import NodeOptions


class Google:
    """Holds the OAuth client, and seals grants for storing."""

    def __init__(self, options: NodeOptions, clock: Clock) -> None:
        self.issuer = GoogleIssuer(options.google_issuer_url)
        self._options = options
        self._clock = clock
        self._cipher = Cipher(options.secret_key, "grant")

    @cached_property
    def oauth(self) -> OAuthClient:
        client_id, secret = self._options.google_client_id, self._options.google_client_secret
        if not client_id or not secret:
            raise Refusal(
                "This server has no Google OAuth client. Set MAILPANE_GOOGLE_CLIENT_ID and "
                "MAILPANE_GOOGLE_CLIENT_SECRET, or MAILPANE_GOOGLE_CLIENT_FILE; "
                "docs/guide/google-setup.md has the steps."
            )
        return OAuthClient(self.issuer, client_id, secret)

    def check_client(self) -> None:
        """Google judges the client before the token, so a made-up token tests the client."""
        with suppress(GrantRevoked):
            self.oauth.refresh(Grant("doctor"))

    def client_for(self, grant: Grant) -> Gmail:
        """A client for a new grant, which belongs to no inbox yet."""
        options, token = self._options, AccessToken(self.oauth, grant, lambda _grant: None)
        quota = Quota(options.quota_units_per_minute, self._clock, options.quota_prices)
        return Gmail(options.google_api_url, lambda: token, quota)

    def seal(self, grant: Grant) -> str:
        return self._cipher.seal(grant)

    def can_unseal(self, sealed: str) -> bool:
        return self._cipher.unseal(sealed, Grant) is not None

    def unseal(self, sealed: str) -> Grant:
        grant = self._cipher.unseal(sealed, Grant)
        if grant is None:
            raise RetryLater(
                "The grant was encrypted with another SECRET_KEY. Restore that key, or connect "
                "the account again."
            )
        return grant
