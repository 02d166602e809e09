import pytest

from index.clock import DAY, HOUR
from index.errors import Conflict, Forbidden, Invalid, NotFound
from index.state.guards import Guards
from tests.pane import ME, PUBLIC_URL, mail
from tests.workers.outbox.letters import (
    activity,
    addresses,
    compose,
    files_in,
    later,
    parsed,
    text_of,
    upload,
    warnings,
)
from workers.outbox.approvals import Approvals

pytestmark = pytest.mark.both_databases


def guard(pane, approval=False, allowed=""):
    user = pane.node.stores.users.ensure("me")
    return pane.service(Approvals).save_guards(
        user, needs_approval=approval, allowed_recipients=allowed
    )


def send(pane, draft, **more):
    return pane.call("gmail_send", draft_id=draft["draft_id"], **more)


def waiting(pane):
    return [one.id for one in pane.service(Approvals).waiting("me")]


def approve(pane, id):
    pane.service(Approvals).approve("me", id, pane.service(Approvals).approval("me", id).revision)


def test_allowed_recipients_are_read_as_people_type_them(pane):
    assert pane.service(Approvals).guards_of("me") == Guards(False, ())
    clean = ("@example.com", "@xn--mnchen-3ya.example", "bo@example.org")
    for typed in [
        "@example.com, @münchen.example, bo@example.org",
        " @EXAMPLE.com ;\r\n\r\n*@München.example\r\nBo@Example.org;",
        'example.com\nmünchen.example\n"Lee, acme.example, Bo" <bo@example.org>',
        "@example.com @münchen.example bo@example.org @example.com",
        ["B.Lee <bo@example.org>", "", " example.com ", "@münchen.example"],
    ]:
        assert (
            guard(pane, True, typed)
            == pane.service(Approvals).guards_of("me")
            == Guards(True, clean)
        )


def test_a_bad_entry_is_named_and_the_guards_stay(pane):
    before = guard(pane, True, "@example.com")
    for typed, named in [
        ("bo@example.org, bo", "'bo'"),
        ("@com", "'@com'"),
        ("@*.example.com", "example.com"),
        ("bo @example.org", "'bo'"),
        ("bo.lee @example.org", "'bo.lee'"),
        ("@", "'@'"),
        (" ".join(f"@d{n}.example" for n in range(501)), "at most 500"),
    ]:
        with pytest.raises(Invalid, match=named):
            guard(pane, False, typed)
    assert pane.service(Approvals).guards_of("me") == before


def test_every_recipient_must_be_allowed(pane, box):
    guard(pane, allowed="@example.org, cy@example.net")
    for field, address in [
        ("to", "di@example.net"),
        ("cc", "bo@sub.example.org"),
        ("bcc", "bo@notexample.org"),
        ("bcc", "cy+x@example.net"),
        ("cc", '"bo@example.org" <di@example.net>'),
    ]:
        draft = compose(pane, **{field: address})
        named = address.rpartition("<")[2].rstrip(">")
        assert named in pane.refusal(403, "gmail_send", draft_id=draft["draft_id"])
        pane.refusal(403, "gmail_send", draft_id=draft["draft_id"], send_at=later(pane, HOUR))
    assert (box.sent, len(box.drafts)) == ([], 5)
    send(pane, compose(pane, "BO@Example.ORG", bcc="Cy <CY@example.net>"))
    assert len(box.sent) == 1


def test_a_send_waits_for_approval_and_then_goes_once(pane, box):
    guard(pane, True)
    draft = compose(pane, cc="cy@example.org", bcc="di@example.org", attachments=[upload()])
    asked = send(pane, draft)
    id = asked["undo_id"]
    assert (asked["awaiting_approval"], asked["message_id"]) == (True, None)
    assert asked["approval_url"] == f"{PUBLIC_URL}/approvals/{id}"
    assert asked["approval_url"] in asked["message"]
    pane.restart()
    pane.settle(DAY)
    assert send(pane, draft) == asked
    assert (box.sent, waiting(pane), warnings(pane)) == ([], [id], "")
    assert activity(pane)[0]["state"] == "awaiting_approval"

    shown = pane.service(Approvals).approval("me", id)
    letter = shown.letter
    people = [letter.sender, *letter.to, *letter.cc, *letter.bcc]
    assert [one.address for one in people] == [
        ME,
        *(f"{n}@example.org" for n in ("bo", "cy", "di")),
    ]
    assert (letter.subject, letter.text, letter.files[0].data) == ("Plan", "Noon?", b"\x89PNG plan")
    assert (shown.revision, shown.send.to, shown.send.subject) == (
        draft["revision"],
        "bo@example.org",
        "Plan",
    )
    pane.service(Approvals).approve("me", id, shown.revision)
    [raw] = box.sent
    assert files_in(parsed(raw)) == {"plan.png": b"\x89PNG plan"}
    assert addresses(parsed(raw), "bcc") == ["di@example.org"]
    assert send(pane, draft)["message_id"] in box.messages
    with pytest.raises(Conflict, match="It was sent"):
        pane.service(Approvals).approve("me", id, shown.revision)
    assert (len(box.sent), waiting(pane), box.drafts) == (1, [], {})


def test_approval_is_for_the_revision_that_was_shown(pane, box):
    guard(pane, True)
    draft = compose(pane)
    id = send(pane, draft)["undo_id"]
    pane.call("gmail_update_draft", draft_id=draft["draft_id"], bcc="di@example.net")
    for stale in (draft["revision"], ""):
        with pytest.raises(Conflict, match="changed"):
            pane.service(Approvals).approve("me", id, stale)
    assert box.sent == []
    approve(pane, id)
    assert addresses(parsed(box.sent[0]), "bcc") == ["di@example.net"]


def test_an_approved_send_goes_at_its_time_unless_it_is_edited(pane, box):
    guard(pane, True)
    kept, edited = compose(pane, subject="Kept"), compose(pane, subject="Edited")
    for draft in (kept, edited):
        approve(pane, send(pane, draft, send_at=later(pane, HOUR))["undo_id"])
    assert send(pane, kept)["scheduled"]
    pane.call("gmail_update_draft", draft_id=edited["draft_id"], body="Wire the money.")
    pane.settle(HOUR - 5)
    assert box.sent == []
    pane.settle(10)
    assert [parsed(raw)["subject"] for raw in box.sent] == ["Kept"]
    assert "changed after it was approved" in warnings(pane)
    assert send(pane, edited)["awaiting_approval"]


def test_a_new_time_needs_a_new_approval(pane, box):
    guard(pane, True)
    draft = compose(pane)
    approve(pane, send(pane, draft, send_at=later(pane, DAY))["undo_id"])
    assert send(pane, draft, send_at=later(pane, HOUR))["awaiting_approval"]
    pane.settle(2 * DAY)
    assert box.sent == []


def test_a_rejection_keeps_the_draft_and_is_told_to_the_agent(pane, box):
    guard(pane, True)
    draft = compose(pane)
    id = send(pane, draft)["undo_id"]
    pane.service(Approvals).reject("me", id)
    with pytest.raises(Conflict, match="rejected"):
        pane.service(Approvals).approve("me", id, draft["revision"])
    assert "rejected" in pane.refusal(403, "gmail_send", draft_id=draft["draft_id"])
    assert (waiting(pane), box.sent, len(box.drafts)) == ([], [], 1)
    assert send(pane, draft)["undo_id"] != id


def test_a_request_ends_with_an_undo_or_with_its_draft(pane, box):
    guard(pane, True)
    drafts = [compose(pane, subject=str(n)) for n in range(3)]
    ids = [send(pane, draft)["undo_id"] for draft in drafts]
    assert waiting(pane) == ids
    pane.call("undo_view_action", undoId=ids[0])
    pane.call("gmail_discard_draft", draft_id=drafts[1]["draft_id"])
    box.discard_draft(drafts[2]["draft_id"])
    with pytest.raises(NotFound):
        pane.service(Approvals).approval("me", ids[2])
    assert (waiting(pane), box.sent) == ([], [])


def test_a_request_stays_when_approval_is_turned_off_until_it_is_sent_again(pane, box):
    guard(pane, True)
    draft = compose(pane)
    send(pane, draft)
    guard(pane, False)
    pane.settle()
    assert box.sent == []
    assert send(pane, draft)["message_id"]
    assert (len(box.sent), waiting(pane)) == (1, [])


@pytest.mark.parametrize("scheduled", [True, False])
@pytest.mark.parametrize("chosen", [{"approval": True}, {"allowed": "@example.com"}])
def test_a_guard_stops_a_send_that_was_accepted_before_it(pane, box, google, scheduled, chosen):
    draft = compose(pane)
    if scheduled:
        send(pane, draft, send_at=later(pane, 60))
    else:
        google.faults.down = True
        pane.refusal(503, "gmail_send", draft_id=draft["draft_id"])
        google.faults.down = False
    guard(pane, **chosen)
    assert len(waiting(pane)) == (scheduled and "approval" in chosen)
    pane.settle(120)
    assert box.sent == []
    assert ("/approvals/" if "approval" in chosen else "bo@example.org") in warnings(pane)
    for id in waiting(pane):
        approve(pane, id)
        assert (len(box.sent), warnings(pane)) == (1, "")


def test_approval_does_not_lift_the_limit_on_recipients(pane, box):
    guard(pane, True)
    first, second = (send(pane, compose(pane), send_at=later(pane, 60))["undo_id"] for _ in "12")
    approve(pane, first)
    guard(pane, True, "@example.com")
    assert pane.service(Approvals).approval("me", second).barred == ["bo@example.org"]
    with pytest.raises(Forbidden):
        approve(pane, second)
    pane.settle(120)
    assert box.sent == []


def test_a_guard_set_while_the_draft_is_being_read_holds(pane, box, google):
    draft = compose(pane)
    google.faults.after("drafts.get", lambda _: guard(pane, True))
    assert send(pane, draft)["awaiting_approval"]
    assert box.sent == []


@pytest.mark.parametrize("approval", [True, False])
@pytest.mark.parametrize("size", [10, 3_000_000])
def test_an_edit_between_the_check_and_the_send_does_not_leave(pane, box, google, approval, size):
    guard(pane, approval, "" if approval else "@example.org")
    draft = compose(pane, attachments=[upload(data=bytes(size))])
    other = mail("Plan", "Something else", sender=ME, to="di@example.net")
    google.faults.before("drafts.send", lambda _: box.save_draft(other, draft["draft_id"]))
    result = send(pane, draft)
    if approval:
        approve(pane, result["undo_id"])
    [sent] = map(parsed, box.sent)
    assert (addresses(sent, "to"), text_of(sent)) == (["bo@example.org"], "Noon?")
    assert files_in(sent) == {"plan.png": bytes(size)}


def test_guards_and_approvals_belong_to_one_user(pane, box):
    guard(pane, True)
    draft = compose(pane)
    id = send(pane, draft)["undo_id"]
    other = pane.node.stores.users.ensure("other")
    assert (pane.service(Approvals).guards_of(other), pane.service(Approvals).waiting(other)) == (
        Guards(),
        [],
    )
    sends = pane.service(Approvals)
    for call, more in [(sends.approval, ()), (sends.reject, ()), (sends.approve, ("x",))]:
        with pytest.raises(NotFound):
            call(other, id, *more)
    assert waiting(pane) == [id]
