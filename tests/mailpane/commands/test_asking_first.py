import asyncio
import re

import mcp_types as types
from mcp import Client, StdioServerParameters

from tests.mailpane.commands.shell import fetch, finish


def test_mailpane_mcp_asks_before_writing_to_someone_new_unless_told_not_to(shell, gmail):
    shell.serve()
    connect = shell.start("connect", "--no-browser")
    page = fetch("GET", connect.stdout.readline().strip())
    fetch("POST", page.url, data={"code": re.search(r'name="code" value="(.*?)"', page.text)[1]})
    finish(connect)
    asked = []

    async def person(_context, form):
        asked.append(form.message.splitlines()[0])
        return types.ElicitResult(action="accept", content={"send": True})

    async def write_to(to, *flags):
        program, *arguments = [*shell.program, "mcp", *flags]
        server = StdioServerParameters(command=program, args=arguments, env=shell.env)
        async with Client(server, elicitation_callback=person) as client:
            made = await client.call_tool("gmail_compose", {"to": to, "subject": "Hi", "body": ""})
            draft = {"draft_id": made.structured_content["draft_id"]}
            return (await client.call_tool("gmail_send", draft)).structured_content["message_id"]

    assert asyncio.run(write_to("kim@new.example"))
    assert asyncio.run(write_to("lee@new.example", "--send-to-anyone"))
    assert asked == ["You have never written to kim@new.example. Send this message?"]
