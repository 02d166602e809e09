import shutil

import pytest

from index.clock import DAY
from index.state.outbox import OPEN
from tests.pane import ME, mail
from tests.workers.outbox.letters import act, activity, items, warnings
from workers.imports.importer import Importer
from workers.outbox.drain import Drain

pytestmark = pytest.mark.both_databases


WRITE, BATCH = "messages.modify", "messages.batchModify"


def deliver(pane, box, count, **more):
    ids = [box.deliver(mail(f"Number {n}", **more)) for n in range(count)]
    pane.settle()
    return ids


def lose_index(pane, box):
    """The new index has its cursor, and has listed nothing yet."""
    folder = pane.home / "inboxes" / box.inbox_id
    pane.gmail.faults.down = True
    pane.close()
    shutil.rmtree(folder)
    pane.gmail.faults.clear()
    pane._open()
    pane.mailbox(box).provider.sync_step()


def test_each_action_shows_at_once_and_then_lands(pane, box):
    work = box.create_label("Work")
    expected = {
        "archive": {"UNREAD"},
        "trash": {"UNREAD", "TRASH"},
        "spam": {"UNREAD", "SPAM"},
        "star": {"INBOX", "UNREAD", "STARRED"},
        "read": {"INBOX"},
        "label": {"INBOX", "UNREAD", work},
    }
    ids = dict(zip(expected, deliver(pane, box, len(expected)), strict=True))
    for action, id in ids.items():
        labels = {"labelIds": [" work "]} if action == "label" else {}
        result = pane.call("inbox_view_action", action=action, items=items(box, id), **labels)
        assert (result["changed"], result["skipped"]) == (1, [])
        row = pane.call("get_message", inboxId=box.inbox_id, messageId=id)
        assert (set(row["labelIds"]), row["pending"]) == (expected[action], True)
    assert pane.call("show_inbox", filter="all")["total"] == 3
    assert pane.call("search_mailbox", query="is:starred")["rows"][0]["messageId"] == ids["star"]
    assert box.calls[WRITE] == 0
    pane.settle()
    assert {action: box.labels(id) for action, id in ids.items()} == expected
    assert not any(row["pending"] for row in pane.call("list_messages")["rows"])
    pane.assert_mirrors(box)


def test_changes_land_in_order_and_alike_ones_share_a_call(pane, box):
    ids = deliver(pane, box, 12)
    for id in ids:
        act(pane, box, "star", id)
    act(pane, box, "unstar", ids[0], ids[1])
    act(pane, box, "star", ids[1])
    pane.settle()
    assert ["STARRED" in box.labels(id) for id in ids] == [False] + [True] * 11
    assert (box.calls[BATCH], box.calls[WRITE]) == (1, 3)


@pytest.mark.parametrize("count", [1, 2, 9, 10, 11])
def test_a_change_takes_the_cheaper_of_gmails_two_methods(pane, box, count):
    ids = deliver(pane, box, count)
    act(pane, box, "archive", *ids)
    pane.settle()
    assert (box.calls[WRITE], box.calls[BATCH]) == ((count, 0) if count < 10 else (0, 1))
    pane.assert_mirrors(box)


def test_archiving_a_thousand_messages_is_one_write_and_under_200_units(pane, box):
    ids = [box.deliver(b"From: a@example.org\r\nSubject: %d\r\n\r\nHi" % n) for n in range(1000)]
    pane.settle()
    units, calls = box.units, box.calls.copy()
    assert pane.call("triage_messages", action="archive", query="is:unread")["changed"] == 1000
    pane.settle()
    made = box.calls - calls
    assert (made.pop(BATCH), set(made)) == (1, {"history.list"})
    assert box.units - units < 200
    assert not any("INBOX" in box.labels(id) for id in ids)
    pane.assert_mirrors(box)


def test_a_dry_run_counts_and_changes_nothing(pane, box):
    deliver(pane, box, 2)
    deliver(pane, box, 1, sender="cy@example.net")
    result = pane.call("triage_messages", action="trash", query="from:ana", dryRun=True)
    assert (result["changed"], result["undoId"], activity(pane)) == (2, None, [])
    assert pane.call("show_inbox", filter="all")["total"] == 3


def test_vip_mail_stays_unless_the_user_confirms(pane, box):
    pane.call("update_triage_profile", vips=["@example.org"])
    [vip], [other] = deliver(pane, box, 1), deliver(pane, box, 1, sender="cy@example.net")
    skipped = [{**items(box, vip)[0], "reason": "vip"}]
    for action, labels in [
        ("archive", []),
        ("trash", []),
        ("spam", []),
        ("label", ["trash"]),
        ("unlabel", ["INBOX"]),
    ]:
        assert act(pane, box, action, vip, other, labelIds=labels)["skipped"] == skipped
    assert pane.call("triage_messages", action="archive", query="Number")["skipped"] == skipped
    assert act(pane, box, "read", vip)["changed"] == 1
    pane.settle()
    assert (box.labels(vip), "INBOX" in box.labels(other)) == ({"INBOX"}, False)
    assert act(pane, box, "archive", vip, vipConfirmed=True)["changed"] == 1


def test_bad_requests_are_named_and_queue_nothing(pane, box):
    [id] = deliver(pane, box, 1)
    draft_id = box.save_draft(mail(sender=ME))
    draft = box.drafts[draft_id]
    pane.settle()
    for status, named, arguments in [
        (404, "Nope", {"action": "label", "labelIds": ["Nope"]}),
        (422, "SENT", {"action": "label", "labelIds": ["sent"]}),
        (422, "only one", {"action": "label", "labelIds": ["INBOX", "TRASH"]}),
        (422, "labelIds", {"action": "label"}),
        (422, "action", {"action": "delete"}),
        (422, "either", {"action": "read", "query": "a"}),
    ]:
        assert named in pane.refusal(status, "triage_messages", items=items(box, id), **arguments)
    skipped = act(pane, box, "archive", "nope", draft)["skipped"]
    assert ([one["reason"] for one in skipped], activity(pane)) == (["not_found", "draft"], [])


def test_a_thread_change_leaves_later_replies_alone(pane, box):
    first = box.deliver(mail())
    second = box.deliver(mail("Re: Hello"), thread_id=first)
    pane.settle()
    assert pane.call("gmail_mark_thread_read", thread_id=first)["undo_id"]
    assert pane.call("gmail_archive_thread", thread_id=first)["archived"]
    third = box.deliver(mail("Re: Hello"), thread_id=first)
    pane.settle()
    assert [box.labels(id) for id in (first, second, third)] == [set(), set(), {"INBOX", "UNREAD"}]


@pytest.mark.parametrize("down", [False, True])
def test_done_hides_a_thread_until_new_mail_arrives(pane, box, google, down):
    def ranked():
        return len(pane.call("gmail_curate_inbox")["threads"])

    [id] = deliver(pane, box, 1)
    google.faults.down = down
    pane.call("gmail_mark_thread_done", thread_id=id)
    assert ranked() == 0
    google.faults.down = False
    pane.settle(60)
    assert {box.label_names[label] for label in box.labels(id)} == {"INBOX", "UNREAD", "MCP/Done"}
    assert ranked() == 0
    pane.call("gmail_unmark_thread_done", thread_id=id)
    assert ranked() == 1
    pane.call("gmail_mark_thread_done", thread_id=id)
    pane.settle()
    box.deliver(mail("Re: Number 0"), thread_id=id)
    pane.settle()
    assert ranked() == 1
    pane.assert_mirrors(box)


def test_a_refused_change_drops_out_and_is_reported_alone(pane, box, google):
    bad, good = deliver(pane, box, 2)
    for method in (WRITE, BATCH):
        google.faults.fail(method, 400, times=None, message_id=bad)
    undo_id = act(pane, box, "archive", bad)["undoId"]
    act(pane, box, "archive", good)
    pane.settle()
    assert pane.subjects() == ["Number 0"]
    assert [one["state"] for one in activity(pane)] == ["done", "failed"]
    assert "Gmail refused" in activity(pane)[1]["error"]
    pane.restart()
    assert "the archive of" in warnings(pane)
    pane.refusal(409, "undo_view_action", undoId=undo_id)
    pane.assert_mirrors(box)
    pane.settle(DAY + 1)
    assert warnings(pane) == ""


def test_a_message_deleted_meanwhile_does_not_spoil_the_rest(pane, box, google):
    gone, kept = deliver(pane, box, 2)
    act(pane, box, "archive", gone, kept)
    google.faults.before(WRITE, lambda _: gone in box.messages and box.delete(gone))
    google.faults.fail(BATCH, 404, times=None, message_id=gone)
    pane.settle()
    assert (box.labels(kept), activity(pane)[0]["state"]) == ({"UNREAD"}, "done")


def test_with_gmail_down_changes_are_accepted_and_land_when_it_returns(pane, box, google):
    first, second = deliver(pane, box, 2)
    google.faults.down = True
    act(pane, box, "archive", first)
    act(pane, box, "star", second)
    pane.restart()
    for _ in range(3):
        pane.settle(DAY)
    assert (pane.subjects(), box.labels(first)) == (["Number 1"], {"INBOX", "UNREAD"})
    assert "saved, and waiting for Gmail" in warnings(pane)
    google.faults.down = False
    pane.settle(60)
    assert (box.labels(first), "STARRED" in box.labels(second)) == ({"UNREAD"}, True)
    assert warnings(pane) == ""
    pane.assert_mirrors(box)


def test_changes_wait_out_a_revoked_grant(pane, box, google):
    [id] = deliver(pane, box, 1)
    google.revoke(ME)
    act(pane, box, "archive", id)
    pane.settle()
    assert "Reconnect" in warnings(pane)
    pane.link(box)
    assert box.labels(id) == {"UNREAD"}


@pytest.mark.parametrize("count", [2, 40])
@pytest.mark.parametrize("started", [False, True])
def test_a_change_outlives_the_loss_of_the_index(pane, box, google, count, started):
    ids = deliver(pane, box, count)
    undo_id = act(pane, box, "trash", *ids)["undoId"]
    if started:
        google.faults.fail(WRITE, 503, times=None)
        pane.settle()
    lose_index(pane, box)
    fetched = box.fetched.total()
    pane.service(Drain)(pane.mailbox(box))
    assert all(box.labels(id) == {"TRASH", "UNREAD"} for id in ids)
    assert box.fetched.total() - fetched <= 2
    assert (activity(pane)[0]["state"], activity(pane)[0]["changed"]) == ("done", count)

    box.modify(ids[0], add=["SPAM"])
    lose_index(pane, box)
    pane.call("undo_view_action", undoId=undo_id)
    pane.settle()
    assert [box.labels(id) - {"UNREAD"} for id in ids] == [{"SPAM"}] + [{"INBOX"}] * (count - 1)
    pane.assert_mirrors(box)


def test_an_imported_inbox_changes_locally_and_refuses_drafts(pane, google, tmp_path):
    (tmp_path / "mail").mkdir()
    for n in range(2):
        (tmp_path / "mail" / f"{n}.eml").write_bytes(
            mail(f"Number {n}", date=f"{n + 1} May 2026 9:00 Z")
        )
    pane.service(Importer).run(
        pane.node.stores.users.ensure("me"), [tmp_path / "mail"], "Old", [ME]
    )
    newer, older = pane.call("show_inbox", filter="all")["rows"]
    undo_id = pane.call("triage_messages", action="trash", items=[newer])["undoId"]
    pane.call("gmail_mark_thread_done", thread_id=older["threadId"])
    pane.settle()
    pane.restart()
    assert pane.subjects(filter="all") == ["Number 0"]
    assert pane.call("gmail_curate_inbox")["threads"] == []
    assert pane.call("undo_view_action", undoId=undo_id)["changed"] == 1
    pane.settle()
    assert pane.subjects(filter="all") == ["Number 1", "Number 0"]
    for tool, arguments in {
        "gmail_compose": {"to": "bo@example.org", "subject": "", "body": ""},
        "gmail_reply_to_thread": {"thread_id": older["threadId"]},
        "gmail_forward": {"message_id": older["messageId"], "to": "bo@example.org"},
        "gmail_send": {"draft_id": "r-1"},
    }.items():
        assert "Old is an imported inbox" in pane.refusal(400, tool, **arguments)
    assert (pane.node.stores.outbox.in_state(older["inboxId"], OPEN), google.round_trips) == ([], 0)
