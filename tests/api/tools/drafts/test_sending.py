from concurrent.futures import ThreadPoolExecutor

import pytest

from api.tool import TOOLS
from index.clock import DAY, HOUR
from tests.pane import ME, mail
from tests.workers.outbox.letters import activity, compose, later, parsed, text_of, warnings

pytestmark = pytest.mark.both_databases


SEND = "drafts.send"


@pytest.fixture
def draft(pane, box):
    return {"draft_id": compose(pane)["draft_id"]}


def test_sending_again_gives_the_first_result(pane, box, draft):
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(lambda _: pane.call("gmail_send", **draft), range(4))
    pane.restart()
    pane.settle(DAY)
    assert [*others, pane.call("gmail_send", **draft)] == [first] * 4
    assert (box.calls[SEND], box.labels(first["message_id"])) == (1, {"SENT"})
    assert "called back" in pane.refusal(
        409, "undo_view_action", undoId=activity(pane)[0]["undoId"]
    )
    pane.assert_mirrors(box)


@pytest.mark.parametrize("new_id", [False, True])
@pytest.mark.parametrize("fault", ["hang up", 500])
def test_a_send_whose_answer_was_lost_is_found_in_sent(pane, box, google, draft, fault, new_id):
    twin = pane.call("gmail_send", draft_id=compose(pane)["draft_id"])
    box.replace_message_id = new_id
    if fault == "hang up":
        google.faults.hang_up(SEND, after_effect=True)
    else:
        google.faults.fail(SEND, fault, after_effect=True)
    result = pane.call("gmail_send", **draft)
    assert result["message_id"] in box.messages.keys() - {twin["message_id"]}
    assert len(box.sent) == box.calls[SEND] == 2


def test_until_it_is_settled_a_send_is_unknown_and_never_failed(pane, box, google, draft):
    google.faults.hang_up(SEND, after_effect=True)
    google.faults.after(SEND, lambda _: setattr(google.faults, "down", True))
    for _ in range(2):
        assert "unknown" in pane.refusal(503, "gmail_send", **draft)
        pane.restart()
        pane.settle(DAY)
    assert (activity(pane)[0]["state"], "in doubt" in warnings(pane)) == ("unknown", True)
    google.faults.clear()
    pane.settle(60)
    assert (activity(pane)[0]["state"], warnings(pane)) == ("done", "")
    assert pane.call("gmail_send", **draft)["message_id"] in box.messages
    assert box.calls[SEND] == 1


def test_a_send_that_gmail_never_took_is_held_and_only_a_caller_repeats_it(
    pane, box, google, draft
):
    google.faults.hang_up(SEND)
    for _ in range(2):
        assert "unknown" in pane.refusal(503, "gmail_send", **draft)
    pane.settle(61)
    assert (activity(pane)[0]["state"], box.calls[SEND]) == ("held", 1)
    assert "draft is intact" in warnings(pane)
    pane.call("gmail_send", **draft)
    assert (len(box.sent), warnings(pane)) == (1, "")


def test_a_rate_limit_is_waited_out_but_a_sending_limit_holds(pane, box, google, draft):
    google.faults.fail(SEND, 429)
    assert "queued" in pane.refusal(503, "gmail_send", **draft)
    pane.settle(60)
    assert len(box.sent) == 1
    google.faults.fail(SEND, 429, message=f"Retry after {later(pane, 5 * HOUR)}")
    assert "sending limit" in pane.refusal(400, "gmail_send", draft_id=compose(pane)["draft_id"])
    pane.settle(DAY)
    assert len(box.sent) == 1


@pytest.mark.parametrize("end", ["undo", "an hour"])
def test_a_queued_send_ends_by_undo_or_after_an_hour(pane, box, google, draft, end):
    google.faults.down = True
    assert "cancels it" in pane.refusal(503, "gmail_send", **draft)
    if end == "undo":
        pane.call("undo_view_action")
    google.faults.down = False
    pane.settle(60 if end == "undo" else HOUR + 1)
    assert (box.sent, activity(pane)[0]["state"]) == ([], "cancelled" if end == "undo" else "held")


def test_a_draft_with_no_recipient_or_one_that_gmail_refuses_is_kept(pane, box, google, draft):
    assert "no recipient" in pane.refusal(422, "gmail_send", draft_id=compose(pane, "")["draft_id"])
    google.faults.fail(SEND, 400, message="Invalid To header")
    assert "not valid" in pane.refusal(400, "gmail_send", **draft)
    assert (len(box.drafts), warnings(pane)) == (2, "")


def test_a_scheduled_send_goes_at_its_time_unless_undone(pane, box, draft):
    other = compose(pane, subject="Other")["draft_id"]
    result = pane.call("gmail_send", send_at=later(pane, 40 * DAY), **draft)
    assert result["scheduled"] and pane.call("gmail_send", **draft) == result
    undo_id = pane.call("gmail_send", draft_id=other, send_at=later(pane, HOUR))["undo_id"]
    pane.call("undo_view_action", undoId=undo_id)
    pane.restart()
    pane.settle(40 * DAY - 5)
    pane.node.stores.outbox.purge(pane.clock())
    assert box.sent == []
    pane.settle(5)
    assert ([parsed(raw)["subject"] for raw in box.sent], list(box.drafts)) == (["Plan"], [other])
    assert parsed(box.sent[0])["date"].datetime.timestamp() == pane.clock()
    for at in (later(pane, -HOUR), later(pane, 400 * DAY), "soon"):
        assert "send_at" in pane.refusal(422, "gmail_send", draft_id=other, send_at=at)


def test_a_scheduled_draft_that_was_changed_is_held_and_reported(pane, box, draft):
    pane.call("gmail_send", send_at=later(pane, HOUR), **draft)
    box.save_draft(mail("Plan", "Half a thou", sender=ME, to="bo@example.org"), draft["draft_id"])
    pane.settle(HOUR)
    assert (box.sent, activity(pane)[0]["state"]) == ([], "held")
    assert "changed after it was scheduled" in warnings(pane)


def test_scheduling_again_moves_the_time_or_takes_in_an_edit(pane, box, draft):
    pane.call("gmail_send", send_at=later(pane, HOUR), **draft)
    pane.call("gmail_send", send_at=later(pane, 3 * HOUR), **draft)
    pane.call("gmail_update_draft", body="One?", **draft)
    pane.call("gmail_send", send_at=later(pane, 3 * HOUR), **draft)
    pane.settle(2 * HOUR)
    assert box.sent == []
    pane.settle(HOUR)
    assert ([text_of(parsed(raw)) for raw in box.sent], warnings(pane)) == (["One?"], "")


def test_a_dead_grant_names_the_inbox_keeps_the_draft_and_stops_no_other(pane, box, google, draft):
    work = google.add_mailbox("work@example.com")
    pane.link(work)
    google.revoke(ME)
    fault = pane.refusal(403, "gmail_send", **draft)
    assert ME in fault and "Reconnect it: http" in fault
    asked = []
    google.faults.before("token", asked.append)
    calls = box.calls.total()
    pane.settle(600)
    pane.refusal(403, "gmail_send", **draft)
    assert (asked, box.calls.total(), list(box.drafts)) == ([], calls, [draft["draft_id"]])
    other = compose(pane, inbox=work.address)
    pane.call("gmail_send", draft_id=other["draft_id"], inbox=work.address)
    pane.link(box)
    assert (len(work.sent), box.sent) == (1, [])
    pane.call("gmail_send", inbox=ME, **draft)
    assert len(box.sent) == 1


def test_nothing_is_offered_that_the_grant_cannot_do(pane, box, google):
    # A rule is Mailpane's own, and no filter of Gmail's.
    assert [name for name in TOOLS if "filter" in name or "delete" in name] == ["delete_rule"]
    google.withheld_scopes = {"https://www.googleapis.com/auth/gmail.modify"}
    google.add_mailbox("work@example.com")
    page = pane.consent(pane.call("gmail_connect", inbox="work@example.com")["auth_url"])
    assert page.status_code >= 400 and "Gmail" in page.text
    assert len(pane.call("list_inboxes")["inboxes"]) == 1


def test_a_draft_that_keeps_failing_holds_up_no_other(pane, box, google, draft):
    google.faults.fail("drafts.get", 500, times=None, message_id=draft["draft_id"])
    pane.refusal(503, "gmail_send", **draft)
    pane.call("gmail_send", draft_id=compose(pane, subject="Other")["draft_id"])
    assert [parsed(raw)["subject"] for raw in box.sent] == ["Other"]
