"""Signing and posting deliveries, on threads of their own: a receiver may take ten seconds."""

import hmac
import logging
import threading
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from index.clock import MINUTE, Clock
from index.errors import Refusal
from index.state.cipher import Cipher
from index.state.webhooks import Delivery, DeliveryQueue, Subscription, WebhookStore
from workers.safe_http import SafeHttp
from workers.tracebacks import type_and_place
from workers.webhooks.events import NEW_MESSAGE

log = logging.getLogger(__name__)

RETRY_WAITS = (30, 60, 120, 240, 480)
OUTCOMES = ("delivered", "retried", "abandoned")
THREADS = 64
THREADS_PER_USER = 8
POLL_SECONDS = 0.5
POLL_SECONDS_AFTER_FAILURE = 5
_POSTS_PER_TURN = 20


def signature(secret: str, timestamp: str, body: bytes) -> str:
    return "sha256=" + hmac.digest(secret.encode(), f"{timestamp}.".encode() + body, "sha256").hex()


class WebhookSender:
    """Posts the deliveries that are due, and retries those that fail."""

    def __init__(
        self,
        store: WebhookStore,
        user_of: Callable[[str], str | None],
        cipher: Cipher,
        web: SafeHttp,
        clock: Clock,
    ) -> None:
        """`user_of` gives an inbox's user, or None if this node must not post for that inbox."""
        self.web = web
        self.outcomes = dict.fromkeys(OUTCOMES, 0)
        self._store = store
        self._user_of = user_of
        self._cipher = cipher
        self._clock = clock
        self._lock = threading.Lock()
        self._busy: dict[DeliveryQueue, str] = {}
        """The user of each queue that has a thread."""
        self._turns: Counter[DeliveryQueue] = Counter()
        self._wake = threading.Event()
        self._stopping = False
        self._dispatcher = threading.Thread(target=self._dispatch, name="webhooks", daemon=True)

    def start(self) -> None:
        self._dispatcher.start()

    def stop(self) -> None:
        """Finish the posts that have begun. The rest wait in the database."""
        self._stopping = True
        self.wake()
        if self._dispatcher.is_alive():
            self._dispatcher.join()

    def wake(self) -> None:
        self._wake.set()

    def deliver_due(self) -> None:
        """Make every attempt that is due, on this thread."""
        for queue in self._store.due_queues(self._clock()):
            while self._attempt(queue) is not None:
                pass

    def _dispatch(self) -> None:
        with ThreadPoolExecutor(THREADS, "webhook") as threads:
            while not self._stopping:
                self._wake.clear()
                try:
                    for queue in self._take_queues():
                        threads.submit(self._work, queue)
                except Exception as error:
                    log.error("Webhooks could not be looked up: %s", type_and_place(error))
                    self._wake.wait(POLL_SECONDS_AFTER_FAILURE)
                self._wake.wait(POLL_SECONDS)

    def _take_queues(self) -> list[DeliveryQueue]:
        due = self._store.due_queues(self._clock())
        taken = []
        with self._lock:
            self._turns = Counter({queue: self._turns[queue] for queue in due})
            users = Counter(self._busy.values())
            # Queues take turns, or the backlogs of slow receivers would keep every thread.
            for queue in sorted(due, key=self._turns.__getitem__):
                user_id = self._user_of(queue.inbox_id)
                if user_id is None or queue in self._busy or len(self._busy) >= THREADS:
                    continue
                if users[user_id] < THREADS_PER_USER:
                    users[user_id] += 1
                    self._turns[queue] += 1
                    self._busy[queue] = user_id
                    taken.append(queue)
        return taken

    def _work(self, queue: DeliveryQueue) -> None:
        tried = False
        try:
            began = self._clock()
            for _ in range(_POSTS_PER_TURN):
                if self._stopping or self._attempt(queue) is None:
                    break
                tried = True
                if self._clock() - began > 1:
                    break
        except Exception as error:
            log.error("Webhook %s failed: %s", queue.subscription_id, type_and_place(error))
        finally:
            with self._lock:
                del self._busy[queue]
            if tried:
                self.wake()

    def _attempt(self, queue: DeliveryQueue) -> str | None:
        """Post the queue's next delivery. Returns the outcome, or None if nothing was due."""
        now = self._clock()
        claimed = (
            self._store.claim(queue, now, now + MINUTE) if self._user_of(queue.inbox_id) else None
        )
        if claimed is None:
            return None
        delivery = claimed[0]
        error = self._post(*claimed)
        now, retry_at, outcome = self._clock(), None, "delivered"
        if error and delivery.attempts <= len(RETRY_WAITS):
            retry_at, outcome = now + RETRY_WAITS[delivery.attempts - 1], "retried"
        elif error:
            outcome = "abandoned"
            log.warning("Delivery %s was given up. %s", delivery.id, error)
        self._store.settle(delivery, now, error, retry_at)
        with self._lock:
            self.outcomes[outcome] += 1
        return outcome

    def _post(self, delivery: Delivery, subscription: Subscription) -> str | None:
        """Returns the reason if the post failed."""
        secret = self._cipher.unseal(subscription.sealed_secret, str)
        text = self._cipher.unseal(delivery.sealed_body, str)
        if secret is None or text is None:
            return "The server's SECRET_KEY has changed. Rotate this subscription's secret."
        body, timestamp = text.encode(), str(int(self._clock()))
        headers = {
            "Content-Type": "application/json",
            "X-Webhook-Signature": signature(secret, timestamp, body),
            "X-Webhook-Timestamp": timestamp,
            "X-Webhook-Event-Id": delivery.event_id,
            "X-Webhook-Event-Type": NEW_MESSAGE,
            "X-Webhook-Delivery-Id": delivery.id,
        }
        try:
            status = self.web.post(subscription.url, body, headers)
        except Refusal as refusal:
            return str(refusal)
        return None if 200 <= status < 300 else f"The receiver answered with status {status}."
