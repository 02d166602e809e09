"""The command line in a cluster."""

import json
import shutil

from tests.mailpane.commands.shell import until, write_mbox


def count_over_mcp(process):
    meta = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": {"name": "test", "version": "1"},
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    params = {"name": "show_inbox", "arguments": {"filter": "all"}, "_meta": meta}
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    print(json.dumps(request), file=process.stdin, flush=True)
    return json.loads(process.stdout.readline())["result"]["structuredContent"]["total"]


def test_mcp_beside_a_cluster_only_forwards(fleet, account):
    [a] = fleet.start("a")
    account(a, "ada")
    assert count_over_mcp(fleet.add("laptop").start("mcp", "--user", "ada")) == 3
    account(a, "bo")
    assert fleet.sql("SELECT id FROM nodes") == [("a",)]
    assert fleet.owner("bo") is a


def test_mcp_serves_alone_until_a_server_starts_and_then_hands_over(fleet, tmp_path):
    laptop = fleet.add("laptop")
    laptop.run("import", write_mbox(tmp_path / "old.mbox", "Old"))
    mcp = laptop.start("mcp")
    assert count_over_mcp(mcp) == 1
    [a] = fleet.start("a")
    until(lambda: fleet.owner("me") is a, seconds=30)
    assert count_over_mcp(mcp) == 1


def test_a_server_on_a_copied_folder_says_so_and_does_not_start(fleet):
    [a] = fleet.start("a")
    copy = fleet.add("copy")
    shutil.copytree(a.home, copy.home)
    assert "Node a runs on a copy of this data folder" in copy.fail("serve", "--port", copy.port)
    assert fleet.sql("SELECT id FROM nodes WHERE run IS NOT NULL") == [("a",)]


def test_mail_on_a_lost_disk_is_imported_again_only_once_it_is_given_up(fleet, tmp_path):
    a, b = fleet.start("a", "b")
    mbox = write_mbox(tmp_path / "old.mbox", "Old")
    a.run("import", mbox, "--name", "Old")
    a.kill()
    until(lambda: fleet.owner("me") is b)
    assert "stop-waiting" in b.fail("import", mbox, "--name", "Old")
    assert "Old waits no longer" in b.run("node", "stop-waiting")
    assert "1 message added" in b.run("import", mbox, "--name", "Old")
