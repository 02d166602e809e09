"""One IMAP connection: TLS, signing in, and turning every failure into a `ProviderError`."""

import imaplib
import re
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from index.clock import MINUTE
from ingest.imap.account import Account, Network, Server, unreachable
from ingest.mime.limits import MAX_MESSAGE_BYTES
from ingest.provider import GrantRevoked, ProviderError, Rejected, RetryLater

Answer = dict[str, list[Any]]
"""The untagged responses to a command, by type."""

MOST_BYTES = 32 << 20
"""Of an answer, beyond the mail that was asked for. The server is the user's choice, not ours."""
MOST_SECONDS = 10 * MINUTE

_CODE = re.compile(rb"\[([A-Z-]{1,30})[] ]")
_PASSING = {"UNAVAILABLE", "INUSE", "LIMIT", "SERVERBUG", "EXPUNGEISSUED", "THROTTLED"}
"""Response codes of failures that may end by themselves (RFC 5530)."""
_BUSY = re.compile(rb"too many|maximum number|try again|temporar", re.IGNORECASE)
_MEANINGS = {
    "OVERQUOTA": "the mailbox is full",
    "NOPERM": "the account may not do this",
    "TOOBIG": "the message is too large",
    "CANNOT": "it does not allow this",
}


class _Client(imaplib.IMAP4):
    """imaplib on a connection that `Network` makes, with bounds on what a server may send."""

    def __init__(self, server: Server, network: Network) -> None:
        self._server, self._network = server, network
        self.allow(0)
        super().__init__(server.host, server.port)

    def allow(self, mail_bytes: int) -> None:
        self._room = MOST_BYTES + min(mail_bytes, MAX_MESSAGE_BYTES)
        self._deadline = time.monotonic() + MOST_SECONDS

    def _create_socket(self, timeout: float | None) -> socket.socket:
        plain = self._network.dial(self._server)
        if self._server.starttls:
            return plain
        return self._network.tls().wrap_socket(plain, server_hostname=self._server.host)

    def read(self, size: int) -> bytes:
        self._spend(size)
        return super().read(size)

    def readline(self) -> bytes:
        line = super().readline()
        self._spend(len(line) + 100)  # A parsed line takes more memory than its bytes.
        return line

    def _spend(self, size: int) -> None:
        self._room -= size
        if self._room < 0 or time.monotonic() > self._deadline:
            raise self.abort("The answer has no end.")


class Wire:
    """A connection that is signed in. It serves one thread at a time."""

    def __init__(self, account: Account, network: Network) -> None:
        self.is_open = False
        self._server, self._permit = account.imap, network.permit
        self._permit()
        try:
            self.client: Any = _Client(account.imap, network)
        except (OSError, imaplib.IMAP4.error, ValueError) as error:
            raise unreachable(account.imap, error) from None
        self.is_open = True
        try:
            if account.imap.starttls:
                self._start_tls(network)
            self._sign_in(account)
            # Servers name more extensions once they know who is asking.
            named = self.run("CAPABILITY", lambda: self.client.xatom("CAPABILITY"))["CAPABILITY"]
            self.offers = frozenset(named[-1].decode("latin-1").upper().split())
        except BaseException:
            self.close()
            raise

    def run(self, name: str, command: Callable[[], tuple[str, Any]], mail_bytes: int = 0) -> Answer:
        """Run one command of `client`. `name` is what an error calls it."""
        status, text, answer = self._exchange(command, mail_bytes)
        if status == "OK":
            return answer
        # The server's own words may quote a folder or a header, so only its code is passed on.
        code = found[1].decode() if (found := _CODE.match(text)) else ""
        why = f": {_MEANINGS[code]}" if code in _MEANINGS else f" ({code or status})"
        message = f"{self._server.host} refused {name}{why}."
        if code in _PASSING or _BUSY.search(text):
            raise RetryLater(message)
        raise Rejected(message, 400, code)

    def close(self) -> None:
        """Any thread may call this, and a read that is waiting then fails."""
        self.is_open = False
        with suppress(OSError):
            # The plain socket's method, which leaves the TLS state to the thread that reads.
            socket.socket.shutdown(self.client.sock, socket.SHUT_RDWR)
        with suppress(OSError):
            self.client.shutdown()

    def _exchange(
        self, command: Callable[[], tuple[str, Any]], mail_bytes: int = 0
    ) -> tuple[str, bytes, Answer]:
        self._permit()
        client = self.client
        client.allow(mail_bytes)
        try:
            status, data = command()
        except (OSError, imaplib.IMAP4.abort, ValueError) as error:
            self.close()
            why = (
                "stopped answering" if isinstance(error, TimeoutError) else "closed the connection"
            )
            raise RetryLater(f"{self._server.host} {why}.", maybe_done=True) from None
        except imaplib.IMAP4.error as error:
            # A BAD, or an answer that imaplib could not follow and may have left half read.
            self.close()
            return "BAD", str(error).encode(), {}
        answer, client.untagged_responses = client.untagged_responses, {}
        return status, b"" if status == "OK" else bytes(data[-1] or b""), answer

    def _start_tls(self, network: Network) -> None:
        if "STARTTLS" not in self.client.capabilities:
            raise RetryLater(f"{self._server} offers no TLS, so no password was sent.")
        try:
            self.client.starttls(network.tls())
        except (OSError, imaplib.IMAP4.error) as error:
            raise unreachable(self._server, error) from None

    def _sign_in(self, account: Account) -> None:
        client, login, password = self.client, account.login, account.password

        def command() -> tuple[str, Any]:
            if (login + password).isascii() and "LOGINDISABLED" not in client.capabilities:
                result = client.xatom("LOGIN", quoted(login), quoted(password))
            else:
                secret = f"\0{login}\0{password}".encode()
                result = client.authenticate("PLAIN", lambda _challenge: secret)
            client.state = "AUTH"
            return result  # type: ignore[no-any-return]

        status, text, _ = self._exchange(command)
        if status != "OK":
            raise self._not_signed_in(text)

    def _not_signed_in(self, text: bytes) -> ProviderError:
        code = found[1].decode() if (found := _CODE.match(text)) else ""
        # Too many connections is answered as a failed login too, and the password is still good.
        if code in _PASSING or _BUSY.search(text):
            return RetryLater(f"{self._server.host} takes no further connection at the moment.")
        return GrantRevoked(f"{self._server} did not accept the login name and password.")


def quoted(text: str) -> bytes:
    """A string for a command. A line break would end the command and begin another."""
    if re.search(r"[\0\r\n]", text):
        raise Rejected("A name or password cannot hold a line break.", 400, "")
    return b'"' + re.sub(r'(["\\])', r"\\\1", text).encode("latin-1") + b'"'
