"""One inbox that cannot be copied whole does not cost the others their backup."""

from contextlib import closing

from tests.mailpane.commands.shell import write_mbox
from tests.pane import Pane, options_for
from workers.imports.importer import Importer
from workers.ops import restore
from workers.ops.backup import Backups


def backed_up_and_restored(google, pane, tmp_path):
    warnings = pane.node.services[Backups].write(tmp_path / "backup").warnings
    (tmp_path / "new").mkdir()
    restore.restore(options_for(google, tmp_path / "new"), tmp_path / "backup", [])
    return warnings, closing(Pane(google, tmp_path / "new"))


def add_import(pane, name):
    path = write_mbox(pane.home / "mail.mbox", name)
    return (
        pane.node.services[Importer].run(pane.node.stores.users.ensure("me"), [path], name).inbox_id
    )


def test_mail_that_waits_for_its_node_is_named_and_known_to_be_missing(google, node, sql, tmp_path):
    a, b = (node(name, snapshot_url=str(tmp_path / "snapshots")) for name in "ab")
    a.cluster.owner(a.node.stores.users.ensure("me"))
    add_import(a, "Saved")
    waiting = add_import(a, "Part")
    a.cluster.files.maintain()
    a.node.services[Importer].run(
        "me", [write_mbox(tmp_path / "more.mbox", "Part", "Rest")], "Part"
    )
    sql("UPDATE nodes SET run = NULL")

    [warning], restored = backed_up_and_restored(google, b, tmp_path)
    assert waiting in warning and "waits for node a" in warning
    with restored as pane:
        assert pane.call("show_inbox", inbox="Saved")["complete"]
        page = pane.call("show_inbox", inbox="Part")
        assert (page["total"], page["complete"]) == (1, False)


def test_a_damaged_index_is_rebuilt_before_it_is_saved(google, pane, tmp_path):
    damaged, _ = add_import(pane, "Damaged"), add_import(pane, "Sound")
    pane.node.mailboxes.get(damaged).index.close_if_idle(0)
    (pane.home / "inboxes" / damaged / "index.duckdb").write_bytes(b"rubbish" * 3000)

    warnings, restored = backed_up_and_restored(google, pane, tmp_path)
    with restored as pane:
        assert (warnings, sorted(pane.subjects())) == ([], ["Damaged", "Sound"])


def test_an_inbox_that_is_deleted_during_the_backup_is_left_out(
    google, pane, tmp_path, monkeypatch
):
    add_import(pane, "Kept")
    pane.clock.advance(1)
    leaving, pack = pane.node.mailboxes.get(add_import(pane, "Gone")), Backups.pack_inbox

    def delete_and_pack(*arguments):
        pane.node.mailboxes.remove(leaving)
        return pack(*arguments)

    monkeypatch.setattr(Backups, "pack_inbox", delete_and_pack)
    warnings, restored = backed_up_and_restored(google, pane, tmp_path)
    with restored as pane:
        assert (warnings, pane.subjects()) == ([], ["Kept"])
