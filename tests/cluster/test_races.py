"""Nodes in this process that do nothing by themselves, so that a test orders their steps."""

import shutil
import threading

import pytest

from index import snapshot
from index.clock import HOUR
from index.errors import Conflict, Unavailable
from index.state.database import open_database
from tests.mailpane.commands.shell import write_mbox
from tests.pane import options_for
from workers.accounts.delete_account import AccountDeletion
from workers.cluster import loaded_users
from workers.imports.importer import Importer
from workers.ops import restore
from workers.ops.backup import Backups


def with_import(pane, tmp_path):
    pane.cluster.owner(pane.node.stores.users.ensure("me"), "here")
    return (
        pane.node.services[Importer]
        .run("me", [write_mbox(tmp_path / "old.mbox", "Old")], "Old")
        .inbox_id
    )


def take_from_a(b, sql):
    sql("UPDATE nodes SET run = NULL WHERE id = 'a'")
    assert b.cluster._join() and b.cluster.owner("me") is None


def test_a_user_who_was_being_loaded_when_the_lease_was_lost_does_not_stay(node, sql):
    a, b = node("a"), node("b")
    a.node.stores.users.ensure("me")
    loading, go_on = threading.Event(), threading.Event()
    a.cluster.users.on_load.append(lambda _: (loading.set(), go_on.wait(30)))
    load = threading.Thread(target=a.cluster.owner, args=["me"])
    load.start()
    assert loading.wait(30)
    take_from_a(b, sql)
    a.cluster.lease.renew()
    recovery = threading.Thread(target=a.cluster._recover_if_lost)
    recovery.start()
    recovery.join(1)
    go_on.set()
    load.join()
    recovery.join()
    assert a.cluster.owner("me").id == "b"


def test_a_user_who_is_taken_just_before_their_node_is_back_is_not_loaded_there(node, sql):
    a, b = node("a"), node("b")
    a.cluster.nodes.place(a.node.stores.users.ensure("me"), "a")
    acquire = a.cluster.lease.acquire

    def acquire_late():
        assert b.cluster._join()
        sql("UPDATE placements SET node_id = 'b'")
        return acquire()

    a.cluster.lease.acquire = acquire_late
    assert a.cluster.owner("me").id == "b"


def test_a_deleted_account_that_comes_back_lives_on_one_node(node):
    a, b = node("a"), node("b")
    a.http.get(a.sign_in_link("me"), follow_redirects=False)
    page = a.http.get("/settings").text
    form = {"account": "me", "csrf_token": page.split('"csrf_token" value="')[1].split('"')[0]}
    assert "is deleted" in a.http.post("/settings/delete-account", data=form).text
    assert b.cluster.owner(b.node.stores.users.ensure("me"), "here") is None
    assert a.cluster.owner("me").id == "b"


def test_a_remembered_key_of_a_deleted_account_is_refused(node, sql):
    a = node("a")
    assert a.post("list_inboxes").status_code == 200
    a.cluster.users.unload("me")
    sql("DELETE FROM users")
    assert a.post("list_inboxes").status_code == 401


def test_a_node_that_was_away_deletes_the_import_of_a_deleted_account(node, sql, tmp_path):
    a, b = node("a"), node("b")
    inbox_id = with_import(a, tmp_path)
    take_from_a(b, sql)
    b.node.services[AccountDeletion].delete("me")
    a.cluster.lease.renew()
    a.cluster._recover_if_lost()
    a.cluster.files.delete_strays()
    assert not (a.home / "inboxes" / inbox_id).exists()


def test_a_user_is_not_moved_from_under_a_request(node, monkeypatch):
    a, b = node("a"), node("b")
    a.cluster.owner(a.node.stores.users.ensure("me"))
    b.cluster._join()
    monkeypatch.setattr(loaded_users, "LONGEST_REQUEST_SECONDS", 0.1)
    assert a.cluster.users.enter("me")
    with pytest.raises(Conflict, match="still at work"):
        a.cluster.drain()
    assert "me" in a.cluster.users and a.cluster.nodes.owner("me") == "a"


def test_a_former_owner_cannot_replace_the_snapshot(node, sql, tmp_path):
    a, b = (node(name, snapshot_url=str(tmp_path / "snapshots")) for name in "ab")
    inbox_id = with_import(a, tmp_path)
    a.cluster.files.maintain()
    saved = list(tmp_path.glob("snapshots/*/*/*"))
    sql(f"UPDATE inbox_files SET home = '{b.cluster.lease.home}', imported_at = snapshot_at + 1")
    a.cluster.files.maintain()
    assert list(tmp_path.glob("snapshots/*/*/*")) == saved
    assert b.cluster.files.locations.of([inbox_id])[inbox_id].snapshot == saved[0].name


def test_a_restored_import_is_whole_even_if_another_node_had_the_user_first(
    google, pane, node, sql, url, tmp_path
):
    pane.node.services[Importer].run(
        pane.node.stores.users.ensure("me"), [write_mbox(tmp_path / "o.mbox", "Old")]
    )
    pane.node.services[Backups].write(tmp_path / "backup")
    (tmp_path / "b").mkdir()
    restore.restore(options_for(google, tmp_path / "b", database_url=url), tmp_path / "backup", [])
    a = node("a")
    assert not a.call("show_inbox")["complete"]
    b = node("b")
    take_from_a(b, sql)
    page = b.call("show_inbox")
    assert (page["total"], page["complete"]) == (1, True)
    a.cluster.lease.renew()
    assert a.cluster.owner("me").id == "b"


def test_a_node_with_another_secret_key_does_not_join(node):
    node("a").cluster._join()
    with pytest.raises(Conflict, match="SECRET_KEY"):
        node("b", secret_key="one that this node made for itself").cluster._join()


def test_draining_under_the_name_of_a_running_node_ends_and_says_so(node):
    a, b, twin = node("a"), node("b"), node("twin", node_id="a")
    a.cluster.owner(a.node.stores.users.ensure("me"))
    b.cluster._join()
    with pytest.raises(Conflict, match="MAILPANE_HOME"):
        twin.cluster.drain()


def test_a_wrong_database_url_is_named_as_the_cause(url):
    with pytest.raises(Unavailable, match=r"DATABASE_URL.*does not exist"):
        open_database(url + "_misspelt")


def test_an_import_into_an_inbox_that_waits_for_its_node_is_refused(node, sql, tmp_path):
    a, b = node("a"), node("b")
    inbox_id = with_import(a, tmp_path)
    take_from_a(b, sql)
    more = write_mbox(tmp_path / "more.mbox", "More")
    for name in ("old", None):
        with pytest.raises(Conflict, match="waits for node a"):
            b.node.services[Importer].run("me", [more], name)
    assert b.cluster.files.locations.of([inbox_id])[inbox_id].home == a.cluster.lease.home
    assert b.node.services[Importer].run("me", [more], "More").added == 1

    with (tmp_path / "files").open("w+b") as file:
        snapshot.pack_open(a.node.mailboxes.get(inbox_id).index, file, tmp_path)
        file.seek(0)
        b.cluster.receive(inbox_id, file)
    assert b.node.services[Importer].run("me", [more], "Old").added == 1
    assert sorted(b.subjects(filter="all", inbox="Old")) == ["More", "Old"]


@pytest.mark.parametrize("name", ["a", "twin"])
def test_a_copy_of_a_running_nodes_folder_does_not_take_its_lease(node, tmp_path, name):
    a = node("a")
    a.cluster.owner(a.node.stores.users.ensure("me"))
    shutil.copytree(a.home, tmp_path / "copy")
    copy = node("copy", node_id=name)
    assert copy.cluster.owner("me").id == "a"
    assert not copy.cluster._join()
    a.cluster.lease.renew()
    assert a.cluster.lease.is_held


@pytest.mark.parametrize("name", ["a", "renamed"])
def test_of_two_copies_of_a_stopped_nodes_folder_the_first_to_start_is_the_node(
    node, tmp_path, name
):
    a = node("a")
    a.cluster.owner(a.node.stores.users.ensure("me"))
    a.cluster.close()
    for copy in ("first", "second"):
        shutil.copytree(a.home, tmp_path / copy)
    assert node("first", node_id=name).cluster.owner("me") is None
    assert not node("second", node_id="a").cluster._join()


def test_a_command_takes_no_user_while_a_server_runs(node, sql):
    a, b = node("a"), node("b")
    a.cluster.owner(a.node.stores.users.ensure("me"))
    b.cluster._join()
    a.cluster.close()
    sql("UPDATE nodes SET expires_at = 0 WHERE id = 'a'")
    command = node("a", takes_users=False)
    with pytest.raises(Unavailable, match="has stopped"):
        command.cluster.owner("me")
    assert command.cluster.owner(command.node.stores.users.ensure("new"), "here").id == "b"


def test_a_command_on_another_folder_does_not_pass_for_a_stopped_node_of_its_name(node, sql):
    a = node("a")
    a.cluster.owner(a.node.stores.users.ensure("me"))
    a.cluster.close()
    sql("UPDATE nodes SET expires_at = 0")
    with pytest.raises(Unavailable, match="has stopped"):
        node("elsewhere", takes_users=False, node_id="a").cluster.owner("me")
    assert node("a", takes_users=False).cluster.owner("me") is None


def test_mail_on_a_lost_disk_can_be_given_up_and_imported_again(node, sql, tmp_path):
    a, b = node("a"), node("b")
    with_import(a, tmp_path)
    take_from_a(b, sql)
    assert b.cluster.stop_waiting("me") == ["Old"]
    assert not b.call("show_inbox")["complete"]
    b.node.services[Importer].run("me", [tmp_path / "old.mbox"], "Old")
    b.restart()
    page = b.call("show_inbox")
    assert (page["total"], page["complete"]) == (1, True)


def test_snapshots_neither_open_an_unchanged_inbox_nor_miss_a_change_to_a_closed_one(
    node, tmp_path
):
    a = node("a", snapshot_url=str(tmp_path / "snapshots"))
    index = a.node.mailboxes.get(with_import(a, tmp_path)).index
    files, log = a.cluster.files, index.path / "mail.sqlite-wal"

    def snapshots():
        index.close_if_idle(0)
        a.clock.advance(2 * HOUR)
        files.maintain()
        assert not log.exists()
        return list(tmp_path.glob("snapshots/*/*/*"))

    first = snapshots()
    assert first and snapshots() == first
    with index.changing() as change:
        change.meta["anything"] = "new"
    assert snapshots() != first
