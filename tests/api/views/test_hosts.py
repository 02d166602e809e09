"""What real hosts need of the product's own tool list."""

import asyncio
from contextlib import asynccontextmanager, closing

import httpx2
import mcp_types as types
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.server.apps import APP_MIME_TYPE, EXTENSION_ID
from mcp.shared.exceptions import MCPError

from api.tool import TOOLS
from tests.api.transports.test_mcp import APPS, each_era
from tests.browser.site import Site

VIEW_TOOL = "inbox_view_threads"


@pytest.fixture
def site(google, tmp_path):
    with closing(Site(google, tmp_path / "home")) as site:
        yield site


@asynccontextmanager
async def connect(site, query="", key=None, **options):
    async with (
        httpx2.AsyncClient(headers={"X-API-KEY": key or site.key()}, trust_env=False) as http,
        Client(
            streamable_http_client(f"{site.url}/mcp{query}", http_client=http), **options
        ) as one,
    ):
        yield one


async def tools_of(client):
    return {tool.name: tool for tool in (await client.list_tools()).tools}


def listed(site, query="", **options):
    async def session():
        async with connect(site, query, **options) as client:
            return await tools_of(client)

    return asyncio.run(session())


@each_era
def test_a_host_that_draws_a_view_without_declaring_apps_gets_its_tools(site, mode):
    async def session():
        changed = asyncio.Event()

        async def hear(message):
            if isinstance(message, types.ToolListChangedNotification):
                changed.set()

        async with connect(site, mode=mode, message_handler=hear) as client:
            tools = await tools_of(client)
            assert VIEW_TOOL not in tools
            await client.read_resource(tools["show_inbox"].meta["ui"]["resourceUri"])
            if mode == "legacy":
                assert client.server_capabilities.tools.list_changed
                await asyncio.wait_for(changed.wait(), 10)
            assert (await tools_of(client))[VIEW_TOOL].meta["ui"]["visibility"] == ["app"]
            assert not (await client.call_tool(VIEW_TOOL, {})).is_error

    asyncio.run(session())
    assert VIEW_TOOL not in listed(site, mode="legacy")


def test_a_host_may_declare_apps_on_a_call(site):
    capabilities = {"extensions": {EXTENSION_ID: {"mimeTypes": [APP_MIME_TYPE]}}}

    async def session():
        async with connect(site, mode="legacy") as client:
            meta = {"io.modelcontextprotocol/clientCapabilities": capabilities}
            await client.call_tool("list_inboxes", {}, meta=meta)
            return await tools_of(client)

    assert VIEW_TOOL in asyncio.run(session())


@pytest.mark.parametrize("toolset", ["mail", "drafts", "pdf"])
def test_toolsets_shorten_the_models_list_and_hide_nothing_from_views(site, toolset):
    tools = listed(site, f"?toolsets={toolset}", extensions=APPS)
    needed = {"get_triage_profile", "gmail_connect", "gmail_send", "attachment_link", VIEW_TOOL}
    assert needed | {"pdf_signer_document", "undo_view_action"} <= tools.keys()
    assert "inbox_save_curation" not in tools
    for_model = {n for n, t in tools.items() if "visibility" not in (t.meta or {}).get("ui", {})}
    assert for_model == listed(site, f"?toolsets={toolset}").keys()
    assert {TOOLS[name].toolset for name in for_model} == {toolset}


def test_every_tool_has_its_own_title_and_says_whether_it_reaches_outside(site):
    tools = listed(site, extensions=APPS)
    titles = {tool.title for tool in tools.values()}
    assert len(titles) == len(tools) and all(titles)
    assert all(tool.annotations.title == tool.title for tool in tools.values())
    hints = {name: tool.annotations.open_world_hint for name, tool in tools.items()}
    assert set(hints.values()) == {True, False}
    assert hints["gmail_send"] and hints["unsubscribe"] and hints["get_message_html"]
    assert not (hints["show_inbox"] or hints["gmail_compose"] or hints["triage_messages"])


@each_era
def test_a_host_over_the_rate_limit_is_told_how_long_to_wait(google, tmp_path, mode):
    async def session(site):
        async with connect(site, mode=mode) as client:
            with pytest.raises(MCPError, match=r"Too many requests. Try again in \d+ s"):
                for _ in range(10):
                    await client.call_tool("list_inboxes", {})

    with closing(Site(google, tmp_path / "home", rate_limit="10/hour")) as site:
        asyncio.run(session(site))
