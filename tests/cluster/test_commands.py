"""Commands that are given the cluster's database, on a folder where no server runs."""

import json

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
