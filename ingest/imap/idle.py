"""A second connection that waits in IDLE (RFC 2177) to hear of new mail at once.

What it hears is only a hint to poll now. So nothing is lost when it fails, or is not offered.
"""

import logging
import re
import threading
import time
from collections.abc import Callable
from contextlib import closing

from index.clock import MINUTE
from ingest.imap.account import Account, Network
from ingest.imap.wire import Wire
from ingest.provider import GrantRevoked, ProviderError

log = logging.getLogger(__name__)

RENEW_SECONDS = 3 * MINUTE
"""Servers may drop a silent connection after 29 minutes, and routers do so far sooner."""
ANSWER_SECONDS = 30
LONGEST_WAIT = 5 * MINUTE
LEAST_BETWEEN_HINTS = 0.1

_CHANGE = re.compile(rb"\* (?:\d+ (?:EXISTS|EXPUNGE|FETCH)|VANISHED)", re.IGNORECASE)


class Listener:
    """Calls `on_change` when the inbox changes, for as long as `is_wanted` says so."""

    def __init__(
        self,
        account: Account,
        network: Network,
        on_change: Callable[[], None],
        is_wanted: Callable[[], bool],
    ) -> None:
        self._account, self._network = account, network
        self._on_change, self._is_wanted = on_change, is_wanted
        self._stopping = threading.Event()
        self._thread: threading.Thread | None = None
        self._wire: Wire | None = None

    def start(self) -> None:
        """It may be called again, also after the listener has ended by itself."""
        if self._goes_on() and not (self._thread and self._thread.is_alive()):
            self._thread = threading.Thread(target=self._run, name="imap idle", daemon=True)
            self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        if wire := self._wire:
            wire.close()

    def _goes_on(self) -> bool:
        return not self._stopping.is_set() and self._is_wanted()

    def _run(self) -> None:
        wait = 1.0
        while self._goes_on():
            began = time.monotonic()
            try:
                with closing(Wire(self._account, self._network)) as self._wire:
                    self._listen(self._wire)
            except GrantRevoked:
                # Trying on could lock the account. The other connection finds out for itself.
                self._stopping.wait(LONGEST_WAIT)
            except (ProviderError, OSError, ValueError) as error:
                log.debug("IDLE has ended (%s).", type(error).__name__)
            wait = 1 if time.monotonic() - began > RENEW_SECONDS else min(2 * wait, LONGEST_WAIT)
            self._stopping.wait(wait)

    def _listen(self, wire: Wire) -> None:
        wire.run("EXAMINE", lambda: wire.client.select("INBOX", readonly=True))
        if self._goes_on():
            self._on_change()  # For what came while nobody was listening.
        # From here the socket is read directly: imaplib's buffer cannot be used after a timeout.
        connection, unread = wire.client.sock, b""
        while self._goes_on():
            connection.sendall(b"idle IDLE\r\n")
            deadline, is_ending, lines = time.monotonic() + RENEW_SECONDS, False, list[bytes]()
            while not any(line.startswith(b"idle OK") for line in lines):
                if time.monotonic() >= deadline:
                    if is_ending:
                        return
                    connection.sendall(b"DONE\r\n")
                    deadline, is_ending = time.monotonic() + ANSWER_SECONDS, True
                connection.settimeout(max(0.01, deadline - time.monotonic()))
                try:
                    received = connection.recv(1 << 16)
                except TimeoutError:
                    continue
                *lines, unread = (unread[-1000:] + received).split(b"\n")
                if not received or any(re.match(rb"idle (?!OK)", line) for line in lines):
                    return
                if any(map(_CHANGE.match, lines)):
                    self._on_change()
                if self._stopping.wait(LEAST_BETWEEN_HINTS):
                    return
