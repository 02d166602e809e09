"""The addresses of this server's pages, for results and warnings that send a person there."""

from urllib.parse import urlencode

from msgspec import Struct

from index.clock import DAY, Clock
from index.state.cipher import Cipher
from index.state.inboxes import Inbox
from index.state.outbox import Action
from workers.options import NodeOptions

RECONNECT_PATH = "/api/v1/google/reconnect"
UNKNOWN_SENDS_PATH = "/sends-in-doubt"
IMAP_PATH = "/settings/imap"
RECONNECT_LINK_LASTS = 7 * DAY


class ReconnectToken(Struct, array_like=True):
    user_id: str
    inbox_id: str
    expires_at: float


class Links:
    """Builds links under the server's public URL."""

    def __init__(self, options: NodeOptions, clock: Clock) -> None:
        self.held_changes = f"{options.public_url}/settings#held"
        self.unknown_sends = options.public_url + UNKNOWN_SENDS_PATH
        self._base = options.public_url
        self._clock = clock
        self._cipher = Cipher(options.secret_key, "reconnect link")

    def approval(self, send: Action) -> str:
        return f"{self._base}/approvals/{send.id}"

    def reconnect(self, inbox: Inbox) -> str:
        """A link that can only renew this inbox's grant, so any reader may see it."""
        if inbox.source == "imap":  # A password is typed only by a user who is signed in.
            return f"{self._base}{IMAP_PATH}?{urlencode({'inbox': inbox.id})}"
        token = ReconnectToken(inbox.user_id, inbox.id, self._clock() + RECONNECT_LINK_LASTS)
        return f"{self._base}{RECONNECT_PATH}?{urlencode({'token': self._cipher.seal(token)})}"

    def read_reconnect(self, token: str) -> ReconnectToken | None:
        return self._cipher.unseal(token, ReconnectToken)
