import re
import shutil
import time

import pytest

from index import snapshot
from index.clock import DAY, HOUR
from index.errors import Invalid
from index.records import Label
from ingest.imap import idle, scan, wire
from ingest.imap.folders import Folders
from ingest.imap.responses import Listed, items, listed, vanished
from ingest.provider import Rejected
from tests.imap_servers import PASSWORD, Announced, every_server
from tests.pane import mail, wait_until
from workers.accounts import imap_parser


def test_unread_inbox_mail_comes_first_and_a_restart_fetches_nothing_twice(
    pane, account, monkeypatch
):
    monkeypatch.setattr(scan, "UIDS_AT_ONCE", 4)
    for number in range(3):
        account.deliver(mail(f"Old {number}"), "Archive", ["\\Seen"])
        account.deliver(mail(f"Unread {number}"))
        account.deliver(mail(f"Read {number}"), flags=["\\Seen"])
    pane.connect(account, settle=False)
    order = []
    while pane.mailbox(account).provider.sync_step() is not None:
        if new := pane.ids(account).keys() - set(order):
            order += sorted(new)
            assert len(order) == 9 or not pane.call("search_mailbox", query="old")["complete"]
            pane.restart()

    assert [subject.split()[0] for subject in order] == ["Unread"] * 3 + ["Read"] * 3 + ["Old"] * 3
    assert account.bodies_fetched() == 9
    pane.assert_equals(account)


@every_server()
def test_mail_keeps_its_id_through_a_renamed_or_renumbered_folder(pane, account):
    raws = [mail("One"), mail("Two")]
    for raw in raws:
        account.deliver(raw, "Work")
    pane.connect(account)
    ids = pane.ids(account)

    account.imap.rename_folder("Work", "Jobs")
    pane.settle()
    assert pane.labels(account)["One"] == {"Jobs", "UNREAD"}
    account.imap.delete_folder("Jobs")
    account.deliver(raws[1], "Jobs", ["\\Seen"])  # Its UID is now the one that "One" had.
    pane.settle()

    assert pane.labels(account) == {"Two": {"Jobs"}}
    assert pane.ids(account) == {"Two": ids["Two"]} and account.bodies_fetched() == 2


@every_server()
def test_mail_that_moves_while_the_folders_are_scanned_is_not_taken_for_deleted(pane, account):
    account.deliver(mail("Roaming"), "B")
    account.make("A")
    pane.connect(account)
    ids, moves = pane.ids(account), ["A", "B", "A"]

    def move_behind_the_scan(command):
        if moves and re.match(r'EXAMINE "[AB]"', command):
            account.move("Roaming", moves.pop(0))

    account.flag("Roaming", "\\Seen")
    account.before_command = move_behind_the_scan
    for _ in range(3):
        pane.settle()
        assert pane.ids(account) == ids

    assert not moves and account.bodies_fetched() == 1
    pane.assert_equals(account)


def test_mail_without_a_message_id_or_with_a_shared_one_stays_apart(pane, account):
    for body in (b"disk 1 full", b"disk 2 full"):
        account.deliver(b"From: cron@example.org\r\nSubject: Report\r\n\r\n" + body)
    for subject in ("Alpha", "Gamma"):
        account.deliver(mail(subject, message_id="<same@example.org>"))
    account.deliver(b"\r\n")
    # Each of these names only its parent.
    account.deliver(mail("Re: 2", message_id="<3@x>", in_reply_to="<2@x>"))
    account.deliver(mail("Re: 1", message_id="<2@x>", in_reply_to="<1@x>"), "Archive")
    account.deliver(mail("0", message_id="<1@x>"), "Sent")
    pane.connect(account)

    cards = pane.mailbox(account).index.cards(pane.indexed(account)).values()
    assert (len(cards), len({card.thread_id for card in cards})) == (8, 6)


@every_server()
def test_a_mark_for_deletion_hides_mail_until_it_is_taken_off(pane, box):
    box.deliver(mail("Marked"))
    pane.settle()
    [(_, _, uid, _)] = box.copies()
    box.flag("Marked", "\\Deleted")
    pane.settle()
    assert pane.labels(box) == {}

    box.imap.select_folder("INBOX")
    box.imap.remove_flags([uid], ["\\Deleted"])
    pane.settle()
    assert pane.labels(box) == {"Marked": {"INBOX", "UNREAD"}}


def test_a_poll_that_finds_nothing_opens_no_folder_and_changes_come_by_qresync(pane, box):
    for subject in ("One", "Two"):
        box.deliver(mail(subject))
    pane.settle()
    box.commands.clear()
    pane.settle()
    assert {one.split()[0] for one in box.commands} <= {"LIST", "UNSELECT", "NOOP"}

    box.delete("Two")
    pane.settle()
    [fetch] = [one for one in box.commands if "FETCH" in one]
    assert "VANISHED" in fetch and pane.ids(box).keys() == {"One"}


@pytest.mark.parametrize("loss", ["tables", "all files", "back to a snapshot"])
def test_a_lost_index_doubles_no_mail_and_announces_only_what_is_new(pane, account, loss, tmp_path):
    account.deliver(mail("Ancient"), at=pane.clock() - 400 * DAY)
    account.deliver(mail("Yesterday"), at=pane.clock() - HOUR)
    pane.connect(account)
    feed, folder = Announced(pane), pane.mailbox(account).index.path
    with (tmp_path / "snapshot").open("wb") as stream:
        snapshot.pack_open(pane.mailbox(account).index, stream, tmp_path / "scratch")
    pane.clock.advance(HOUR)
    account.deliver(mail("Announced"))
    pane.settle()
    undo_id = pane.triage(account, "archive", "Ancient")["undoId"]
    pane.settle()
    ids = pane.ids(account)
    pane.close()

    if loss == "tables":
        for file in folder.glob("index.duckdb*"):
            file.unlink()
    elif loss == "all files":
        shutil.rmtree(folder)
    else:
        with (tmp_path / "snapshot").open("rb") as stream:
            snapshot.unpack(stream, folder, tmp_path / "scratch")
    account.delete("Yesterday")
    account.deliver(mail("Meanwhile"))
    pane.clock.advance(-30)  # The node that takes over has a clock of its own.
    account.commands.clear()
    pane._open()
    feed.join(pane)
    pane.settle()
    pane.call("undo_view_action", undoId=undo_id)
    pane.settle()

    assert feed.subjects == ["Announced", "Meanwhile"]
    assert account.bodies_fetched() == {"tables": 1, "all files": 3}.get(loss, 2)
    assert account.where("Ancient") == ["INBOX"]
    assert pane.ids(account).items() > {(one, ids[one]) for one in ("Ancient", "Announced")}
    pane.assert_equals(account)


def test_old_mail_that_is_dragged_into_the_inbox_is_not_announced(pane, box):
    feed = Announced(pane)
    box.deliver(mail("From a local folder"), at=pane.clock() - 30 * DAY)
    box.deliver(mail("By a clock that is behind"), at=pane.clock() - 60)
    pane.settle()

    assert feed.subjects == ["By a clock that is behind"]


def test_a_message_that_the_server_cannot_read_holds_up_no_other(pane, account):
    for subject in ("Before", "Damaged", "After"):
        account.deliver(mail(subject))
    maildir = account.server.folder / "mail" / account.address.partition("@")[0]
    [file] = (one for one in maildir.glob("[cn][ue][rw]/*") if b"Damaged" in one.read_bytes())
    file.chmod(0)
    pane.connect(account)
    for _ in range(10):
        pane.settle(40)

    assert pane.ids(account).keys() == {"Before", "After"}
    assert "1 message of" in " ".join(pane.call("show_inbox")["warnings"])
    next(maildir.glob(f"*/{file.name.partition(':')[0]}*")).chmod(0o600)
    pane.settle(DAY)
    pane.assert_equals(account)


def test_idle_brings_new_mail_without_a_poll_and_ends_with_the_inbox(pane, box, monkeypatch):
    monkeypatch.setattr(idle, "RENEW_SECONDS", 0.2)
    pane.node.start()
    pane.mailbox(box).wake_jobs("sync")
    wait_until(lambda: "EXAMINE INBOX" in box.commands)
    listener = pane.mailbox(box).provider._listener
    for subject in ("One", "Two"):  # The node's clock stands still, so no poll falls due.
        time.sleep(0.3)
        box.deliver(mail(subject))
        wait_until(lambda: subject in pane.subjects(), 10)  # noqa: B023

    assert box.commands.count("EXAMINE INBOX") == 1
    assert pane.call("gmail_disconnect")["revoked"]
    listener._thread.join(5)
    assert not listener._thread.is_alive() and len(box.copies()) == 2


def test_a_changed_password_needs_reconnecting_and_too_many_connections_do_not(pane, box):
    box.deliver(mail("Kept"))
    pane.settle()
    pane.restart()
    crowd = [box.server.sign_in(box.address) for _ in range(9)]
    pane.settle()
    assert "no further connection" in pane.mailbox(box).history.error
    assert not pane.mailbox(box).inbox.needs_reconnect
    for client in crowd:
        client.logout()

    box.server.set_password(box.address, "another")
    pane.triage(box, "archive", "Kept")
    pane.settle(60)
    page = pane.call("search_mailbox", query="kept")
    assert pane.call("list_inboxes")["inboxes"][0]["state"] == "needs_reconnect"
    [warning] = [one for one in pane.call("show_inbox")["warnings"] if "/settings/imap?" in one]
    assert page["rows"] and "Google" not in warning

    box.server.set_password(box.address, PASSWORD)
    pane.connect(box)
    assert box.where("Kept") == ["Archive"] and len(pane.call("list_inboxes")["inboxes"]) == 1


@every_server()
def test_a_label_is_made_as_a_folder(pane, box):
    provider = pane.mailbox(box).provider
    label = provider.create_label("Büro/2024 & more")

    assert label == Label(label.id, "Büro/2024 & more", "user")
    assert provider.create_label("büro/2024 & MORE") == label
    assert "Büro/2024 & more" in [name.replace(".", "/") for name in box.folders()]
    for name in ("a\r\nb", "a//b"):
        with pytest.raises(Invalid, match="printable"):
            provider.create_label(name)


def test_roles_come_from_marks_and_else_from_names():
    def folder(name, *marks):
        return Listed(name, ".", frozenset(marks))

    names = ["Papierkorb", "Sent Items", "Entw&APw-rfe", "Templates", "Work.Sent", "Junk"]
    marked = [folder("INBOX.Out", "\\sent"), folder("INBOX.Bad", "\\junk"), folder("All", "\\all")]
    folders = Folders([folder("INBOX"), *(folder(f"INBOX.{x}") for x in names), *marked], "INBOX.")

    roles = {folders.path(name): label[:6] for name, label in folders.labels.items()}
    assert roles == {
        **{"INBOX": "INBOX", "Out": "SENT", "Sent Items": "SENT", "Bad": "SPAM"},
        **{"Papierkorb": "TRASH", "Entwürfe": "DRAFT"},
        **dict.fromkeys(("Templates", "Work/Sent", "Junk"), "Folder"),
    }
    assert folders.with_label("SENT") == "INBOX.Out"
    assert folders.name_for("A/Ü") == "INBOX.A.&ANw-"
    with pytest.raises(Rejected, match="cannot hold"):
        folders.name_for("v1.2")


def test_answers_are_read_in_every_form_that_servers_use():
    fetched = [
        (b'1 (FLAGS (UID 9 \\SEEN) INTERNALDATE " 2-Jan-1970 01:00:00 +0100" BODY[] {2}', b"hi"),
        b" UID 7 RFC822.SIZE 2)",
        b'2 (UID 8 BODY[TEXT]<0> "a \\"UID 1\\"")',
        b"3 (FLAGS (\\Flagged))",
    ]
    assert list(items(fetched)) == [(7, 1, 2, DAY * 1000, b"hi"), (8, None, 0, 0, b'a "UID 1"')]
    lines = [b'(\\Sent) "/" 007', (b"() NIL {3}", b"a)b"), b"", b'() "\\\\" "inbox"']
    assert [one[:2] for one in listed(lines)] == [("007", "/"), ("a)b", ""), ("INBOX", "\\")]
    assert vanished([b"(EARLIER) 5:3,9"]) == [range(3, 6), range(9, 10)]


def test_more_changes_than_fit_in_one_answer_are_compared_in_pieces(pane, box, monkeypatch):
    for number in range(40):
        box.deliver(mail(f"Mail {number}"))
    pane.settle()
    box.imap.select_folder("INBOX")
    box.imap.add_flags(box.imap.search(), ["\\Seen"])
    monkeypatch.setattr(wire, "MOST_BYTES", 4000)
    monkeypatch.setattr(scan, "UIDS_AT_ONCE", 10)
    monkeypatch.setattr(scan, "NEWEST_COMPARED", 10)
    pane.settle()
    assert pane.mailbox(box).history.error
    pane.settle(60)

    pane.assert_equals(box)


def test_a_child_process_parses_half_of_a_large_batch(pane, account, monkeypatch):
    monkeypatch.setattr(imap_parser, "WORTH_SHARING", 4)
    for number in range(4):
        account.deliver(mail(f"Mail {number}", "Pelicans"), flags=["\\Flagged"])
    pane.connect(account)

    assert pane.service(imap_parser.SharedParser)._parser
    assert len(pane.subjects("search_mailbox", query="pelicans is:starred")) == 4
