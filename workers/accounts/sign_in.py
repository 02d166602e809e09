"""Signing in with Google."""

import hmac
import secrets

from msgspec import Struct

from index.clock import MINUTE, Clock
from index.errors import Forbidden, Refusal
from index.state.cipher import Cipher
from ingest.gmail.identity import Identity
from workers.accounts.connect import CALLBACK_PATH
from workers.accounts.google import Google
from workers.accounts.user_admin import UserAdmin
from workers.options import NodeOptions

STATE_PREFIX = "sign-in."
"""Linking comes back to the same callback, so that the operator registers one URI."""
ATTEMPT_LASTS = 15 * MINUTE


class SignInAttempt(Struct, array_like=True):
    """It travels to Google and back, sealed, as the OAuth state."""

    browser: str
    secret: str
    then: str
    """The path to show afterwards."""
    expires_at: float


class GoogleSignIn:
    """Sends a browser to Google, and finds the user when it comes back."""

    def __init__(
        self, google: Google, admin: UserAdmin, options: NodeOptions, clock: Clock
    ) -> None:
        has_client = options.google_client_id and options.google_client_secret
        self.is_on = bool(has_client and (options.allowed_users or options.admins))
        self._google = google
        self._admin = admin
        self._options = options
        self._clock = clock
        self._cipher = Cipher(options.secret_key, "sign-in")

    def begin(self, browser: str, then: str) -> str:
        """The URL of Google's page. `browser` is a random value from the browser's cookie."""
        secret = secrets.token_urlsafe(32)
        attempt = SignInAttempt(browser, secret, then, self._clock() + ATTEMPT_LASTS)
        return self._identity().begin(STATE_PREFIX + self._cipher.seal(attempt), secret)

    def attempt_of(self, state: str) -> SignInAttempt:
        """A state that is not ours gives an expired attempt."""
        attempt = self._cipher.unseal(state.removeprefix(STATE_PREFIX), SignInAttempt)
        return attempt or SignInAttempt("", "", "/", 0)

    def finish(self, attempt: SignInAttempt, browser: str, code: str | None) -> str:
        """The id of the user who signed in."""
        # Without this check, someone could sign another person's browser in to their own account.
        is_same_browser = hmac.compare_digest(browser.encode(), attempt.browser.encode())
        if attempt.expires_at <= self._clock() or not is_same_browser:
            raise Refusal("This sign-in has expired, or began in another browser. Try again.")
        if not code:
            raise Refusal("The sign-in was cancelled at Google.")
        return self._admin.sign_in(self._identity().finish(code, attempt.secret))

    def _identity(self) -> Identity:
        if not self.is_on:
            raise Forbidden("This server lets nobody sign in with Google.")
        options = self._options
        return Identity(
            self._google.issuer,
            options.google_client_id or "",
            options.google_client_secret or "",
            options.public_url + CALLBACK_PATH,
        )
