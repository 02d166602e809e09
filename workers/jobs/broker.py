"""Dramatiq brokers for one node: in memory, or on Redis with memory to fall back on.

Neither has middleware or delayed messages. Retries and due times live in the state database.
"""

import hashlib
import logging
import re
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from queue import Queue, SimpleQueue
from typing import Any

from dramatiq import Consumer, Message, MessageProxy
from dramatiq.brokers.stub import StubBroker
from dramatiq.errors import BrokerConnectionError, DecodeError

log = logging.getLogger(__name__)

LOCAL_QUEUE = "local"
NAMESPACE = "mailpane"
BLOCK_SECONDS = 0.5
"""How long an idle consumer waits in Redis for a wake-up before it looks at the queue anyway."""
SOCKET_SECONDS = 1.5
RECONNECT_SECONDS = 1.0


class MemoryBroker(StubBroker):
    def __init__(self) -> None:
        super().__init__(middleware=[])
        self.declare_queue(LOCAL_QUEUE)

    def declare_queue(self, queue_name: str) -> None:
        # Without the delay queue that Dramatiq would add, and the thread that would poll it.
        if queue_name not in self.queues:
            self.queues[queue_name] = Queue()

    def open(self) -> None:
        """Called before the worker starts."""

    def post(self, message: Message[Any]) -> None:
        """Queue a message without blocking or raising."""
        self.enqueue(message)

    def interrupt(self) -> None:
        """Called when the worker is about to stop."""


class NodeRedisBroker(MemoryBroker):
    """Sends through this node's own Redis queue, and through memory while Redis is away."""

    def __init__(self, url: str, node_id: str) -> None:
        import redis
        from dramatiq.brokers.redis import RedisBroker
        from redis.backoff import NoBackoff
        from redis.retry import Retry

        super().__init__()
        self.queue_name = node_queue(node_id)
        self.declare_queue(self.queue_name)
        self._wake_key = f"{NAMESPACE}-wake:{self.queue_name}"
        self._client = redis.Redis.from_url(
            url,
            socket_timeout=SOCKET_SECONDS,
            socket_connect_timeout=SOCKET_SECONDS,
            retry=Retry(NoBackoff(), 0),
        )
        self._redis = RedisBroker(client=self._client, middleware=[], namespace=NAMESPACE)
        # With no timeout, Dramatiq's consumer does not sleep on an empty queue. Its sleeps would
        # add 300 ms to a typical pickup, so `take` waits for a wake-up instead.
        self._incoming = self._redis.consume(self.queue_name, prefetch=1, timeout=0)
        self._redis_errors = (redis.RedisError, BrokerConnectionError)
        self._failed_at: float | None = None
        self._stopping = threading.Event()
        self._outgoing: SimpleQueue[Message[Any] | None] = SimpleQueue()
        self._courier = threading.Thread(target=self._carry, name="redis-courier", daemon=True)

    def open(self) -> None:
        self._courier.start()

    def post(self, message: Message[Any]) -> None:
        # Handed to a thread, so that a Redis that hangs never holds up a request.
        self._outgoing.put(message)

    def consume(self, queue_name: str, prefetch: int = 1, timeout: int = 100) -> Consumer:
        if queue_name == self.queue_name:
            return _RedisConsumer(self, prefetch, timeout / 1000)
        return super().consume(queue_name, prefetch, timeout)

    def interrupt(self) -> None:
        self._stopping.set()
        self._outgoing.put(None)

    def close(self) -> None:
        self._courier.join(SOCKET_SECONDS)
        self._client.close()

    def take(self) -> MessageProxy | None:
        """The next message, or None after a short wait.

        It is acknowledged at once. Dramatiq would take over a minute to redeliver what a dead
        process held, and the sweep finds that work within a second of the restart.
        """
        try:
            if (message := next(self._incoming)) is not None:
                self._incoming.ack(message)
                return message
            if not self._stopping.is_set():
                self._client.blpop([self._wake_key], BLOCK_SECONDS)
        except (DecodeError, KeyError, TypeError, AttributeError):
            pass  # Something in the queue is not a message of ours.
        except self._redis_errors as error:
            self._note_failure(error)
            self._stopping.wait(RECONNECT_SECONDS)
        return None

    def send(self, message: Message[Any]) -> bool:
        if self._failed_at and time.monotonic() - self._failed_at < RECONNECT_SECONDS:
            return False
        try:
            self._redis.enqueue(message.copy(queue_name=self.queue_name))
            self._wake()
        except self._redis_errors as error:
            self._note_failure(error)
            return False
        if self._failed_at:
            self._failed_at = None
            log.info("Redis is back.")
        return True

    def _carry(self) -> None:
        while (message := self._outgoing.get()) is not None:
            if not self.send(message):
                self.enqueue(message)
        with suppress(*self._redis_errors):
            self._wake()

    def _wake(self) -> None:
        commands = self._client.pipeline(transaction=False)
        commands.lpush(self._wake_key, 1)
        commands.ltrim(self._wake_key, 0, 0)
        commands.execute()

    def _note_failure(self, error: Exception) -> None:
        if self._failed_at is None:
            log.warning("Redis failed (%s). Work is queued in memory.", type(error).__name__)
        self._failed_at = time.monotonic()


class _RedisConsumer(Consumer):
    def __init__(self, broker: NodeRedisBroker, prefetch: int, timeout: float) -> None:
        self._broker = broker
        self._room = threading.Semaphore(prefetch)
        self._timeout = timeout

    def __next__(self) -> MessageProxy | None:
        if not self._room.acquire(timeout=self._timeout):
            return None
        message = self._broker.take()
        if message is None:
            self._room.release()
        return message

    def ack(self, message: MessageProxy) -> None:
        self._room.release()

    def nack(self, message: MessageProxy) -> None:
        self._room.release()

    def requeue(self, messages: Iterable[MessageProxy]) -> None:
        for message in messages:
            self._broker.send(message.copy())


def node_queue(node_id: str) -> str:
    """A name that Dramatiq accepts, and that no other node id shares."""
    digest = hashlib.sha256(node_id.encode()).hexdigest()[:8]
    return f"node-{re.sub(r'[^A-Za-z0-9_-]', '-', node_id)}-{digest}"


def make_broker(redis_url: str | None, node_id: str) -> MemoryBroker:
    return NodeRedisBroker(redis_url, node_id) if redis_url else MemoryBroker()
