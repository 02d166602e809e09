"""Handing one message to a submission server, and knowing how sure its answer is.

Until the final dot nothing can have been delivered, so a failure before it is safe to retry.
"""

import base64
import re
import smtplib
import socket
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from index.clock import MINUTE
from ingest.imap.account import Account, Network, Server, unreachable
from ingest.provider import GrantRevoked, ProviderError, Rejected, RetryLater

ANSWER_SECONDS = 10 * MINUTE
"""How long the answer to the final dot may take (RFC 5321, section 4.5.3.2.6)."""
_MOST_LINES = 1_000
_CHUNK = 1 << 16


class _Client(smtplib.SMTP):
    def __init__(self, server: Server, network: Network) -> None:
        self._server, self._network = server, network
        # The default would look up, and give away, the name of this machine.
        super().__init__(local_hostname="[127.0.0.1]")
        self._host = server.host

    def _get_socket(self, host: str, port: int, timeout: float) -> socket.socket:
        plain = self._network.dial(self._server)
        if self._server.starttls:
            return plain
        return self._network.tls().wrap_socket(plain, server_hostname=self._server.host)

    def getreply(self) -> tuple[int, bytes]:
        """As smtplib's, which would collect the lines of an endless reply."""
        assert self.sock
        self.file = self.file or self.sock.makefile("rb")
        lines: list[bytes] = []
        while len(lines) < _MOST_LINES and (line := self.file.readline(8192))[:3].isdigit():
            lines.append(line[4:].strip())
            if line[3:4] != b"-":
                return int(line[:3]), b"\n".join(lines)
        raise smtplib.SMTPServerDisconnected


def check(account: Account, network: Network) -> None:
    """Raises unless the server takes this account's password."""
    with _signed_in(account, network):
        pass


def submit(account: Account, network: Network, sender: str, to: list[str], raw: bytes) -> None:
    """`raw` has CRLF line ends, and the addresses are plain ASCII ones."""
    host = account.smtp.host
    with _signed_in(account, network) as client:
        options = [f"SIZE={len(raw)}"] * client.has_extn("size")
        options += ["BODY=8BITMIME"] * (client.has_extn("8bitmime") and not raw.isascii())
        code, text = client.docmd("MAIL", " ".join([f"FROM:<{sender}>", *options]))
        if code != 250:
            raise _refusal(host, f"this message from {sender}", code, text)
        # Left to itself, smtplib would deliver to the others and say nothing.
        answers = {address: client.docmd("RCPT", f"TO:<{address}>") for address in to}
        if refused := [address for address, (code, _) in answers.items() if code not in (250, 251)]:
            code, text = answers[refused[0]]
            raise Rejected(_refused(host, ", ".join(refused)[:500], code, text), code, "")
        code, text = client.docmd("DATA")
        if code != 354:
            raise _refusal(host, "this message", code, text)
        data = memoryview(re.sub(rb"(?m)^\.", b"..", raw))
        assert client.sock
        for start in range(0, len(data), _CHUNK):
            client.sock.sendall(data[start : start + _CHUNK])
        network.permit()
        try:
            client.sock.settimeout(ANSWER_SECONDS)
            client.sock.sendall(b".\r\n")
            code, text = client.getreply()
        except OSError:
            raise RetryLater(f"{host} did not answer.", maybe_done=True) from None
        if 500 <= code < 600:
            raise _refusal(host, "this message", code, text)
        if code != 250:
            # A relay has been seen to answer 421 for a message that it had passed on.
            raise RetryLater(f"{host} answered {code}.", maybe_done=True)


@contextmanager
def _signed_in(account: Account, network: Network) -> Iterator[_Client]:
    server = account.smtp
    network.permit()
    with closing(_Client(server, network)) as client:
        try:
            if client.connect(server.host, server.port)[0] != 220:
                raise RetryLater(f"{server} takes no mail at the moment.")
            client.ehlo()
            if server.starttls:
                if not client.has_extn("starttls"):
                    raise RetryLater(f"{server} offers no TLS, so no password was sent.")
                client.starttls(context=network.tls())
                client.ehlo()
            _sign_in(client, account)
            yield client
        except OSError as error:
            raise unreachable(server, error) from None
        with suppress(OSError):
            client.putcmd("QUIT")


def _sign_in(client: _Client, account: Account) -> None:
    """smtplib's own sign-in cannot send a password that is not ASCII."""

    def encoded(text: str) -> str:
        return base64.b64encode(text.encode()).decode()

    login, offered = account.smtp_login, client.esmtp_features.get("auth", "").upper().split()
    if "PLAIN" in offered:
        code, _ = client.docmd("AUTH", "PLAIN " + encoded(f"\0{login}\0{account.password}"))
    elif "LOGIN" in offered:
        code, _ = client.docmd("AUTH", "LOGIN")
        for answer in (login, account.password):
            if code == 334:
                code, _ = client.docmd(encoded(answer))
    else:
        why = f"{account.smtp} takes no password. Name the server's submission port, 465 or 587."
        raise Rejected(why, 400, "")
    if 400 <= code < 500:
        raise RetryLater(f"{account.smtp} cannot check the password at the moment ({code}).")
    if code != 235:
        raise GrantRevoked(f"{account.smtp} did not accept the login name and password.")


def _refusal(host: str, what: str, code: int, text: bytes) -> ProviderError:
    if code < 500:
        return RetryLater(f"{host} takes no mail at the moment ({code}).")
    return Rejected(_refused(host, what, code, text), code, "")


def _refused(host: str, what: str, code: int, text: bytes) -> str:
    words = "".join(filter(str.isprintable, " ".join(text.decode(errors="replace").split())))
    return (
        f"{host} refused {what}{' for now' * (code < 500)}: “{code} {words[:200]}”. "
        "Nothing was sent to anyone, and the draft is intact."
    )
