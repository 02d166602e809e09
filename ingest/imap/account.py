"""What it takes to reach one account: its servers, its password, and a way onto the network."""

import socket
import ssl
from collections.abc import Callable
from typing import NamedTuple

from msgspec import Struct

from ingest.provider import ProviderError, RetryLater

TIMEOUT_SECONDS = 30


class Server(Struct, frozen=True):
    host: str
    port: int
    starttls: bool = False
    """TLS begins after the greeting, and not at once. There is no way to do without it."""

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


class Account(Struct, frozen=True):
    """Stored encrypted, in the place of a grant. Field names are part of the stored format."""

    address: str
    imap: Server
    smtp: Server
    login: str
    smtp_login: str
    password: str
    name: str = ""
    """The owner's name, for the From header."""
    aliases: tuple[str, ...] = ()
    public_only: bool = True
    """Its servers were named on the web page, so they must be on the public internet."""

    def __repr__(self) -> str:
        return f"Account(imap={self.imap}, smtp={self.smtp})"


class Network(NamedTuple):
    dial: Callable[[Server], socket.socket]
    """Opens a TCP connection. It raises `OSError`, or a `ProviderError` if it will not."""
    tls: Callable[[], ssl.SSLContext]
    permit: Callable[[], None] = lambda: None
    """Called before each command. It raises a `ProviderError` if this node may not act."""


class NotTls(RetryLater):
    """The server answered a TLS handshake in plain text, so it may expect STARTTLS."""


def unreachable(server: Server, error: Exception) -> ProviderError:
    """Why a connection could not be made, in words for the user."""
    if isinstance(error, ssl.SSLCertVerificationError):
        return RetryLater(
            f"The certificate of {server} is not trusted: {error.verify_message.rstrip('.')}. "
            "No password was sent. MAILPANE_CA_FILE names further certificates to trust."
        )
    if isinstance(error, ssl.SSLError):
        kind = NotTls if error.reason == "WRONG_VERSION_NUMBER" else RetryLater
        return kind(f"A TLS connection to {server} could not be made ({error.reason}).")
    if isinstance(error, socket.gaierror):
        return RetryLater(f"No server named {server.host} was found.")
    if isinstance(error, ConnectionRefusedError):
        return RetryLater(f"{server} refuses connections.")
    if isinstance(error, TimeoutError):
        return RetryLater(f"{server} does not answer.")
    return RetryLater(f"The connection to {server} failed ({type(error).__name__}).")
