import asyncio
import json
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client
from mcp.client import advertise
from mcp.client.streamable_http import streamable_http_client
from mcp.server.apps import APP_MIME_TYPE, EXTENSION_ID

from api.mcp.budget import MAX_CHARACTERS
from tests.api.transports.toy import serving

APPS = [advertise(EXTENSION_ID, {"mimeTypes": [APP_MIME_TYPE]})]
INITIALIZE = {
    "jsonrpc": "2.0",
    "id": 1,
    "method": "initialize",
    "params": {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "test", "version": "1"},
    },
}
each_era = pytest.mark.parametrize("mode", ["auto", "legacy"])


@pytest.fixture
def url(app):
    with serving(app) as base:
        yield base


@pytest.fixture
def connect(url, new_key):
    @asynccontextmanager
    async def connected(path="/mcp?toolsets=all", template="standard", **options):
        async with (
            httpx2.AsyncClient(headers={"X-API-KEY": new_key(template)}, trust_env=False) as http,
            Client(streamable_http_client(url + path, http_client=http), **options) as client,
        ):
            yield client

    return connected


@pytest.fixture
def call(connect):
    def once(name, arguments, **options):
        async def session():
            async with connect(**options) as client:
                return await client.call_tool(name, arguments)

        return asyncio.run(session())

    return once


@pytest.fixture
def listed(connect):
    async def session(**options):
        async with connect(**options) as client:
            assert "untrusted" in client.instructions
            assert EXTENSION_ID in client.server_capabilities.extensions
            return {tool.name: tool for tool in (await client.list_tools()).tools}

    return lambda **options: asyncio.run(session(**options))


@each_era
def test_a_result_comes_as_structured_content_and_as_text(call, mode):
    result = call("toy_echo", {"title": "Hé"}, mode=mode, path="/mcp/")
    assert result.structured_content["userId"] == "ada"
    assert json.loads(result.content[0].text) == result.structured_content
    assert call("toy_page", {"offset": 48, "width": 1}, mode=mode).content[0].text == "48\n49"


@each_era
def test_view_tools_are_listed_only_for_clients_with_apps_and_answer_any(call, listed, mode):
    assert "toy_view" not in listed(mode=mode)
    assert call("toy_view", {"size": 1}, mode=mode).structured_content == {"data": "a"}
    assert listed(mode=mode, extensions=APPS)["toy_view"].meta == {"ui": {"visibility": ["app"]}}
    whole = call("toy_view", {"size": 90_000}, mode=mode, extensions=APPS)
    assert len(whole.structured_content["data"]) == 90_000


def test_the_list_follows_toolsets_and_the_keys_scope(listed, call):
    assert list(listed(path="/mcp?toolsets=Drafts, pdf")) == ["toy_change"]
    assert "toy_change" not in listed(template="read_only")
    assert "scope" in call("toy_change", {}, template="read_only").content[0].text


def test_tools_have_annotations_and_plain_argument_types(listed):
    tools = listed()
    echo, change = tools["toy_echo"], tools["toy_change"]
    assert (echo.annotations.read_only_hint, echo.annotations.destructive_hint) == (True, False)
    assert (change.annotations.read_only_hint, change.annotations.destructive_hint) == (False, True)
    fields = echo.input_schema["properties"]
    assert fields["labelIds"] == {"type": "array", "items": {"type": "string"}}
    assert fields["items"]["items"]["required"] == ["messageId"]
    assert fields["title"]["type"] == "string"
    assert "idempotency_key" in change.input_schema["properties"].keys() - fields.keys()


def test_lists_sent_as_text_and_nulls_are_understood(call):
    loose = {
        "labelIds": '["Label_3"]',
        "items": '[{"messageId": "m", "starred": null}]',
        "limit": None,
        "title": '["stays text"]',
    }
    assert call("toy_echo", loose).structured_content["request"] == {
        "labelIds": ["Label_3"],
        "items": [{"messageId": "m", "starred": False}],
        "limit": 25,
        "sort": "date",
        "title": '["stays text"]',
    }


@pytest.mark.parametrize(
    ("name", "arguments", "text"),
    [
        ("toy_fail", {"error": "NotFound"}, "words from a message"),
        ("toy_fail", {"error": "crash"}, "Mailpane failed unexpectedly"),
        ("toy_echo", {"limit": 0}, "limit: Input should be greater"),
        ("toy_echo", {"labelIds": '["a"'}, "labelIds: Input should be a valid list"),
        ("toy_eco", {}, "There is no tool named 'toy_eco'. Did you mean toy_echo"),
    ],
)
def test_a_failure_is_an_error_result_that_says_why(call, name, arguments, text):
    result = call(name, arguments)
    assert result.is_error
    assert result.content[0].text.startswith(text)


def test_an_idempotency_key_is_optional_and_a_blank_one_is_none(call):
    keys = ["k", "k", None, "", ""]
    counts = [call("toy_change", {"idempotency_key": k}).structured_content for k in keys]
    assert [count["changes"] for count in counts] == [1, 1, 2, 3, 4]
    assert call("toy_change", {"idempotencyKey": "k"}).structured_content == counts[0]


def test_following_a_cut_page_gives_every_row_once(call):
    rows, offset = [], 0
    while offset is not None:
        result = call("toy_page", {"offset": offset, "width": 2000})
        page = result.structured_content
        assert max(len(json.dumps(page)), len(result.content[0].text)) <= MAX_CHARACTERS
        rows += page["rows"]
        if offset := page["nextOffset"]:
            assert f"offset={offset}" in page["warnings"][0]
            assert page["warnings"][0] in result.content[0].text
    assert [row.rstrip("x") for row in rows] == [str(n) for n in range(50)]


def test_a_tool_may_cut_its_own_result_or_keep_it_whole_and_add_images(call):
    cut = call("toy_file", {"size": 90_000})
    assert cut.structured_content["data"].endswith("(see the link)")
    assert (cut.content[1].mime_type, cut.content[1].data) == ("image/png", "iVBORw==")
    whole = call("toy_file", {"size": 90_000, "raw": True})
    assert len(whole.structured_content["data"]) == 90_000


def test_arguments_may_be_larger_than_the_sdks_own_limit(call):
    assert not call("toy_change", {"body": "A" * 6_000_000}).is_error


def test_foreign_origins_other_users_sessions_and_unknown_toolsets_are_refused(url, new_key):
    headers = {"Accept": "application/json, text/event-stream", "X-API-KEY": new_key()}
    with httpx2.Client(base_url=url, headers=headers, trust_env=False) as http:
        foreign = http.post("/mcp", json=INITIALIZE, headers={"Origin": "https://other.example"})
        assert foreign.status_code == 403
        own = http.post("/mcp", json=INITIALIZE, headers={"Origin": "https://mail.example.com"})
        session = {"Mcp-Session-Id": own.headers["mcp-session-id"]}
        ping = {"jsonrpc": "2.0", "id": 2, "method": "ping"}
        assert http.post("/mcp", json=ping, headers=session).status_code == 200
        other = session | {"X-API-KEY": new_key(user="bo")}
        assert http.post("/mcp", json=ping, headers=other).status_code == 404
        assert "mail, drafts" in http.post("/mcp?toolsets=post", json=INITIALIZE).text


@each_era
@pytest.mark.parametrize("origin", ["https://claude.ai", "https://chatgpt.com"])
def test_claudes_and_chatgpts_origins_need_only_a_valid_key(url, new_key, origin, mode):
    async def call(headers):
        async with (
            httpx2.AsyncClient(headers=headers, trust_env=False) as http,
            Client(streamable_http_client(f"{url}/mcp", http_client=http), mode=mode) as client,
        ):
            return await client.call_tool("toy_echo", {})

    key = {"X-API-KEY": new_key()}
    assert not asyncio.run(call(key | {"Origin": origin})).is_error
    with httpx2.Client(base_url=url, trust_env=False) as http:
        assert http.post("/mcp", json=INITIALIZE, headers={"Origin": origin}).status_code == 401
        for other in (f"{origin}.example", origin.replace("https", "http"), "null"):
            rebound = key | {"Origin": other, "Host": "rebound.example"}
            assert http.post("/mcp", json=INITIALIZE, headers=rebound).status_code == 403
