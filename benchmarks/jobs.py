"""Ten everyday jobs over three inboxes, each a scripted session of the official MCP client."""

import asyncio
import html
import json
import re
import sys
import time
from collections.abc import Awaitable, Callable
from email import message_from_bytes
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from api.google import PUSH_PATH
from benchmarks.report import Report
from benchmarks.service import Client as Rest
from benchmarks.service import Service, is_ready, until
from index.clock import DAY
from mailpane.simulator import Mailbox, Simulator
from mailpane.simulator.sample import SAMPLE_LABELS, sample_mailbox

ALIAS = "sales@work.example"
mail = import_module("tests.pane").mail


def expect(holds: object, what: str) -> None:
    if not holds:
        raise RuntimeError(f"A job went wrong: {what}.")


class Agent:
    def __init__(self, service: Service, rest: Rest, work: Mailbox, client: Client) -> None:
        self.service, self.work, self.client = service, work, client
        self.rest = rest
        """For setting the scene. Its calls are not counted."""
        self.sizes: list[int] = []

    async def call(self, tool: str, **arguments: Any) -> Any:
        result = await self.client.call_tool(tool, arguments)
        expect(not result.is_error, str(result.content))
        self.sizes.append(len(json.dumps(result.structured_content, ensure_ascii=False).encode()))
        return result.structured_content

    def receive(self, raw: bytes, days_ago: float = 0, *labels: str) -> str:
        """Mail arrives. This is not the agent's doing, so it counts as no call."""
        at = int((time.time() - days_ago * DAY) * 1000)
        id = self.work.deliver(raw, labels or ("INBOX", "UNREAD"), received_ms=at)
        until(lambda: self.is_indexed(id), seconds=60)
        return id

    def person_signs(self, doc_id: str) -> None:
        """On the signed-in page, as an agent with a key cannot take a signature."""
        url = f"{self.service.url}/sign/{doc_id}"
        with httpx2.Client(trust_env=False, timeout=60) as browser:
            browser.get(self.service.run("open", "--no-browser").strip())
            page = html.unescape(browser.get(url).text)
            [token] = re.findall(r'"csrfToken": "([^"]+)"', page)
            [version] = re.findall(r'"version": (\d+)', page)
            signature = {"typed_name": "Me", "consent": True, "version": int(version)}
            browser.post(url, json=signature, headers={"X-CSRF-Token": token}).raise_for_status()

    def is_indexed(self, id: str) -> bool:
        try:
            return bool(self.rest.call("get_message", messageId=id))
        except RuntimeError:
            return False


async def morning(agent: Agent) -> None:
    rows = (await agent.call("show_inbox", sort="score", limit=10))["rows"]
    expect(len(rows) == 10 and all(row["reasons"] for row in rows), "ten rows with reasons")


async def what_changed(agent: Agent) -> None:
    agent.rest.call("end_triage")
    agent.receive(mail("Since you looked", to=agent.work.address))
    rows = (await agent.call("show_inbox", filter="since"))["rows"]
    expect([row["subject"] for row in rows] == ["Since you looked"], "only the new message")


async def whom_i_owe(agent: Agent) -> None:
    id = agent.receive(mail("Thursday?", "Can you make it?", to=agent.work.address), 0, "INBOX")
    rows = (await agent.call("show_inbox", filter="reply"))["rows"]
    expect(id in [row["messageId"] for row in rows], "a read and unanswered question")


async def who_owes_me(agent: Agent) -> None:
    id = agent.receive(
        mail("Quote?", "Is it ready?", sender=agent.work.address, to="bo@example.org"), 3.01, "SENT"
    )
    rows = (await agent.call("show_inbox", filter="waiting"))["rows"]
    expect(id in [row["messageId"] for row in rows], "a question with no answer")


async def reply_to_all(agent: Agent) -> None:
    id = agent.receive(mail("Prices", "What do 40 cost?", to=ALIAS, cc="cy@example.org"))
    thread = await agent.call("gmail_get_thread", thread_id=id)
    expect("40 cost" in thread["messages"][0]["body_text"], "the question")
    draft = await agent.call("gmail_reply_to_thread", thread_id=id, body="900.", reply_all=True)
    await agent.call("gmail_send", draft_id=draft["draft_id"])
    sent = message_from_bytes(agent.work.sent[-1])
    expect(ALIAS in sent["from"] and "cy@example.org" in sent["cc"], "the alias and the Cc")


async def archive_and_undo(agent: Agent) -> None:
    raws = [mail(f"Build {n}", sender="ci@robot.example", to=agent.work.address) for n in range(80)]
    ids = [*map(agent.work.deliver, raws[1:]), agent.receive(raws[0])]
    until(lambda: all(map(agent.is_indexed, ids)), seconds=60)
    asked = {"action": "archive", "query": "from:ci@robot.example"}
    expect((await agent.call("triage_messages", **asked, dryRun=True))["changed"] == 80, "80 to do")
    await agent.call("triage_messages", **asked)
    until(lambda: not any("INBOX" in agent.work.labels(id) for id in ids), seconds=60)
    await agent.call("undo_view_action")
    until(lambda: all("INBOX" in agent.work.labels(id) for id in ids), seconds=60)


async def old_invoice(agent: Agent) -> None:
    file = ("invoice.txt", "text/plain", b"Total: 1,284.50 EUR")
    raw = mail("Invoice from Lindqvist", to=agent.work.address, files=[file])
    agent.receive(raw, 700, "CATEGORY_UPDATES")
    [row] = (await agent.call("search_mailbox", query="lindqvist invoice has:attachment"))["rows"]
    # A row names no parts. With none given, a message's only attachment is meant.
    found = await agent.call("get_attachment", inboxId=row["inboxId"], messageId=row["messageId"])
    expect("1,284.50" in found["text"], "the total")


async def prune_newsletters(agent: Agent) -> None:
    senders = (await agent.call("list_senders", kind="newsletter"))["senders"]
    unread = [one["address"] for one in senders if one["inInbox"]][:3]
    query = " OR ".join(f"from:{address}" for address in unread)
    expect((await agent.call("triage_messages", action="archive", query=query))["changed"], "mail")


async def return_a_form(agent: Agent) -> None:
    form = (
        "lease.pdf",
        "application/pdf",
        import_module("tests.workers.pdf.samples").application(),
    )
    id = agent.receive(mail("Please sign", to=agent.work.address, files=[form]))
    [message] = (await agent.call("gmail_get_thread", thread_id=id))["messages"]
    source = {"message_id": id, "attachment_id": message["attachments"][0]["attachment_id"]}
    opened = await agent.call("pdf_open", source=source)
    fields = {field["field_type"]: field["name"] for field in reversed(opened["fields"])}
    doc = {"doc_id": opened["doc_id"]}
    await agent.call(
        "pdf_edit", **doc, ops=[{"op": "set_field", "name": fields["text"], "value": "Me"}]
    )
    await agent.call("pdf_request_signature", **doc, placement={"field_name": fields["signature"]})
    agent.person_signs(opened["doc_id"])
    draft = await agent.call("gmail_reply_to_thread", thread_id=id, body="Signed.")
    await agent.call("pdf_export", **doc, destination={"draft_id": draft["draft_id"]})
    await agent.call("gmail_send", draft_id=draft["draft_id"])
    expect(b"lease-signed.pdf" in agent.work.sent[-1], "the signed file")


async def whose_sync_is_stuck(agent: Agent) -> None:
    agent.service.gmail.revoke(agent.work.address)
    agent.work.deliver(mail("Never seen"))
    until(lambda: "needs_reconnect" in str(agent.rest.call("list_inboxes")), seconds=60)
    key = agent.service.run("key", "create", "--admin").strip()
    async with httpx2.AsyncClient(headers={"X-API-KEY": key}, trust_env=False) as http:
        page = await http.get(f"{agent.service.url}/ops")
    agent.sizes.append(len(page.content))
    expect(agent.work.address in page.text and "reconnect" in page.text.lower(), "the stuck inbox")


JOBS: dict[str, tuple[Callable[[Agent], Awaitable[None]], int]] = {
    "what needs me": (morning, 1),
    "what changed since I looked": (what_changed, 1),
    "whom I owe a reply": (whom_i_owe, 1),
    "who owes me": (who_owes_me, 1),
    "read, reply to all, send": (reply_to_all, 3),
    "archive 80 messages, undo": (archive_and_undo, 3),
    "an old invoice's total": (old_invoice, 2),
    "prune newsletters": (prune_newsletters, 2),
    "fill, sign and return a PDF": (return_a_form, 7),
    "whose sync is stuck (a page)": (whose_sync_is_stuck, 1),
}


async def _session(service: Service, rest: Rest, work: Mailbox, report: Report) -> None:
    async with (
        httpx2.AsyncClient(headers={"X-API-KEY": rest.key}, trust_env=False, timeout=60) as http,
        Client(streamable_http_client(f"{service.url}/mcp", http_client=http)) as client,
    ):
        tools = (await client.list_tools()).tools
        whole = sum(len(tool.model_dump_json(exclude_none=True)) for tool in tools)
        read = {"name", "description", "input_schema"}
        seen = sum(len(tool.model_dump_json(include=read)) for tool in tools)
        sizes = f"{whole:,} bytes; {seen:,} without output schemas and hints"
        report.note(f"the list of {len(tools)} tools", sizes)
        for name, (job, target) in JOBS.items():
            agent = Agent(service, rest, work, client)
            await job(agent)
            sizes = " + ".join(f"{size:,}" for size in agent.sizes)
            report.at_most(name, len(agent.sizes), target, "calls", f"{sizes} bytes")


def main() -> int:
    report = Report()
    with TemporaryDirectory(prefix="mailpane-bench-") as folder, Simulator() as gmail:
        service = Service(Path(folder), gmail)
        with service.serving():
            gmail.push_to(service.url + PUSH_PATH)
            rest = service.client()
            for address in ("me@home.example", "me@club.example", "me@work.example"):
                box = gmail.add_mailbox(address, aliases=[ALIAS] * ("work" in address))
                box.load(sample_mailbox(address, 200, now=time.time(), days=60), SAMPLE_LABELS)
                service.link(rest, box)
            until(lambda: is_ready(rest), 0.2, 120)
            asyncio.run(_session(service, rest, box, report))
    return report.missed


if __name__ == "__main__":
    sys.exit(main())
