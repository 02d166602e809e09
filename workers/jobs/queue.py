"""Runs jobs for inboxes on Dramatiq's worker threads.

A message says only "this job has work for this inbox". The work itself is stored before it is
announced, so a message may be lost or doubled without harm.
"""

import logging
import threading
import time
from collections.abc import Callable, Mapping

import dramatiq

from workers.jobs.broker import LOCAL_QUEUE, make_broker
from workers.tracebacks import type_and_place

log = logging.getLogger(__name__)

LOST_AFTER_SECONDS = 1.0
IDLE_MILLISECONDS = 100
"""How often an idle thread checks whether it should stop. Pickup does not wait for this."""

_Key = tuple[str, str]


class WorkQueue:
    def __init__(
        self,
        jobs: Mapping[str, Callable[[str], None]],
        *,
        redis_url: str | None = None,
        node_id: str = "local",
        threads: int = 8,
    ) -> None:
        self._jobs = dict(jobs)
        self._threads = threads
        self._broker = make_broker(redis_url, node_id)
        self._actors = {job: self._declare(job) for job in jobs}
        self._worker: dramatiq.Worker | None = None
        self._lock = threading.Lock()
        self._stopped = False
        self._waiting: dict[_Key, float] = {}
        """When each message now in the broker was posted."""
        self._running: set[_Key] = set()
        self._again: set[_Key] = set()
        self._newest_taken = float("-inf")

    def start(self) -> None:
        self._broker.open()
        worker = self._worker = dramatiq.Worker(
            self._broker, worker_threads=self._threads, worker_timeout=IDLE_MILLISECONDS
        )
        worker.start()
        # A Dramatiq thread that is told to stop before it has begun misses the order.
        while not all(t.running for t in worker.workers) or not all(
            t.running for t in worker.consumers.values()
        ):
            time.sleep(0.001)

    def stop(self) -> None:
        """Finish the jobs in hand and start no more. A stopped queue cannot be started again."""
        with self._lock:
            self._stopped = True
            worker, self._worker = self._worker, None
        if worker is None:
            return
        for consumer in worker.consumers.values():
            consumer.stop()
        self._broker.interrupt()
        worker.stop()
        self._broker.close()

    def announce(self, job: str, inbox_id: str) -> None:
        """Have the job run for this inbox, beginning some time after this call."""
        key = (job, inbox_id)
        actor = self._actors[job]
        with self._lock:
            if self._stopped:
                return
            if key in self._running:
                self._again.add(key)
            elif key not in self._waiting or self._seems_lost(self._waiting[key]):
                self._waiting[key] = time.monotonic()
                self._broker.post(actor.message(inbox_id))

    def backlog(self) -> int:
        """How many jobs are waiting or running."""
        with self._lock:
            return len(self._waiting) + len(self._running)

    def _seems_lost(self, posted_at: float) -> bool:
        # Age alone would double every message in a long queue. A lost one is also passed over:
        # a thread sits idle, or a later message has been taken.
        passed_over = len(self._running) < self._threads or posted_at < self._newest_taken
        return passed_over and time.monotonic() - posted_at > LOST_AFTER_SECONDS

    def _declare(self, job: str) -> "dramatiq.Actor[[str], None]":
        def run(inbox_id: str) -> None:
            self._run(job, inbox_id)

        return dramatiq.actor(actor_name=job, queue_name=LOCAL_QUEUE, broker=self._broker)(run)

    def _run(self, job: str, inbox_id: str) -> None:
        key = (job, inbox_id)
        with self._lock:
            if key in self._waiting:
                self._newest_taken = max(self._newest_taken, self._waiting.pop(key))
            # No announcement is lost here: one made during a run is kept in `_again`.
            if self._stopped or key in self._running:
                return
            self._running.add(key)
        try:
            self._jobs[job](inbox_id)
        except BaseException as error:
            # The text of an exception can quote mail.
            log.error("Job %s failed for inbox %s: %s", job, inbox_id, type_and_place(error))
        finally:
            with self._lock:
                self._running.remove(key)
                if key in self._again:
                    # To the back of the queue, so that one busy inbox cannot keep a thread.
                    self._again.remove(key)
                    self._waiting[key] = time.monotonic()
                    self._broker.post(self._actors[job].message(inbox_id))
