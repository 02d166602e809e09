import asyncio
import json
import os
import re
import signal
from contextlib import closing

import pytest
from mcp import Client, StdioServerParameters

from tests.api.transports.test_mcp import APPS
from tests.browser.site import Site
from tests.mailpane.commands.shell import finish, until, write_mbox

MCP_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")


def stdio(shell, *flags, **options):
    program, *arguments = [*shell.program, "mcp", *flags]
    server = StdioServerParameters(command=program, args=arguments, env=shell.env, cwd=shell.folder)
    return Client(server, **options)


async def names(client):
    return {tool.name for tool in (await client.list_tools()).tools}


async def subjects(client):
    result = await client.call_tool("show_inbox", {"filter": "all", "since": None})
    assert not result.is_error, result.content
    assert result.structured_content["rows"][0]["messageId"] in result.content[0].text
    return [row["subject"] for row in result.structured_content["rows"]]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_client_keeps_working_as_the_folder_changes_hands(shell, mode):
    write_mbox(shell.folder / "a.mbox", "Hé")

    async def session():
        first = shell.start("mcp")
        until(lambda: shell.owner().get("pid") == first.pid)
        shell.run("import", "a.mbox")
        async with stdio(shell, mode=mode, extensions=APPS) as client:
            assert await subjects(client) == ["Hé"]
            finish(first)
            assert await subjects(client) == ["Hé"]
            assert "inbox_view_threads" in await names(client)
            shell.env["MAILPANE_SECRET_KEY"] = "another key, which opens no earlier session's id"
            server = shell.serve()
            assert await subjects(client) == ["Hé"]
            assert "inbox_view_threads" in await names(client)
            os.kill(server.pid, signal.SIGKILL)
            changed = await client.call_tool("update_triage_profile", {"vips": '["@example.org"]'})
            assert changed.structured_content["vips"] == ["@example.org"]

    asyncio.run(session())
    until(lambda: not shell.owner())


@pytest.mark.parametrize("flags", [(), ("--send-to-anyone",)])
def test_mail_to_a_stranger_waits_for_the_person_unless_a_flag_says_otherwise(shell, google, flags):
    async def send():
        async with stdio(shell, *flags) as client:
            letter = {"to": "stranger@example.org", "subject": "Hi", "body": "Hi"}
            draft = (await client.call_tool("gmail_compose", letter)).structured_content
            return await client.call_tool("gmail_send", {"draft_id": draft["draft_id"]})

    with closing(Site(google, shell.home)) as site:
        site.link(box := google.add_mailbox(f"me{len(flags)}@example.com"))
        site.settle()
        sent = asyncio.run(send()).structured_content
        assert sent["awaiting_approval"] == bool(box.drafts) == (not flags)


def test_every_tool_has_a_schema_that_strict_clients_take(shell):
    def check(schema):
        assert isinstance(schema.get("type"), str), schema
        assert not schema.keys() & {"$ref", "$defs", "anyOf", "oneOf", "allOf", "const"}
        for field in schema.get("properties", {}).values():
            check(field)
        if schema["type"] == "array":
            check(schema["items"])

    async def listed():
        async with stdio(shell) as client:
            return (await client.list_tools()).tools

    tools = asyncio.run(listed())
    assert "show_inbox" in {tool.name for tool in tools}
    for tool in tools:
        assert MCP_NAME.fullmatch(tool.name)
        assert tool.description
        check(tool.input_schema)
        assert tool.output_schema["type"] == "object"
        assert '"$ref"' not in json.dumps(tool.output_schema)


def test_piped_lines_are_all_answered_and_bad_ones_stop_nothing(shell):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}}
    messages = [
        {
            "id": 1,
            "method": "initialize",
            "params": hello | {"clientInfo": {"name": "t", "version": "1"}},
        },
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "list_inboxes"}},
        {
            "id": 3,
            "method": "tools/call",
            "params": {"name": "show_inbox", "arguments": {"inbox": "\ud800"}},
        },
        {"id": 4, "method": "no/such"},
    ]
    lines = ["{", "", "[]", *(json.dumps({"jsonrpc": "2.0"} | message) for message in messages)]
    process = shell.start("mcp")
    answers = list(map(json.loads, process.communicate("\r\n".join(lines))[0].splitlines()))
    assert [answer["error"]["code"] for answer in answers[:2]] == [-32700, -32600]
    by_id = {answer["id"]: answer for answer in answers[2:]}
    assert by_id[2]["result"]["structuredContent"]["inboxes"] == []
    assert "error" in by_id[3] or by_id[3]["result"]["isError"]
    assert by_id[4]["error"]["code"] == -32601
    assert process.returncode == 0
