import asyncio
import contextvars
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from index import byte_budget
from index.byte_budget import MIB, ByteBudget, OutOfRoom, request_scope


@pytest.fixture
def budget():
    budget = ByteBudget(100 * MIB, 100 * MIB)
    yield budget
    assert budget.reserved == 0


class Work(threading.Thread):
    """Reserves on a thread of its own, and holds until it is told to end."""

    def __init__(self, budget, user, megabytes):
        super().__init__(daemon=True)
        self.reservation = budget.reserve(user, megabytes * MIB)
        self.has_room, self.may_end = threading.Event(), threading.Event()
        before = in_the_pool(budget)
        self.start()
        while in_the_pool(budget) == before:
            time.sleep(0.001)

    def run(self):
        with self.reservation:
            self.has_room.set()
            self.may_end.wait(30)

    def end(self):
        assert self.has_room.wait(10)
        self.may_end.set()
        self.join()


def in_the_pool(budget):
    pool = budget._jobs
    with pool._lock:
        return len(pool._holders) + sum(map(len, pool._waiting.values()))


def has_room(budget, user, megabytes):
    try:
        with budget.reserve(user, int(megabytes * MIB), seconds=0):
            return True
    except OutOfRoom:
        return False


def test_one_user_gets_half_and_the_rest_stays_for_others(budget):
    first = Work(budget, "ada", 40)
    assert has_room(budget, "ada", 10) and not has_room(budget, "ada", 11)
    assert has_room(budget, "bo", 60) and not has_room(budget, "bo", 61)
    first.end()


def test_work_larger_than_the_pool_runs_alone_and_small_work_passes_it(budget):
    giant = Work(budget, "ada", 500)
    assert not has_room(budget, "bo", 1) and has_room(budget, "bo", 0.9)
    giant.end()


def test_users_take_turns_however_many_one_of_them_has_queued(budget):
    ada = [Work(budget, "ada", 90) for _ in range(4)]
    bo = Work(budget, "bo", 90)
    for work in (ada[0], ada[1], bo, ada[2], ada[3]):
        assert budget.reserved == 90 * MIB
        work.end()


def test_large_work_is_not_overtaken_for_ever(budget):
    small, large = Work(budget, "ada", 30), Work(budget, "bo", 90)
    assert not has_room(budget, "cy", 30)
    small.end()
    large.end()


def test_holders_that_all_want_more_all_finish(budget):
    all_hold = threading.Barrier(4)

    def work(user):
        with budget.reserve(user, 25 * MIB):
            all_hold.wait(10)
            with budget.reserve(user, 80 * MIB, seconds=10):
                return budget.reserved

    with ThreadPoolExecutor(4) as threads:
        assert max(threads.map(work, "abcd")) == 180 * MIB


def test_a_request_that_holds_all_can_wait_for_a_job(budget):
    with request_scope():
        budget.reserve_for_response("ada", 100 * MIB)
        Work(budget, "ada", 100).end()
        assert budget.reserved == 100 * MIB


def test_a_tool_that_outlives_its_request_leaves_nothing_reserved(budget):
    with request_scope():
        budget.reserve_for_response("ada", 10 * MIB)
        tool, reservation = contextvars.copy_context(), budget.reserve("ada", 20 * MIB)
        tool.run(reservation.__enter__)
    assert budget.reserved == 20 * MIB
    tool.run(budget.reserve_for_response, "ada", 5 * MIB)
    tool.run(reservation.__exit__, None, None, None)


def test_a_body_waits_and_is_then_refused_or_cancelled_without_a_trace(budget, monkeypatch):
    monkeypatch.setattr(byte_budget, "WAIT_SECONDS", 0.05)

    async def upload(user):
        with request_scope():
            await budget.reserve_for_body(user, 80 * MIB)

    async def crowd():
        with request_scope():
            await budget.reserve_for_body("ada", 80 * MIB)
            with pytest.raises(OutOfRoom, match="Try again"):
                await upload("bo")
            gone, patient = asyncio.create_task(upload("bo")), asyncio.create_task(upload("cy"))
            await asyncio.sleep(0)
            gone.cancel()
        await patient

    asyncio.run(crowd())


def test_a_crowd_never_passes_the_limit(budget):
    def work(seed):
        chance = random.Random(seed)
        with budget.reserve(chance.choice("abc"), chance.randint(1, 100) * MIB):
            time.sleep(0.0002)
            return budget.reserved

    with ThreadPoolExecutor(12) as threads:
        assert max(threads.map(work, range(300))) <= 100 * MIB
