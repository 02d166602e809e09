import pytest

from tests.imap_servers import every_server
from tests.pane import mail

pytestmark = every_server()


def test_a_move_spares_what_another_client_has_marked_as_deleted(pane, box):
    for subject in ("Marked", "Moved"):
        box.deliver(mail(subject))
    box.flag("Marked", "\\Deleted")
    pane.settle()
    pane.triage(box, "label", "Moved", labelIds=[pane.mailbox(box).provider.create_label("A").id])
    pane.triage(box, "archive", "Moved")
    pane.settle()

    assert box.where("Moved") == ["A"]
    box.imap.select_folder("INBOX")
    assert box.imap.search(["DELETED", "SUBJECT", "Marked"])

    pane.triage(box, "unlabel", "Moved", labelIds=["A"])
    pane.settle()
    assert box.where("Moved") == ["Archive"]


def test_a_change_finds_mail_that_another_client_moves_at_the_last_moment(pane, box):
    box.deliver(mail("Dodger"))
    pane.settle()
    moves = ["Work"]

    def move_first(command):
        if moves and command.startswith("UID STORE"):
            box.move("Dodger", moves.pop())

    box.before_command = move_first
    pane.triage(box, "star", "Dodger")
    pane.settle()

    assert box.labels() == pane.labels(box) == {"Dodger": {"Work", "UNREAD", "STARRED"}}


def test_flags_pass_to_the_copy_that_stays_and_a_look_alike_is_never_destroyed(pane, box):
    twin, alike = mail("Twin"), mail("Alike")
    box.deliver(twin, flags=["\\Seen", "\\Flagged"])
    box.deliver(twin, "Work")
    box.deliver(alike)
    box.deliver(alike, "Work", at=pane.clock() - 5)
    pane.settle()
    assert pane.labels(box)["Twin"] == {"INBOX", "Work", "STARRED"}

    pane.triage(box, "archive", "Twin", "Alike")
    pane.settle()

    assert box.labels()["Twin"] == {"Work", "STARRED"}
    assert (box.where("Twin"), box.where("Alike")) == (["Work"], ["Archive", "Work"])


def test_trashed_mail_leaves_the_trash_for_a_label_but_not_for_done(pane, box):
    box.deliver(mail("Binned"), "Trash", ["\\Seen"])
    box.make("Work")
    pane.settle()
    thread_id = pane.call("get_message", messageId=pane.ids(box)["Binned"])["threadId"]
    pane.call("gmail_mark_thread_done", thread_id=thread_id)
    pane.triage(box, "label", "Binned", labelIds=["IMPORTANT"])
    pane.settle()
    assert box.where("Binned") == ["Trash"]
    assert "Only Gmail has the label IMPORTANT" in " ".join(pane.call("show_inbox")["warnings"])

    undo_id = pane.triage(box, "label", "Binned", labelIds=["Work"])["undoId"]
    pane.settle()
    assert box.where("Binned") == ["Work"]
    pane.call("undo_view_action", undoId=undo_id)
    pane.settle()
    assert box.where("Binned") == ["Trash"]


@pytest.mark.parametrize("date", [b"", b"Date: Mon, 21 Sep 2026 14:13:20 +0000\r\n"])
def test_two_messages_that_differ_only_in_their_text_both_survive_a_change(pane, box, date):
    head = date + b"From: a@example.org\r\nSubject: Code\r\nMessage-ID: <same@example.org>\r\n"
    both = [head + b"\r\n111111\r\n", head + b"\r\n222222\r\n"]
    for raw in both:
        box.deliver(raw)
    pane.settle()
    assert date or len(pane.indexed(box)) == 2
    pane.call("triage_messages", action="archive", query="subject:Code")
    pane.settle()
    assert sorted(box.contents("Archive")) == both


@pytest.mark.parametrize("name", ["Archive", "Sent Items", "junk"])
def test_a_label_cannot_take_the_name_of_a_special_folder(pane, box, name):
    before = box.folders()
    assert "Choose another name" in pane.refusal(422, "create_label", name=name)
    assert box.folders() == before
    assert pane.call("create_label", name=f"{name}/2026")["name"].endswith("/2026")
