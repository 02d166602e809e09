import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from ingest.gmail.quota import Quota
from ingest.provider import OverBudget
from tests.clock import SimulatedClock

RAW = "messages.get.raw"


def allowed(quota, call, count=1, urgent=False):
    try:
        quota.spend(call, count, urgent=urgent)
    except OverBudget:
        return False
    return True


def test_background_work_leaves_a_fifth_for_urgent_work():
    quota = Quota(6000, SimulatedClock())
    assert quota.affordable(RAW, urgent=False) == 80
    quota.spend(RAW, 80, urgent=False)
    assert not allowed(quota, "getProfile")
    assert quota.affordable(RAW, urgent=True) == 20
    quota.spend(RAW, 20, urgent=True)
    assert not allowed(quota, "getProfile", urgent=True)
    assert quota.used() == 6000


def test_a_refusal_says_when_enough_units_come_back():
    clock = SimulatedClock()
    quota = Quota(6000, clock)
    quota.spend(RAW, 10, urgent=True)
    clock.advance(20)
    quota.spend(RAW, 90, urgent=True)
    for count, seconds in [(10, 40), (11, 60)]:
        with pytest.raises(OverBudget) as refused:
            quota.spend(RAW, count, urgent=True)
        assert refused.value.seconds == seconds
        assert not refused.value.maybe_done
    clock.advance(40)
    assert allowed(quota, RAW, 10, urgent=True)


def test_a_cool_down_holds_back_urgent_work_and_is_never_shortened():
    clock = SimulatedClock()
    quota = Quota(6000, clock)
    quota.cool_down(30)
    quota.cool_down(5)
    assert quota.affordable("getProfile", urgent=True) == 0
    assert quota.wait("getProfile", urgent=True) == 30
    clock.advance(30)
    assert allowed(quota, "getProfile")


def test_single_prices_can_be_replaced():
    quota = Quota(15000, SimulatedClock(), {RAW: 5})
    assert (quota.price(RAW), quota.price("history.list")) == (5, 2)


@pytest.mark.parametrize("limit", [30, 60, 75, 100])
def test_a_tiny_limit_still_fetches_mail_between_polls(limit):
    clock = SimulatedClock()
    quota = Quota(limit, clock)
    fetched = 0
    for _ in range(20):
        allowed(quota, "history.list", urgent=True)
        if quota.affordable(RAW, urgent=False):
            quota.spend(RAW, urgent=False)
            fetched += 1
        clock.advance(30)
    assert 5 <= fetched <= 10


def test_no_minute_ever_holds_more_than_the_limit():
    chance, clock, spent = random.Random(1), SimulatedClock(), []
    quota = Quota(6000, clock)
    for _ in range(1000):
        call, count = chance.choice([RAW, "watch", "history.list"]), chance.randint(1, 25)
        urgent = chance.random() < 0.3
        fits = quota.affordable(call, urgent=urgent) >= count
        assert allowed(quota, call, count, urgent) == fits
        if fits:
            spent.append((clock(), quota.price(call) * count))
        assert sum(units for at, units in spent if at > clock() - 60) == quota.used() <= 6000
        clock.advance(chance.randint(0, 5))


def test_threads_cannot_overspend_together():
    quota = Quota(6000, SimulatedClock())
    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(lambda _: allowed(quota, RAW), range(400))) == 80
