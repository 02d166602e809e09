import signal
import threading
import time
from queue import SimpleQueue

import pytest
import redis

from tests.pane import wait_until
from tests.programs import RedisServer, redis_url  # noqa: F401
from workers.jobs import queue as queue_module
from workers.jobs.broker import NAMESPACE, node_queue
from workers.jobs.queue import WorkQueue

PATIENCE = 20


class Job:
    """Reports each run as it begins. Runs for inboxes named "held…" wait for `release`."""

    def __init__(self):
        self.begun = SimpleQueue()
        self.release = threading.Event()
        self.finished = []

    def __call__(self, inbox_id):
        self.begun.put(inbox_id)
        if inbox_id.startswith("held"):
            self.release.wait(PATIENCE)
        self.finished.append(inbox_id)

    def next(self):
        return self.begun.get(timeout=PATIENCE)


def settle(queue):
    wait_until(lambda: queue.backlog() == 0)


@pytest.fixture(params=["memory", "redis"])
def url(request):
    return request.getfixturevalue("redis_url") if request.param == "redis" else None


@pytest.fixture
def job():
    return Job()


@pytest.fixture
def start():
    queues = []

    def start(url, threads=2, node_id="node 1.example", **jobs):
        queues.append(WorkQueue(jobs, redis_url=url, node_id=node_id, threads=threads))
        queues[-1].start()
        return queues[-1]

    yield start
    for queue in queues:
        queue.stop()


def test_announcements_of_waiting_work_are_merged_however_long_it_waits(
    url, start, job, monkeypatch
):
    queue = start(url, threads=1, sync=job)
    queue.announce("sync", "held")
    assert job.next() == "held"
    monkeypatch.setattr(queue_module, "LOST_AFTER_SECONDS", 0)
    for _ in range(50):
        queue.announce("sync", "a")
    queue.announce("sync", "last")
    job.release.set()
    settle(queue)
    assert job.finished == ["held", "a", "last"]


def test_announcements_during_a_run_give_one_more_run_and_hold_no_thread(url, start, job):
    queue = start(url, sync=job)
    queue.announce("sync", "held")
    assert job.next() == "held"
    for _ in range(10):
        queue.announce("sync", "held")
    queue.announce("sync", "other")
    assert job.next() == "other"
    job.release.set()
    settle(queue)
    assert sorted(job.finished) == ["held", "held", "other"]


def test_different_jobs_run_for_one_inbox_at_once(url, start, job):
    queue = start(url, sync=job, drain=job)
    queue.announce("sync", "held")
    queue.announce("drain", "held")
    assert [job.next(), job.next(), job.finished] == ["held", "held", []]
    job.release.set()


def test_in_a_storm_runs_never_overlap_and_the_last_announcement_is_served(url, start):
    inboxes = [f"inbox-{number}" for number in range(5)]
    locks = {inbox: threading.Lock() for inbox in inboxes}
    stored, served, overlaps = {}, {}, []

    def sync(inbox):
        if not locks[inbox].acquire(blocking=False):
            overlaps.append(inbox)
        served[inbox] = stored[inbox]
        time.sleep(0.001)
        locks[inbox].release()

    queue = start(url, threads=8, sync=sync)
    for version in range(300):
        for inbox in inboxes:
            stored[inbox] = version
            queue.announce("sync", inbox)
        time.sleep(0.0003)
    settle(queue)
    assert (served, overlaps) == (stored, [])


def test_a_failed_job_is_logged_without_its_text_and_not_retried(url, start, caplog):
    runs = []

    def broken(inbox_id):
        runs.append(inbox_id)
        raise ValueError("Subject: test results")

    queue = start(url, threads=1, sync=broken)
    for _ in range(2):
        queue.announce("sync", "a")
        settle(queue)
    assert runs == ["a", "a"]
    assert "ValueError at test_queue.py" in caplog.text
    assert "test results" not in caplog.text


def test_stop_finishes_the_job_in_hand_and_starts_no_other(url, start, job):
    before = set(threading.enumerate())
    queue = start(url, threads=1, sync=job)
    queue.announce("sync", "held")
    assert job.next() == "held"
    queue.announce("sync", "waiting")
    threading.Timer(0.2, job.release.set).start()
    queue.stop()
    assert job.finished == ["held"]
    queue.announce("sync", "late")
    wait_until(lambda: set(threading.enumerate()) <= before)


def test_work_announced_before_the_start_is_done(url, job):
    queue = WorkQueue({"sync": job}, redis_url=url, node_id="n", threads=1)
    queue.announce("sync", "a")
    queue.start()
    assert job.next() == "a"
    queue.stop()


def test_nodes_keep_to_their_own_work(url, start):
    jobs = {node: Job() for node in ("a.b", "a-b")}
    queues = {node: start(url, node_id=node, sync=job) for node, job in jobs.items()}
    for _ in range(10):
        for node, queue in queues.items():
            queue.announce("sync", node)
            assert jobs[node].next() == node


def crowd(queue, job, client):
    """Fill the one thread and its prefetch, so that "lost" has to wait in Redis."""
    queue.announce("sync", "held")
    assert job.next() == "held"
    for inbox in ("b", "c", "lost"):
        queue.announce("sync", inbox)
    key = f"{NAMESPACE}:{node_queue('n')}.msgs"
    wait_until(lambda: any(b'"lost"' in message for message in client.hvals(key)))


def test_work_flushed_from_redis_is_done_when_announced_again(redis_url, start, job, monkeypatch):  # noqa: F811
    monkeypatch.setattr(queue_module, "LOST_AFTER_SECONDS", 0.2)
    queue = start(redis_url, threads=1, node_id="n", sync=job)
    with redis.Redis.from_url(redis_url) as client:
        crowd(queue, job, client)
        client.flushall()
    job.release.set()
    wait_until(lambda: queue.announce("sync", "lost") or "lost" in job.finished)


def test_work_left_in_redis_is_done_after_a_restart(redis_url, start, job):  # noqa: F811
    queue = start(redis_url, threads=1, node_id="n", sync=job)
    with redis.Redis.from_url(redis_url) as client:
        crowd(queue, job, client)
    threading.Timer(0.2, job.release.set).start()
    queue.stop()
    assert "lost" not in job.finished
    start(redis_url, node_id="n", sync=job)
    wait_until(lambda: "lost" in job.finished)


def test_work_is_done_while_redis_is_down_and_goes_through_it_once_it_is_back(start, job):
    server = RedisServer()
    queue = start(server.url, sync=job)
    queue.announce("sync", "a")
    assert job.next() == "a"
    with server, redis.Redis.from_url(server.url) as client:

        def through_redis():
            queue.announce("sync", "b")
            settle(queue)
            return "cmdstat_hset" in client.info("commandstats")

        wait_until(through_redis)
    wait_until(lambda: queue.announce("sync", "c") or "c" in job.finished)


def test_work_is_done_while_redis_hangs(start, job):
    with RedisServer() as server:
        queue = start(server.url, sync=job)
        server.process.send_signal(signal.SIGSTOP)
        queue.announce("sync", "a")
        assert job.next() == "a"
