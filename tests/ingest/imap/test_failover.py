"""An account on another node, after a failover or a restore."""

import time

from tests.cluster.fleet import Fleet
from tests.imap_servers import PASSWORD, ImapPane
from tests.mailpane.commands.shell import until
from tests.pane import mail, options_for
from workers.ops.backup import Backups
from workers.ops.restore import restore


def test_a_successor_with_no_snapshot_keeps_ids_changes_and_drafts(
    account, servers, postgres, tmp_path
):
    account.clock, typed = time.time, account.typed
    for subject in ("One", "Two"):
        account.deliver(mail(subject))
    with Fleet(tmp_path, postgres.new_database()) as fleet:
        fleet.settings["CA_FILE"] = servers.certificate.path
        first, _ = fleet.start("a", "b")
        named = ["--imap-server", typed.imap_server, "--smtp-server", typed.smtp_server]
        command = first.start("connect", "--imap", typed.address, *named, "--password-stdin")
        assert command.communicate(PASSWORD)[0].startswith("Linked"), command.log.read_text()
        owner, other = fleet.owner("me"), fleet.other("me")
        fleet.ready(other, "me")
        draft = fleet.call(other, "me", "gmail_compose", to="a@example.org", subject="Hi", body="x")
        done = fleet.call(other, "me", "triage_messages", action="trash", query="subject:one")

        owner.kill()
        account.deliver(mail("Meanwhile"))
        until(lambda: account.where("One") == ["Trash"])
        fleet.call(other, "me", "undo_view_action", undoId=done["undoId"])
        fleet.call(other, "me", "gmail_send", draft_id=draft["draft_id"])

        until(lambda: sorted(fleet.subjects(other, "me")) == ["Meanwhile", "One", "Two"])
        until(lambda: account.where("One") == ["INBOX"])
        assert account.left() == ["Hi"] and account.where("Hi") == ["Sent"]


def test_a_restored_backup_catches_up_and_holds_what_was_waiting(google, pane, box, tmp_path):
    box.deliver(mail("Lunch"))
    pane.settle()
    undo_id = pane.triage(box, "trash", "Lunch")["undoId"]
    pane.service(Backups).write(tmp_path / "backup")
    pane.call("undo_view_action", undoId=undo_id)
    box.move("Lunch", "Work")
    options = options_for(google, tmp_path / "new")
    options.home.mkdir()
    restore(options, tmp_path / "backup", [])

    restored = ImapPane(google, options.home, ca_file=pane.node.options.ca_file)
    try:
        restored.settle()
        assert restored.labels(box) == box.labels() == {"Lunch": {"Work", "UNREAD"}}
        assert "held" in " ".join(restored.call("show_inbox")["warnings"])
        assert box.bodies_fetched() == 1
    finally:
        restored.close()
