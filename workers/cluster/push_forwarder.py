"""Passing Gmail's notifications on to the nodes that own the account."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from urllib.parse import urlencode

from index.errors import Unavailable
from workers.cluster.cluster import Cluster


class PushForwarder:
    """Forwards in the background and never retries, because every inbox is polled too."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._threads = ThreadPoolExecutor(8, "push-forwarder")
        self._lock = threading.Lock()
        self._waiting: set[str] = set()

    def forward(self, address: str) -> None:
        with self._lock:
            if address not in self._waiting and self._cluster.others():
                self._waiting.add(address)
                self._threads.submit(self._tell_owners, address)

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)

    def _tell_owners(self, address: str) -> None:
        with self._lock:
            self._waiting.remove(address)
        owners = self._cluster.nodes.owners_of_account(address)
        path = f"/notify?{urlencode({'address': address})}"
        for member in self._cluster.others():
            if member.id in owners:
                with (
                    suppress(Unavailable),
                    self._cluster.peers.ask(member, "POST", path, seconds=1),
                ):
                    pass
