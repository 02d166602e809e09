"""Undo is exact even when the index was lost between accepting a change and making it."""

import pytest

from tests.api.tools.change.test_changes import lose_index
from tests.pane import mail
from tests.workers.outbox.letters import act


@pytest.mark.parametrize("action", ["read", "star", "trash"])
def test_undo_restores_each_of_many_messages_to_what_it_was(pane, box, action):
    kinds = (["INBOX", "UNREAD"], ["INBOX", "STARRED"], [])
    before = {box.deliver(mail(), labels): set(labels) for labels in kinds * 10}
    pane.settle()
    undo_id = act(pane, box, action, *before)["undoId"]
    lose_index(pane, box)
    pane.settle()
    assert {id: box.labels(id) for id in before} != before
    pane.call("undo_view_action", undoId=undo_id)
    pane.settle()
    assert {id: box.labels(id) for id in before} == before
