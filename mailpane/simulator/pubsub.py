"""One Pub/Sub subscription over gRPC, enough for Google's client to pull from."""

import secrets
import threading
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count
from typing import Any, Self

import grpc
from google.protobuf.empty_pb2 import Empty
from google.pubsub_v1 import types

from mailpane.simulator.push import SUBSCRIPTION

_POLL_SECONDS = 0.05


class PubSub:
    """Set PUBSUB_EMULATOR_HOST to `host`. A message comes again until it is acknowledged."""

    subscription = SUBSCRIPTION

    def __init__(self) -> None:
        self.acked = 0
        self._serial = count(1)
        self._changed = threading.Condition()
        self._waiting: deque[Any] = deque()
        self._leases: dict[str, tuple[Any, float]] = {}
        handlers = {
            "StreamingPull": grpc.stream_stream_rpc_method_handler(
                self._pull,
                types.StreamingPullRequest.deserialize,
                types.StreamingPullResponse.serialize,
            ),
            "Acknowledge": grpc.unary_unary_rpc_method_handler(
                self._acknowledge, types.AcknowledgeRequest.deserialize, Empty.SerializeToString
            ),
            "ModifyAckDeadline": grpc.unary_unary_rpc_method_handler(
                self._extend, types.ModifyAckDeadlineRequest.deserialize, Empty.SerializeToString
            ),
        }
        service = grpc.method_handlers_generic_handler("google.pubsub.v1.Subscriber", handlers)
        self._server = grpc.server(ThreadPoolExecutor(16), [service])
        self.host = f"127.0.0.1:{self._server.add_insecure_port('127.0.0.1:0')}"

    def start(self) -> Self:
        self._server.start()
        return self

    def close(self) -> None:
        self._server.stop(grace=None).wait()

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *exception: object) -> None:
        self.close()

    def publish(self, data: bytes) -> None:
        message = types.PubsubMessage(
            data=data, message_id=str(next(self._serial)), publish_time=datetime.now(UTC)
        )
        with self._changed:
            self._waiting.append(message)
            self._changed.notify_all()

    def _pull(self, requests: Iterator[Any], context: Any) -> Iterator[Any]:
        opening = next(requests, None)
        if opening is None or opening.subscription != self.subscription:
            context.abort(grpc.StatusCode.NOT_FOUND, "Subscription does not exist")
            return
        threading.Thread(target=self._drain, args=(requests,), daemon=True).start()
        while context.is_active():
            if received := self._lease(opening.stream_ack_deadline_seconds, context):
                yield types.StreamingPullResponse(received_messages=received)

    @staticmethod
    def _drain(requests: Iterator[Any]) -> None:
        """The rest of the stream is heartbeats: Google's client acknowledges by unary calls."""
        with suppress(grpc.RpcError):
            deque(requests, maxlen=0)

    def _lease(self, seconds: float, context: Any) -> list[Any]:
        with self._changed:
            if not self._waiting:
                self._changed.wait(_POLL_SECONDS)
            now = time.monotonic()
            for ack_id in [id for id, (_, deadline) in self._leases.items() if deadline <= now]:
                self._waiting.append(self._leases.pop(ack_id)[0])
            received = []
            while self._waiting and context.is_active():
                ack_id, message = secrets.token_hex(8), self._waiting.popleft()
                self._leases[ack_id] = message, now + seconds
                received.append(types.ReceivedMessage(ack_id=ack_id, message=message))
            return received

    def _acknowledge(self, request: Any, context: Any) -> Any:
        with self._changed:
            self.acked += sum(self._leases.pop(id, None) is not None for id in request.ack_ids)
        return Empty()

    def _extend(self, request: Any, context: Any) -> Any:
        """A deadline of zero hands the message back."""
        deadline = time.monotonic() + request.ack_deadline_seconds
        with self._changed:
            for id in self._leases.keys() & set(request.ack_ids):
                message, _ = self._leases[id]
                if request.ack_deadline_seconds:
                    self._leases[id] = message, deadline
                else:
                    del self._leases[id]
                    self._waiting.append(message)
            self._changed.notify_all()
        return Empty()
