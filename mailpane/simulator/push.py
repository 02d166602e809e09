"""Notifications of change, and their delivery as Pub/Sub pushes."""

import base64
import heapq
import json
import threading
import time
from contextlib import closing
from datetime import UTC, datetime
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from itertools import count
from urllib.parse import urlsplit

from index.clock import Clock
from mailpane.simulator import signing
from mailpane.simulator.faults import Faults
from mailpane.simulator.wire import Json

PROJECT = "projects/mailpane-simulator"
TOPIC = f"{PROJECT}/topics/gmail"
SUBSCRIPTION = f"{PROJECT}/subscriptions/gmail"
SERVICE_ACCOUNT = "push@mailpane-simulator.example"
_ACKNOWLEDGED = (102, 200, 201, 202, 204)
_ACK_DEADLINE_SECONDS = 10
_FIRST_RETRY_SECONDS = 0.1
_LONGEST_RETRY_SECONDS = 10


def notification(address: str, history_id: int) -> bytes:
    # Gmail has been seen to send the id both as a number and as a string.
    position = str(history_id) if history_id % 2 else history_id
    return json.dumps({"emailAddress": address, "historyId": position}).encode()


class Notifier:
    """Drops, doubles and reorders notifications as the faults ask."""

    def __init__(self, faults: Faults) -> None:
        self._faults = faults
        self._lock = threading.Lock()
        self._held: list[tuple[str, int]] = []

    def due(self, address: str, history_id: int) -> list[tuple[str, int]]:
        """What goes out now. A notification that is held back follows the next that is not."""
        with self._lock:
            copies, hold = self._faults.fate_of_push()
            self._held += [(address, history_id)] * copies
            return [] if hold or not copies else self.release()

    def release(self) -> list[tuple[str, int]]:
        held, self._held = self._held, []
        return held[::-1]


class PushSubscription:
    """POSTs notifications from a thread, again and again until they are acknowledged."""

    def __init__(self, issuer: str, clock: Clock) -> None:
        self.url = ""
        self.audience = ""
        self._issuer = issuer
        self._clock = clock
        self._serial = count(1)
        self._changed = threading.Condition()
        self._waiting: list[tuple[float, float, bytes]] = []
        self._unacknowledged = 0
        self._closed = False
        self._thread = threading.Thread(target=self._run, name="simulator-push", daemon=True)

    def headers(self, claims: Json) -> dict[str, str]:
        usual = {
            "iss": self._issuer,
            "aud": self.audience or self.url or None,
            "azp": "100000000000000000001",
            "sub": "100000000000000000001",
            "email": SERVICE_ACCOUNT,
            "email_verified": True,
        }
        token = signing.sign(usual | claims, self._clock())
        return {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

    def body(self, address: str, history_id: int) -> bytes:
        id = str(next(self._serial))
        now = datetime.fromtimestamp(self._clock(), UTC).isoformat().replace("+00:00", "Z")
        message = {
            "data": base64.b64encode(notification(address, history_id)).decode(),
            "messageId": id,
            "message_id": id,
            "publishTime": now,
            "publish_time": now,
        }
        return json.dumps({"message": message, "subscription": SUBSCRIPTION}).encode()

    def publish(self, address: str, history_id: int) -> None:
        with self._changed:
            if not self.url or self._closed:
                return
            if not self._thread.is_alive():
                self._thread.start()
            self._unacknowledged += 1
            self._enqueue(self.body(address, history_id), 0)

    def wait(self, timeout: float) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: not self._unacknowledged, timeout)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _enqueue(self, body: bytes, delay: float) -> None:
        heapq.heappush(self._waiting, (time.monotonic() + delay, delay, body))
        self._changed.notify_all()

    def _next(self) -> tuple[float, bytes] | None:
        with self._changed:
            while not self._closed:
                wait = self._waiting[0][0] - time.monotonic() if self._waiting else None
                if wait is not None and wait <= 0:
                    return heapq.heappop(self._waiting)[1:]
                self._changed.wait(wait)
            return None

    def _run(self) -> None:
        while push := self._next():
            delay, body = push
            acknowledged = self._post(body)
            with self._changed:
                if acknowledged:
                    self._unacknowledged -= 1
                    self._changed.notify_all()
                else:
                    longer = max(2 * delay, _FIRST_RETRY_SECONDS)
                    self._enqueue(body, min(longer, _LONGEST_RETRY_SECONDS))

    def _post(self, body: bytes) -> bool:
        url = urlsplit(self.url)
        connect = HTTPSConnection if url.scheme == "https" else HTTPConnection
        target = url._replace(scheme="", netloc="").geturl() or "/"
        try:
            with closing(connect(url.netloc, timeout=_ACK_DEADLINE_SECONDS)) as connection:
                connection.request("POST", target, body, self.headers({}))
                response = connection.getresponse()
                response.read()
                return response.status in _ACKNOWLEDGED
        except (OSError, HTTPException):
            return False
