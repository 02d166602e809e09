"""This node's way to IMAP and SMTP servers: what it trusts, where it may connect, and passwords."""

import socket
import ssl
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial

from index.errors import Invalid
from index.state.cipher import Cipher
from ingest.imap.account import TIMEOUT_SECONDS, Account, Network, Server
from ingest.provider import RetryLater
from workers.options import NodeOptions
from workers.safe_http import is_public_address, resolve

ADDRESSES_TRIED = 4


class ImapAccess:
    """Seals accounts for storing, and opens their connections."""

    def __init__(self, options: NodeOptions) -> None:
        self.resolve = resolve
        self._options = options
        self._cipher = Cipher(options.secret_key, "imap account")

    def seal(self, account: Account) -> str:
        return self._cipher.seal(account)

    def unseal(self, sealed: str | None) -> Account | None:
        """None if it was sealed with another secret key."""
        return self._cipher.unseal(sealed or "", Account)

    def network(self, account: Account, permit: Callable[[], None] = lambda: None) -> Network:
        public_only = account.public_only and not self._options.imap_allow_private
        return Network(partial(self._dial, public_only), lambda: self._tls, permit)

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        context = ssl.create_default_context()
        if path := self._options.ca_file:
            try:
                context.load_verify_locations(path)
            except OSError:
                raise Invalid("MAILPANE_CA_FILE is not a readable file of certificates.") from None
        return context

    def _dial(self, public_only: bool, server: Server) -> socket.socket:
        """Checked at every connection, as a name can be pointed elsewhere later."""
        addresses = self.resolve(server.host)
        if public_only and not all(map(is_public_address, addresses)):
            raise RetryLater(
                f"{server.host} is not on the public internet. The operator can connect it with "
                "`mailpane connect --imap`, or set MAILPANE_IMAP_ALLOW_PRIVATE."
            )
        *others, last = addresses[:ADDRESSES_TRIED]
        for address in others:
            with suppress(OSError):
                return _connected(address, server.port, TIMEOUT_SECONDS / 3)
        return _connected(last, server.port, TIMEOUT_SECONDS)


def _connected(address: str, port: int, patience: float) -> socket.socket:
    connection = socket.create_connection((address, port), patience)
    connection.settimeout(TIMEOUT_SECONDS)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection
