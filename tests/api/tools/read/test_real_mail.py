"""Public mail, imported and synced. Without MAILPANE_TEST_ALL_MAIL, only the small files."""

import asyncio
import json
import os
from datetime import datetime

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from api.app import create_app
from index.triage.filters import FILTERS
from ingest.archive import open_archive
from tests.api.transports.toy import serving
from tests.data import public_data
from workers.imports.importer import Importer

FILES = {
    "mailboxes/list-notmuch-lkml.mbox.gz": 228,
    "takeout/got-your-back-takeout.mbox": 39,
    "takeout/got-your-back-vault-export.mbox": 53,
    "takeout/takeout-to-sqlite-small.mbox": 6,
}
if os.environ.get("MAILPANE_TEST_ALL_MAIL"):
    FILES |= {
        "mailboxes/enron-buy-r.mbox.gz": 1907,
        "mailboxes/enron-lewis-a.mbox.gz": 1784,
        "mailboxes/list-r-package-devel-2023-2025.mbox.gz": 2786,
    }


def owner_of(path):
    facts = json.loads(public_data("mailboxes/index.json").read_text()).get(path.name, {})
    return facts.get("owner") or [address for address, _ in facts.get("top_posters", [])[:1]]


def pages(pane, user):
    """Every filter in both orders, and the ranking, without what names the inbox."""
    found = {"ranking": pane.call("gmail_curate_inbox", user=user, limit=50)["threads"]}
    for name in FILTERS:
        for sort in ("date", "score"):
            page = pane.call("show_inbox", user=user, filter=name, sort=sort, limit=50)
            assert (page["complete"], page["warnings"]) == (True, [])
            found[name, sort], found["counts"] = page["rows"], [page["counts"]]
    blank = {"inboxId": "", "inbox_id": ""}
    return {name: [row | blank for row in rows] for name, rows in found.items()}


async def over_mcp(url, key):
    async with (
        httpx2.AsyncClient(headers={"X-API-KEY": key}, trust_env=False) as http,
        Client(streamable_http_client(f"{url}/mcp", http_client=http)) as client,
    ):
        return await client.call_tool("show_inbox", {"filter": "all"})


@pytest.mark.parametrize("name", FILES)
def test_imported_and_synced_mail_give_the_same_pages_on_rest_and_mcp(google, pane, tmp_path, name):
    path = public_data(name)
    report = pane.service(Importer).run(
        pane.node.stores.users.ensure("importer"), [path], None, owner_of(path)
    )
    assert report.added == FILES[name]
    newest = pane.call("show_inbox", user="importer", filter="all")["rows"][0]["date"]
    pane.clock.now = datetime.fromisoformat(newest).timestamp()

    pane.restart(backfill_days=0)
    with open_archive([path], owner_of(path), scratch=tmp_path / "scratch") as archive:
        box = google.add_mailbox(archive.owner[0], aliases=archive.owner[1:])
        box.load(archive.mail(), [label for label in archive.labels if label.type == "user"])
    pane.link(box)
    pane.assert_mirrors(box)

    synced = pages(pane, "me")
    assert synced == pages(pane, "importer")
    assert all(row["kind"] != "newsletter" and row["unread"] for row in synced["needs", "date"])
    assert all(row["from"]["address"] not in archive.owner for row in synced["reply", "date"])
    assert all(row["from"]["address"] in archive.owner for row in synced["waiting", "date"])

    with serving(create_app(pane.node)) as url:
        result = asyncio.run(over_mcp(url, pane.key()))
    rows = pane.call("show_inbox", filter="all")["rows"]
    assert rows and result.structured_content["rows"] == rows
    assert all(row["messageId"] in result.content[0].text for row in rows)
