"""Gmail's notifications by streaming pull, for hosts that Pub/Sub cannot post to."""

import logging
import threading
import time
from collections.abc import Callable
from typing import Any

from ingest.gmail.push import notified_address

log = logging.getLogger(__name__)

FIRST_PAUSE_SECONDS = 1.0
LONGEST_PAUSE_SECONDS = 60.0
STOP_SECONDS = 3.0


def _default_client() -> Any:
    from google.cloud import pubsub_v1

    return pubsub_v1.SubscriberClient()


class Puller:
    def __init__(
        self,
        subscription: str,
        on_address: Callable[[str], None],
        *,
        make_client: Callable[[], Any] = _default_client,
    ) -> None:
        self._subscription = subscription
        self._on_address = on_address
        self._make_client = make_client
        self._stopping = threading.Event()
        self._wake = threading.Event()
        self._thread = threading.Thread(target=self._run, name="pubsub-pull", daemon=True)

    def start(self) -> None:
        """Returns at once. Missing credentials or a bad subscription are logged and tried again."""
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._wake.set()
        if self._thread.is_alive():
            self._thread.join(STOP_SECONDS)

    def _run(self) -> None:
        pause = FIRST_PAUSE_SECONDS
        while not self._stopping.is_set():
            began = time.monotonic()
            try:
                self._pull()
            except Exception as error:
                log.warning(
                    "Pulling from %s failed (%s). Polling goes on, and the pull will be restarted.",
                    self._subscription,
                    type(error).__name__,
                )
            if time.monotonic() - began > LONGEST_PAUSE_SECONDS:
                pause = FIRST_PAUSE_SECONDS
            self._stopping.wait(pause)
            pause = min(pause * 2, LONGEST_PAUSE_SECONDS)

    def _pull(self) -> None:
        wake = self._wake = threading.Event()
        with self._make_client() as client:
            stream = client.subscribe(self._subscription, self._receive)
            stream.add_done_callback(lambda _: wake.set())
            if not self._stopping.is_set():
                wake.wait()
            if not stream.done():
                stream.cancel()
            # The library rides out passing errors itself. A fatal one shows only here.
            stream.result(STOP_SECONDS)

    def _receive(self, message: Any) -> None:
        try:
            if address := notified_address(message.data):
                self._on_address(address)
        except Exception as error:
            log.warning("A notification was dropped (%s).", type(error).__name__)
        # Always acknowledged: a redelivery would only fail again, and polling covers the loss.
        message.ack()
