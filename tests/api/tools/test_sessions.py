"""An assistant's everyday jobs, through the official MCP client and the default tool list alone."""

import asyncio
import json

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from api.app import create_app
from index.clock import DAY
from mailpane.simulator.sample import SAMPLE_LABELS, sample_mailbox
from tests.api.transports.toy import serving
from tests.pane import ME, mail
from tests.talk import Talk
from tests.workers.outbox.letters import later


@pytest.fixture
def session(pane):
    def run(job):
        async def connected():
            async with (
                httpx2.AsyncClient(headers={"X-API-KEY": pane.key()}, trust_env=False) as http,
                Client(streamable_http_client(f"{url}/mcp", http_client=http)) as client,
            ):
                listed = {tool.name for tool in (await client.list_tools()).tools}

                async def call(tool, **arguments):
                    result = await client.call_tool(tool, arguments)
                    assert tool in listed and not result.is_error, result.content
                    return result.structured_content | {"text": result.content[0].text}

                call.client = client
                return await job(call)

        return asyncio.run(connected())

    with serving(create_app(pane.node)) as url:
        yield run


def test_the_default_list_is_short_and_the_prompts_name_its_tools(session):
    async def job(call):
        client, read = call.client, {"name", "description", "input_schema"}
        tools = (await client.list_tools()).tools
        size = sum(len(tool.model_dump_json(include=read).encode()) for tool in tools)
        assert (len(tools) <= 32, size <= 20_000, tools[0].name) == (True, True, "get_brief"), size
        assert "Start with get_brief" in client.instructions
        assert len((await client.list_prompts()).prompts) == 3
        [message] = (await client.get_prompt("prepare_meeting", {"person": "{Bo}"})).messages
        assert "meeting {Bo}. Call get_person" in message.content.text
        assert not (await client.call_tool("get_mail_stats", {})).is_error

    session(job)


def test_the_morning_brief_is_one_short_call(pane, google, session):
    box = google.add_mailbox(ME)
    box.load(sample_mailbox(ME, 300, now=pane.clock(), days=20), SAMPLE_LABELS)
    pane.link(box)
    brief = session(lambda call: call("get_brief"))
    assert brief["owed"]["total"] > 10 and len(brief["text"].encode()) < 6_000
    assert brief["owed"]["items"][0]["messageId"] in brief["text"]


def test_preparing_to_meet_someone_takes_two_calls(pane, box, session):
    Talk(pane, box, "Lease").they("Can you sign the lease? The rent is 900.")
    Talk(pane, box, "Keys").i("I'll bring the keys.")

    async def job(call):
        [ana] = (await call("get_person", query="ana"))["people"]
        assert [row["subject"] for row in ana["open"]] == ["Keys", "Lease"]
        return await call("get_messages", messageIds=[row["messageId"] for row in ana["open"]])

    assert "900" in session(job)["text"]


def test_following_up_on_friday_takes_one_call(pane, box, session):
    items = [{"messageId": Talk(pane, box).i("Is the quote ready?").ids[0]}]
    until = later(pane, 3 * DAY)
    session(lambda call: call("triage_messages", action="follow_up", items=items, until=until))
    pane.settle(3 * DAY)
    assert pane.call("get_brief")["due"]["total"] == 1


def test_archiving_old_mail_but_not_what_is_owed_or_starred_takes_two_calls(pane, box, session):
    Talk(pane, box, "Owed").they("Can you sign?")
    Talk(pane, box, "Starred").they("The code is 12.", labels=["INBOX", "STARRED"])
    Talk(pane, box, "Old").they("The hall is booked.")
    pane.settle(40 * DAY)
    asked = {"action": "archive", "query": "older_than:30d -is:owed -is:starred"}

    async def job(call):
        dry = await call("triage_messages", **asked, dryRun=True)
        assert (dry["changed"], dry["complete"], dry["breakdown"]["owed"]) == (1, True, 0)
        await call("triage_messages", **asked)

    session(job)
    assert pane.subjects(filter="all") == ["Starred", "Owed"]


def test_filing_invoices_from_now_on_takes_two_calls(pane, box, session):
    async def job(call):
        label = (await call("create_label", name="Invoices"))["id"]
        await call("save_rule", name="File", query="invoice", actions=["label"], labelIds=[label])
        return label

    label = session(job)
    id = box.deliver(mail("Invoice 7"))
    pane.settle()
    pane.settle()
    assert label in box.labels(id)


def test_totalling_eight_receipts_takes_two_calls(pane, box, session):
    for number in range(1, 9):
        box.deliver(mail("Your receipt", f"{'Thank you. ' * 40}\nTotal: {number}0 EUR"))
    pane.settle()

    async def job(call):
        rows = (await call("search_mailbox", query="subject:receipt"))["rows"]
        return await call("get_messages", messageIds=[row["messageId"] for row in rows])

    texts = map(json.dumps, session(job)["messages"])
    assert sum(int(text.partition("Total: ")[2][:2]) for text in texts) == 360
