"""An SMTP submission server on loopback. It keeps what it is given, and passes nothing on."""

import logging
from collections.abc import Callable
from typing import Any, NamedTuple, Self

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import SMTP, AuthResult, Envelope

from mailpane.simulator.certificate import Certificate
from mailpane.simulator.ports import free_port


class Delivery(NamedTuple):
    sender: str
    recipients: list[str]
    raw: bytes


class Submission:
    """It wants STARTTLS, and a password that `accepts` knows."""

    def __init__(self, certificate: Certificate, accepts: Callable[[str, str], bool]) -> None:
        self.port = free_port()
        self.delivered: list[Delivery] = []
        self.refused: dict[str, str] = {}
        """The answer to RCPT, by address."""
        self.on_delivery: Callable[[Delivery], str | None] = lambda _: "250 OK"
        """Gives the answer to the final dot. None hangs up, and 5xx does not deliver."""
        logging.getLogger("mail.log").setLevel(logging.CRITICAL)

        def authenticate(*facts: Any) -> AuthResult:
            login, password = (one.decode() for one in facts[-1])
            return AuthResult(success=accepts(login, password), handled=False)

        self._controller = Controller(
            self,
            "127.0.0.1",
            self.port,
            server_hostname="localhost",
            tls_context=certificate.for_server(),
            require_starttls=True,
            auth_required=True,
            authenticator=authenticate,
            data_size_limit=50_000_000,
        )

    async def handle_RCPT(
        self, _server: SMTP, _session: object, envelope: Envelope, address: str, _options: object
    ) -> str:
        if address not in self.refused:
            envelope.rcpt_tos.append(address)
        return self.refused.get(address, "250 OK")

    async def handle_DATA(self, server: SMTP, _session: object, envelope: Envelope) -> str:
        mail = Delivery(
            envelope.mail_from or "", envelope.rcpt_tos, envelope.original_content or b""
        )
        answer = self.on_delivery(mail)
        if not (answer or "").startswith("5"):
            self.delivered.append(mail)
        if answer is None and server.transport:
            server.transport.close()
        return answer or ""

    def __enter__(self) -> Self:
        self._controller.start()
        return self

    def __exit__(self, *_exception: object) -> None:
        self._controller.stop()
