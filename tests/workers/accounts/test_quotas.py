from contextlib import suppress

import pytest

from ingest.provider import OverBudget
from tests.clock import SimulatedClock
from tests.pane import mail
from workers.accounts.providers import Providers
from workers.accounts.quotas import REFETCH_UNITS_PER_MINUTE, Quotas
from workers.options import NodeOptions

FETCH = "messages.get.raw"


def quotas_for(clock, project=1_200_000):
    return Quotas(NodeOptions(None, "", "", project_quota_units_per_minute=project), clock, None)


def backfill_for_minutes(inboxes, clock, minutes):
    """Each takes all that it can, and the first always asks first. Returns the last minute's."""
    for _ in range(minutes):
        clock.advance(60)
        for inbox in inboxes:
            with suppress(OverBudget):
                while True:
                    inbox.spend(FETCH, urgent=False)
    return [inbox.used() for inbox in inboxes]


def test_backfills_share_this_nodes_part_of_the_project_and_leave_room_for_actions():
    clock = SimulatedClock()
    quotas = quotas_for(clock, 30_000)
    quotas.share_among(2)
    inboxes = [quotas.for_inbox("a@example.com") for _ in range(10)]
    assert backfill_for_minutes(inboxes, clock, 2) == [1200] * 10
    quotas.for_inbox("a@example.com").spend("messages.batchModify", urgent=True)


def test_inboxes_that_lost_their_files_stay_under_one_small_allowance():
    clock = SimulatedClock()
    quotas = quotas_for(clock)
    inboxes = [quotas.for_inbox("a@example.com") for _ in range(100)]
    for inbox in inboxes:
        inbox.is_rationed = True
    used = backfill_for_minutes(inboxes, clock, 2)
    assert min(used) > 0 and sum(used) <= REFETCH_UNITS_PER_MINUTE


def test_no_call_is_made_without_a_lease(pane):
    box = pane.gmail.add_mailbox("ada@example.com")
    pane.link(box)
    fenced = pane.node.services.call(
        Providers, holds_lease=lambda: False, has_workers=lambda: False
    )
    provider = fenced.open(pane.mailbox(box), None)
    with pytest.raises(OverBudget, match="lease"):
        provider.drafts.send("r1", None, None)
    assert provider.throttle().used == 0


@pytest.mark.parametrize("units", [10**7, 10**12])
def test_an_inboxs_limit_far_above_the_projects_does_not_stop_new_mail(pane, box, units):
    pane.restart(quota_units_per_minute=units, project_quota_units_per_minute=100_000)
    box.deliver(mail("New"))
    pane.settle()
    assert pane.subjects() == ["New"]
