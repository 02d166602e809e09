import pytest

from index.clock import HOUR
from tests.pane import mail

SHOP = "Shop <billing@shop.example>"
FILING = {"name": "Invoices", "query": "subject:invoice", "actions": ["label", "archive"]}


@pytest.fixture
def label(pane, box):
    return pane.call("create_label", name="Money/Invoices")["id"]


def deliver(pane, box, subject="Your invoice", **headers):
    id = box.deliver(mail(subject, sender=SHOP, **headers))
    pane.settle()
    pane.settle()
    return id


def test_a_label_is_made_once_with_its_parents(pane, box, label):
    assert pane.call("create_label", name=" money / INVOICES ")["id"] == label
    assert {"Money", "Money/Invoices"} <= set(pane.mailbox(box).index.labels.names().values())
    for name, cause in [("inbox", "built-in"), ("a//b", "each side"), ("x" * 226, "225")]:
        assert cause in pane.refusal(422, "create_label", name=name)


@pytest.mark.both_databases
def test_a_rule_files_new_mail_once_and_its_run_can_be_undone(pane, box, label):
    old = deliver(pane, box)
    assert pane.call("save_rule", **FILING, labelIds=["money/invoices"])["matches"] == 1
    new, other = deliver(pane, box), deliver(pane, box, "Invoices are changing")
    assert [box.labels(id) - {"UNREAD"} for id in (old, new, other)] == [
        {"INBOX"},
        {label},
        {"INBOX"},
    ]
    [run] = pane.call("get_triage_activity")["actions"]
    assert (run["client"], run["action"]) == ("Rule: Invoices", "label and archive")
    pane.call("undo_view_action", undoId=run["undoId"])
    pane.restart()
    pane.mailbox(box).provider.resync()
    pane.settle(HOUR)
    assert box.labels(new) == {"INBOX", "UNREAD"}
    [rule] = pane.call("list_rules")["rules"]
    assert (rule["madeBy"], rule["count"], bool(rule["lastRunAt"])) == ("test", 1, True)


def test_mail_that_came_while_stopped_is_filed_but_not_what_came_while_it_was_off(pane, box, label):
    rule_id = pane.call("save_rule", **FILING, labelIds=[label])["ruleId"]
    pane.clock.advance(1)
    stopped = box.deliver(mail("Invoice 1"))
    pane.restart()
    pane.settle(HOUR)
    pane.call("save_rule", ruleId=rule_id, enabled=False)
    off = deliver(pane, box)
    pane.call("save_rule", ruleId=rule_id, enabled=True)
    on = deliver(pane, box)
    pane.call("delete_rule", ruleId=rule_id)
    deleted = deliver(pane, box)
    assert [label in box.labels(id) for id in (stopped, off, on, deleted)] == [
        True,
        False,
        True,
        False,
    ]


@pytest.mark.parametrize("hiding", ["archive", "trash", "read"])
def test_a_rule_marks_vip_mail_but_never_hides_it(pane, box, hiding):
    pane.call("update_triage_profile", vips=["@shop.example"])
    pane.call("save_rule", name="All", query="from:(shop OR bank)", actions=["star", hiding])
    assert box.labels(deliver(pane, box)) == {"INBOX", "UNREAD", "STARRED"}


def test_a_dry_run_saves_nothing_and_apply_now_is_one_undo(pane, box, label):
    id = deliver(pane, box)
    dry = pane.call("save_rule", **FILING, labelIds=[label], applyNow=True, dryRun=True)
    assert (dry["matches"], dry["sample"][0]["messageId"], dry["ruleId"]) == (1, id, None)
    assert (pane.call("list_rules")["rules"], pane.subjects()) == ([], ["Your invoice"])
    undo_id = pane.call("save_rule", **FILING, labelIds=[label], applyNow=True)["undoId"]
    assert pane.subjects() == []
    pane.call("undo_view_action", undoId=undo_id)
    assert pane.subjects() == ["Your invoice"]


def test_an_agents_rule_is_due_until_the_next_triage(pane, box):
    rule_id = pane.call("save_rule", name="Quiet", query="from:bank", actions=["trash"])["ruleId"]
    assert [row["ruleId"] for row in pane.call("get_brief")["due"]["items"]] == [rule_id]
    pane.call("end_triage")
    assert pane.call("get_brief")["due"]["total"] == 0


@pytest.mark.parametrize(
    ("change", "status", "cause"),
    [
        ({"actions": ["forward"]}, 422, "archive"),
        ({"query": "has:drive"}, 422, "only Gmail"),
        ({"query": "-label:nothing"}, 404, "no label"),
        ({"query": " "}, 422, "needs"),
        ({"actions": ["label"], "labelIds": ["SPAM"]}, 422, "cannot add"),
        ({"actions": ["label"]}, 422, "labelIds"),
        ({"ruleId": "none"}, 404, "no rule"),
    ],
)
def test_a_rule_that_could_not_work_is_refused(pane, box, change, status, cause):
    rule = {"name": "A", "query": "from:ana", "actions": ["archive"]} | change
    assert cause in pane.refusal(status, "save_rule", **rule)


def test_a_dry_run_shows_what_a_change_would_take(pane, box):
    deliver(pane, box)
    box.deliver(mail("Lunch", "Can you come?"), labels={"INBOX", "STARRED"})
    deliver(pane, box)
    dry = pane.call("triage_messages", action="archive", query="in:inbox", dryRun=True)
    assert dry["sample"][0]["subject"] == "Lunch"
    assert dry["breakdown"]["topSenders"][0] == {"address": "billing@shop.example", "count": 2}
    assert [dry["breakdown"][name] for name in ("starred", "owed", "vip")] == [1, 1, 0]


def test_an_unsubscribe_is_remembered_with_whether_they_wrote_again(pane, box):
    offer = {"list_unsubscribe": "<https://shop.example/leave>"}
    pane.call("unsubscribe", messageId=deliver(pane, box, **offer))
    for has_written in (False, True):
        [sender] = pane.call("list_senders")["senders"]
        assert (sender["unsubscribeMethod"], sender["wroteSince"]) == ("link", has_written)
        pane.clock.advance(HOUR)
        deliver(pane, box, **offer)


def test_a_rule_follows_its_label_through_a_renaming(pane, box, label):
    pane.call("save_rule", **FILING, labelIds=[label])
    box.rename_label(label, "Bills")
    pane.settle(HOUR)
    assert label in box.labels(deliver(pane, box))
    assert pane.call("list_rules")["rules"][0]["labelIds"] == ["Bills"]
