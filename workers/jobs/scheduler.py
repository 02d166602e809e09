"""Runs each inbox's jobs when they are due, and the node's chores at their intervals."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import count

from index.clock import MINUTE, Clock
from workers.inboxes.mailbox import Job, Mailbox
from workers.inboxes.mailboxes import Mailboxes
from workers.inboxes.task import PeriodicTask
from workers.jobs.queue import WorkQueue
from workers.options import NodeOptions
from workers.tracebacks import type_and_place

log = logging.getLogger(__name__)

TICK_SECONDS = 0.1
CLOSE_FILES_AFTER = 5 * MINUTE
TICKS_TO_CLOSE = 500
"""Closing an inbox takes milliseconds, so each tick looks at only one inbox in this many."""

_BACKGROUND: Job = "reread"
"""This job has one thread to itself, so that however much it has to do, no other waits."""

Step = Callable[[Mailbox], None]


@dataclass
class _Chore:
    run: Callable[[], object]
    seconds: float
    due_at: float = 0


class Scheduler:
    """The timer and the worker threads. Until it is started, jobs run only through `catch_up`."""

    def __init__(
        self, mailboxes: Mailboxes, options: NodeOptions, clock: Clock, may_work: Callable[[], bool]
    ) -> None:
        self._mailboxes = mailboxes
        self._options = options
        self._clock = clock
        self._may_work = may_work
        self._jobs: dict[Job, tuple[Step, ...]] = {}
        self._chores: list[_Chore] = []
        self._queue: WorkQueue | None = None
        self._background = WorkQueue(
            {_BACKGROUND: partial(self._run_queued, _BACKGROUND)}, threads=1
        )
        self._stopping = threading.Event()
        self._timer = threading.Thread(target=self._tick_until_stopped, name="timer", daemon=True)

    @property
    def is_started(self) -> bool:
        return self._queue is not None

    @property
    def queued_jobs(self) -> int:
        return self._queue.backlog() if self._queue else 0

    def define(self, job: Job, *steps: Step) -> None:
        self._jobs[job] = steps

    def every(self, seconds: float, chore: Callable[[], object]) -> None:
        """Run a short chore on the timer's thread: at the start, and then at this interval."""
        self._chores.append(_Chore(chore, seconds))

    def start(self) -> None:
        queue = WorkQueue(
            {job: partial(self._run_queued, job) for job in self._jobs if job != _BACKGROUND},
            redis_url=self._options.redis_url,
            node_id=self._options.node_id,
            threads=self._options.worker_threads,
        )
        queue.start()
        self._background.start()
        self._queue = queue
        self._timer.start()

    def stop(self) -> None:
        self._stopping.set()
        if self._queue:
            self._timer.join()
            self._queue.stop()
            self._background.stop()
        for mailbox in self._mailboxes.all():
            if mailbox.index.files.damage and not self._queue:
                self._run("repair", mailbox)  # Or the next command would meet it again.
            # A command that ends now should not leave its change waiting for the next start.
            if mailbox.index.overlay and not mailbox.label_changes.failures:
                mailbox.label_changes.wake()
                self._run("drain", mailbox)

    def announce(self, job: Job, inbox_id: str) -> None:
        if self._queue:
            (self._background if job == _BACKGROUND else self._queue).announce(job, inbox_id)

    def run_soon(self, job: Job, mailbox: Mailbox, task: PeriodicTask) -> None:
        """For a caller who waits on the result. With no worker threads, it runs on this one."""
        mailbox.wake(task)
        if not self.is_started:
            self._run(job, mailbox)

    def catch_up(self, user_id: str, seconds: float) -> None:
        """Do a user's due work on this thread, until there is none or the time is up."""
        deadline = time.monotonic() + seconds
        while due := [
            (job, mailbox)
            for mailbox in self._mailboxes.of(user_id)
            for job in self._jobs
            if mailbox.is_due(job)
        ]:
            for job, mailbox in due:
                self._run(job, mailbox)
            if time.monotonic() >= deadline:
                return

    def _run_queued(self, job: Job, inbox_id: str) -> None:
        if (mailbox := self._mailboxes.get(inbox_id)) and self._may_work():
            self._run(job, mailbox)
            mailbox.wake()

    def _run(self, job: Job, mailbox: Mailbox) -> None:
        for step in self._jobs[job]:
            if not mailbox.is_removed:
                step(mailbox)

    def _tick_until_stopped(self) -> None:
        for tick in count():
            if self._stopping.wait(TICK_SECONDS):
                return
            try:
                self._tick(tick)
            except Exception as error:
                log.error("The timer failed: %s", type_and_place(error))

    def _tick(self, tick: int) -> None:
        """Announces all due work each time, so a message that the queue lost only delays it."""
        mailboxes, now = self._mailboxes.all(), self._clock()
        for mailbox in mailboxes:
            if mailbox.has_task_due(now):
                mailbox.wake()
        for mailbox in mailboxes[tick % TICKS_TO_CLOSE :: TICKS_TO_CLOSE]:
            mailbox.index.close_if_idle(CLOSE_FILES_AFTER)
        for chore in self._chores:
            if chore.due_at <= time.monotonic():
                chore.due_at = time.monotonic() + chore.seconds
                chore.run()
