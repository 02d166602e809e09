"""The simulator as its users see it."""

import threading
import time
from collections.abc import Callable, Iterable
from typing import Protocol, Self

from index.clock import Clock
from mailpane.simulator import oauth, push
from mailpane.simulator.faults import Faults
from mailpane.simulator.gmail import Gmail
from mailpane.simulator.mailbox import Mailbox
from mailpane.simulator.quota import PRICES
from mailpane.simulator.wire import Listener, Request, Response

_USUAL_SCOPES = ("openid", "email", f"{oauth.SCOPE_PREFIX}gmail.modify")


class Publisher(Protocol):
    def publish(self, data: bytes) -> object: ...


class Simulator:
    """Gmail, Google's sign-in and Pub/Sub push, on one loopback port."""

    client_id = oauth.CLIENT_ID
    client_secret = oauth.CLIENT_SECRET
    topic = push.TOPIC
    push_service_account = push.SERVICE_ACCOUNT

    def __init__(self, clock: Clock = time.time, port: int = 0) -> None:
        self.clock = clock
        self.faults = Faults()
        self.prices = dict(PRICES)
        """Quota units by method, or by "method:format". Change it in place."""
        self.latency = 0.0
        """Real seconds added to each Gmail request."""
        self.round_trips = 0
        """HTTP requests to Gmail. A batch is one; signing in is none."""
        self.on_notify: list[Callable[[str, int], object]] = []
        """Each is given the address and history id when a watched mailbox changes."""

        self._listener = Listener(port, self._respond)
        self.url = f"http://127.0.0.1:{self._listener.port}"
        """The API root and the OpenID issuer."""
        self._lock = threading.Lock()
        self._mailboxes: dict[str, Mailbox] = {}
        self._oauth = oauth.OAuth(self.url, self._mailboxes, self.faults, clock)
        self._gmail = Gmail(self._oauth, self.faults, self.prices)
        self._notifier = push.Notifier(self.faults)
        self._pushes = push.PushSubscription(self.url, clock)
        self._publishers: list[Publisher] = []

    def start(self) -> Self:
        self._listener.start()
        return self

    def close(self) -> None:
        self._pushes.close()
        self._listener.close()

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *exception: object) -> None:
        self.close()

    def add_mailbox(
        self,
        address: str,
        name: str = "",
        aliases: Iterable[str] = (),
        units_per_minute: int | None = None,
    ) -> Mailbox:
        address = address.strip().lower()
        if address in self._mailboxes:
            raise ValueError(f"There is already a mailbox for {address}")
        mailbox = Mailbox(address, name, aliases, units_per_minute, self.clock, self._notify)
        self._mailboxes[address] = mailbox
        return mailbox

    def identify(self, address: str, **claims: str | None) -> None:
        """Set who signs in with an address: `sub` is the person; `hd=None` is a private one."""
        self._oauth.claims[address.strip().lower()] = claims

    def mailbox(self, address: str) -> Mailbox:
        return self._mailboxes[address.strip().lower()]

    @property
    def withheld_scopes(self) -> set[str]:
        """Scopes that the user unticks when asked for consent."""
        return self._oauth.withheld_scopes

    @withheld_scopes.setter
    def withheld_scopes(self, scopes: Iterable[str]) -> None:
        self._oauth.withheld_scopes = set(scopes)

    def grant(self, address: str, scopes: Iterable[str] = _USUAL_SCOPES) -> str:
        """A refresh token, as if the user had been through the consent page."""
        return self._oauth.refresh_token(self._oauth.consent(self.mailbox(address), scopes))

    def revoke(self, address: str) -> None:
        self._oauth.revoke(self.mailbox(address))

    def expire_access_tokens(self) -> None:
        self._oauth.expire_access_tokens()

    def push_to(self, url: str, audience: str = "") -> None:
        """POSTs signed pushes to `url`, which is also the audience unless one is given."""
        self._pushes.url, self._pushes.audience = url, audience

    def push_request(self, address: str, **claims: object) -> tuple[dict[str, str], bytes]:
        """The headers and body of a push for the mailbox as it is now. None drops a claim."""
        mailbox = self._mailboxes.get(address.strip().lower())
        history_id = mailbox.history_id if mailbox else 1
        return self._pushes.headers(claims), self._pushes.body(address, history_id)

    def publish_to(self, pubsub: Publisher) -> None:
        """Also publishes notifications to a `pubsub.PubSub`, for streaming pull."""
        self._publishers.append(pubsub)

    def flush_pushes(self, timeout: float = 10) -> bool:
        """Releases notifications that were held back. True once every push is acknowledged."""
        self._announce(self._notifier.release())
        return self._pushes.wait(timeout)

    def _notify(self, address: str, history_id: int) -> None:
        self._announce(self._notifier.due(address, history_id))

    def _announce(self, changes: list[tuple[str, int]]) -> None:
        for change in changes:
            self._pushes.publish(*change)
            for publisher in self._publishers:
                publisher.publish(push.notification(*change))
            for callback in list(self.on_notify):
                callback(*change)

    def _respond(self, request: Request) -> Response:
        if response := self._oauth.respond(request):
            return response
        with self._lock:
            self.round_trips += 1
        if self.latency:
            time.sleep(self.latency)
        return self._gmail.respond(request)
