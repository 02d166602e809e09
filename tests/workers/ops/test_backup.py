import os
import random
import shutil
import tarfile

import pytest

from index.errors import Conflict, Invalid, NewerFormat
from tests.mailpane.commands.shell import Shell, write_mbox
from tests.pane import Pane, mail, new_home, options_for
from workers.imports.importer import Importer
from workers.ops import restore
from workers.ops.backup import Backups


@pytest.mark.parametrize("target", ["sqlite", "postgresql"])
def test_a_backup_restores_into_either_database_without_refetching_or_resending(
    google, pane, box, tmp_path, target, request
):
    id = box.deliver(mail("Lunch"))
    pane.settle()
    pane.service(Importer).run("me", [write_mbox(tmp_path / "old.mbox", "Old")], "Old")
    draft = pane.call("gmail_compose", inbox=box.inbox_id, to="a@example.org", subject="", body="x")
    later = pane.call("gmail_send", draft_id=draft["draft_id"], send_at="2026-09-22T00:00:00Z")
    pane.call("gmail_mark_thread_read", thread_id=id)
    assert pane.service(Backups).write(tmp_path / "backup").inboxes == 2
    pane.call("undo_view_action", undoId=later["undo_id"])

    url = request.getfixturevalue("postgres").new_database() if target == "postgresql" else None
    options = options_for(google, tmp_path / "new", database_url=url)
    options.home.mkdir()
    assert restore.restore(options, tmp_path / "backup", []) == 2
    with pytest.raises(Conflict, match="has users already"):
        restore.restore(options, tmp_path / "backup", [])

    restored = Pane(google, options.home, database_url=url)
    try:
        assert sorted(restored.subjects(filter="all")) == ["Lunch", "Old"]
        held = restored.call("get_triage_activity")["actions"][0]
        restored.call("resolve_held_change", undoId=held["undoId"], decision="apply")
        restored.settle(3 * 86400)
        restored.call("gmail_archive_thread", thread_id=id)
        restored.settle()
        states = [one["state"] for one in restored.call("get_triage_activity")["actions"]]
    finally:
        restored.close()
    assert states == ["done", "done", "held", "done"]
    assert (box.labels(id), box.sent, box.fetched[id]) == (set(), [], 1)


@pytest.mark.parametrize("kept", [0, 0.3, 0.9])
def test_a_cut_backup_restores_nothing(google, pane, box, tmp_path, kept):
    pane.service(Backups).write(tmp_path / "backup")
    os.truncate(tmp_path / "backup", int((tmp_path / "backup").stat().st_size * kept))
    (tmp_path / "new").mkdir()
    with pytest.raises(Invalid, match="cut short"):
        restore.restore(options_for(google, tmp_path / "new"), tmp_path / "backup", [])
    assert not (tmp_path / "new" / "inboxes").exists()


def test_the_commands_back_up_a_running_server_with_its_keys(tmp_path):
    with Shell(tmp_path) as shell:
        shell.serve()
        shell.run("import", write_mbox(tmp_path / "old.mbox", "Old"))
        assert "1 inbox" in shell.run("backup", "all.tar")
        assert (tmp_path / "all.tar").stat().st_mode & 0o077 == 0
        assert "Stop it first" in shell.fail("restore", "all.tar")
        shell.env["MAILPANE_HOME"] = str(tmp_path / "new")
        shell.run("restore", "all.tar")
        assert "to decide: 0" in shell.run("hold-waiting")
        assert shell.call("show_inbox")["rows"][0]["subject"] == "Old"
    assert (tmp_path / "new" / "secret.key").read_text() == (shell.home / "secret.key").read_text()


def test_a_restore_keeps_the_settings_that_it_ran_with(tmp_path):
    with Shell(tmp_path) as shell:
        shell.home.mkdir()
        (shell.home / "config.toml").write_text(f'database_url = "sqlite:///{tmp_path}/old.db"')
        shell.run("backup", "all.tar")
        (tmp_path / "new").mkdir()
        (tmp_path / "new" / "config.toml").write_text("backfill_days = 7")
        shell.env["MAILPANE_HOME"] = str(tmp_path / "new")
        shell.run("restore", "all.tar")
        shell.env["MAILPANE_HOME"] = str(tmp_path / "bare")
        assert "another database" in shell.run("restore", "all.tar")
    assert (tmp_path / "new" / "config.toml").read_text() == "backfill_days = 7"


def overwrite(path, offset):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(random.Random(offset).randbytes(512))


@pytest.fixture
def old(pane, tmp_path):
    """The message store of an import, whose mail can be had nowhere else."""
    files = [("data.bin", "application/octet-stream", random.Random(0).randbytes(200_000))]
    (tmp_path / "old.eml").write_bytes(mail("Old", files=files))
    user_id = pane.node.stores.users.ensure("me")
    inbox_id = pane.service(Importer).run(user_id, [tmp_path / "old.eml"], "Old").inbox_id
    pane.restart()
    return pane.home / "inboxes" / inbox_id / "mail.sqlite"


def test_a_backup_with_a_bad_sector_restores_nothing(google, pane, old, tmp_path):
    pane.service(Backups).write(tmp_path / "backup")
    with tarfile.open(tmp_path / "backup") as archive:
        places = [
            offset
            for member in archive
            for offset in (member.offset, member.offset_data, member.offset_data + member.size // 2)
        ]
    for offset in places:
        overwrite(shutil.copyfile(tmp_path / "backup", tmp_path / "bad"), offset)
        home = new_home(tmp_path / str(offset))
        with pytest.raises((Invalid, NewerFormat)):
            restore.restore(options_for(google, home), tmp_path / "bad", [])
        assert not (home / "inboxes").exists() and not any((home / "scratch").iterdir())


def test_damaged_mail_never_replaces_a_good_backup(pane, old, tmp_path):
    pane.service(Backups).write(tmp_path / "backup")
    good = (tmp_path / "backup").read_bytes()
    pane.close()
    overwrite(old, old.stat().st_size // 2)
    pane._open()
    written = pane.service(Backups).write(tmp_path / "backup")
    assert (tmp_path / "backup").read_bytes() == good
    assert written.path.name == "backup.incomplete" and "cost it imported" in written.warnings[0]
    assert "“Old”" in pane.call("show_inbox")["warnings"][0]


def test_what_a_killed_backup_left_goes_at_the_next_start_or_backup(pane, tmp_path):
    left = [pane.home / "scratch" / "tmp1" / "secret.key", tmp_path / ".mailpane-backup-1"]
    for path in left:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("secret")
        os.utime(path, (0, 0))
    pane.restart()
    assert not left[0].exists()
    pane.service(Backups).write(tmp_path / "backup")
    assert not left[1].exists()
