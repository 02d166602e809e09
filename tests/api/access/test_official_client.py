"""The SDK's own client, told nothing but the URL, against a real server."""

import asyncio
import time
from contextlib import closing

import httpx2
import pytest
from mcp import Client
from mcp.client.auth import OAuthClientProvider
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.auth import AuthorizationCodeResult, OAuthClientMetadata

from mailpane.simulator import Simulator
from tests.api.access.people import CALLBACK, Browser, account, query_of
from tests.browser.site import Site
from tests.pane import mail, wait_until

ADA = "ada@example.com"


class Memory:
    tokens = client = None

    async def get_tokens(self):
        return self.tokens

    async def set_tokens(self, tokens):
        self.tokens = tokens

    async def get_client_info(self):
        return self.client

    async def set_client_info(self, client):
        self.client = client


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    home = tmp_path_factory.mktemp("site") / "home"
    with Simulator(time.time) as gmail, closing(Site(gmail, home, allowed_users=(ADA,))) as site:
        box = account(gmail, ADA)
        box.deliver(mail("Lunch on Friday", to=ADA))
        site.link(box, ADA)
        wait_until(lambda: site.subjects(user=ADA))
        yield site


@pytest.mark.parametrize(("path", "mode"), [("/mcp", "auto"), ("/mcp?toolsets=mail", "legacy")])
def test_it_signs_in_from_the_url_alone_calls_a_tool_and_refreshes(site, path, mode):
    answers, memory = [], Memory()

    def as_ada(url):
        with httpx2.Client(base_url=site.url, trust_env=False) as http:
            browser = Browser(site, http)
            then = query_of(str(browser.get(url).url))["next"]
            back = browser.submit(browser.with_google(ADA, then), decision="allow")
        answers.append(AuthorizationCodeResult(**query_of(back.headers["location"])))

    async def answer():
        return answers[-1]

    async def use():
        about = OAuthClientMetadata(client_name="SDK", redirect_uris=[CALLBACK])
        sign_in = OAuthClientProvider(
            site.url + path, about, memory, lambda url: asyncio.to_thread(as_ada, url), answer
        )
        async with (
            httpx2.AsyncClient(auth=sign_in, trust_env=False, timeout=60) as http,
            Client(streamable_http_client(site.url + path, http_client=http), mode=mode) as client,
        ):
            names = {tool.name for tool in (await client.list_tools()).tools}
            assert ("gmail_send" in names) == (path == "/mcp")
            stale = memory.tokens
            first = stale.refresh_token
            sign_in.context.token_expiry_time = 1
            result = await client.call_tool("show_inbox", {})
            assert "Lunch on Friday" in result.content[0].text
            assert memory.tokens.refresh_token != first and len(answers) == 1
            # Another process of the same host still holds the tokens from before.
            sign_in.context.current_tokens, sign_in.context.token_expiry_time = stale, 1
            assert not (await client.call_tool("show_inbox", {})).is_error
            assert len(answers) == 1

    asyncio.run(use())
