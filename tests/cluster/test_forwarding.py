import asyncio
import json
from contextlib import closing
from http.client import HTTPConnection

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from tests.mailpane.commands.shell import fetch, until, write_mbox
from tests.pane import mail
from workers.cluster.peers import NO_BODY, SIGNATURE, Peers

JSON = {"Content-Type": "application/json"}


def test_any_node_takes_any_request_and_only_the_owner_has_the_mail(fleet, account):
    a, b = fleet.start("a", "b")
    boxes = {user: account(a, user) for user in ("ada", "bo")}
    assert {fleet.owner("ada"), fleet.owner("bo")} == {a, b}
    box, owner, other = boxes["ada"], fleet.owner("ada"), fleet.other("ada")
    for user in boxes:
        assert fleet.subjects(a, user) == fleet.subjects(b, user)
        assert sorted(fleet.subjects(b, user)) == [f"{user} {n}" for n in range(3)]
    assert (owner.home / "inboxes" / box.inbox_id).exists()
    assert not (other.home / "inboxes" / box.inbox_id).exists()

    # A push, long before the next poll, and a download.
    new = box.deliver(mail("Plan", files=[("plän.bin", "application/zip", b"\0" * 300_000)]))
    assert fleet.push(other, box).status_code == 204
    until(lambda: "Plan" in fleet.subjects(other, "ada"), seconds=15)
    link = fleet.call(other, "ada", "attachment_link", messageId=new, partId="1")["url"]
    assert fetch("GET", link.replace(owner.url, other.url)).content == b"\0" * 300_000

    # A target and a header that an HTTP client would tidy, or refuse.
    with closing(HTTPConnection(other.url.removeprefix("http://"))) as raw:
        headers = {"X-API-KEY": fleet.key("ada"), "X-Note": "caf\xe9 "}
        raw.request("POST", '/api/v1/services/show_inbox?a=%7e"{|}', b"{}", headers | JSON)
        assert json.load(raw.getresponse())["total"] == 4

    # An MCP session, the command line and a signed-in page.
    async def over_mcp():
        headers = {"X-API-KEY": fleet.key("ada")}
        async with (
            httpx2.AsyncClient(headers=headers, trust_env=False, timeout=60) as http,
            Client(
                streamable_http_client(f"{other.url}/mcp", http_client=http), mode="legacy"
            ) as mcp,
        ):
            return await mcp.call_tool("show_inbox", {})

    assert asyncio.run(over_mcp()).structured_content["total"] == 4
    assert other.call("show_inbox", {}, "--user", "ada")["total"] == 4
    assert [node["users"] for node in json.loads(a.run("node", "list", "--json"))] == [1, 1]

    # The operator's pages cover both nodes.
    admin = {"X-API-KEY": fleet.key("ada", "admin")}
    ops, metrics = (fetch("GET", other.url + p, headers=admin).text for p in ("/ops", "/metrics"))
    assert all(one.address in ops for one in boxes.values())
    assert 'node="a"' in metrics and 'node="b"' in metrics

    # A key that one node has remembered stops working there when another revokes it.
    keys = fetch("GET", f"{other.url}/api/v1/auth/api-keys", headers=admin).json()["items"]
    for key in sorted(keys, key=lambda key: key["scopes"] == ["*"]):
        assert fetch("DELETE", f"{owner.url}/api/v1/auth/api-keys/{key['id']}", headers=admin).ok
    assert fleet.post(other, "ada", "show_inbox").status_code == 401
    assert fetch("GET", f"{other.url}/metrics", headers=admin).status_code == 401


def test_a_request_between_nodes_must_be_signed_for_that_node_path_and_body(fleet):
    [a] = fleet.start("a")
    target = "/api/v1/cluster/notify?address=ada%40example.com"

    def status(secret=fleet.settings["SECRET_KEY"], to="a", signed=target, body=b""):
        signature = Peers(secret, "b").sign(to, "POST", signed, NO_BODY)
        return fetch("POST", a.url + target, headers={SIGNATURE: signature}, data=body).status_code

    assert status() == 200
    assert fetch("POST", a.url + target).status_code == 401
    assert status(secret="another secret") == 401
    assert status(to="c") == 401
    assert status(signed=target + "x") == 401
    assert status(body=b"more") == 401


def test_an_import_brings_its_user_to_the_node_that_has_the_file(fleet, account, tmp_path):
    a, _ = fleet.start("a", "b")
    box = account(a, "ada")
    other, fetched = fleet.other("ada"), sum(box.fetched.values())
    other.run("import", write_mbox(tmp_path / "old.mbox", "Imported"), "--user", "ada")
    assert fleet.owner("ada") is other
    assert len(fleet.subjects(a, "ada")) == 4
    assert sum(box.fetched.values()) == fetched
