"""Sessions of the protocol versions that open with `initialize`."""

import asyncio
import gc
import json
from contextlib import asynccontextmanager, contextmanager

import httpx2
import mcp_types as types
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.server.streamable_http import StreamableHTTPServerTransport

from api.app import create_app
from api.tool import TOOLS, Caller, Question, tool
from tests.api.transports.test_mcp import APPS, INITIALIZE
from tests.api.transports.toy import Camel, serving
from tests.pane import wait_until

PING = {"jsonrpc": "2.0", "id": 2, "method": "ping"}
CALL = {"jsonrpc": "2.0", "id": 3, "method": "tools/call", "params": {"name": "toy_ask"}}


class Nothing(Camel):
    pass


class Seen(Camel):
    shows_views: bool
    answer: dict | None


@tool()
def toy_ask(caller: Caller, request: Nothing) -> Seen:
    """Asks the person, if it can."""
    host = caller.host
    if host.can_ask and not host.answer:
        raise Question("Sure?", {"sure": {"type": "boolean"}}, "it")
    return Seen(shows_views=host.shows_views, answer=host.answer and host.answer.values)


ASKING = {"toy_ask": TOOLS.pop("toy_ask")}


@pytest.fixture
def server(node):
    """Starts a server that shares only the database and the secret key with any other."""
    return lambda: serving(create_app(node, tools=ASKING))


@pytest.fixture
def by_hand(new_key):
    key = new_key()

    @contextmanager
    def client(url):
        headers = {"Accept": "application/json, text/event-stream", "X-API-KEY": key}
        with httpx2.Client(base_url=url, headers=headers, trust_env=False) as http:
            yield http

    return client


def open_session(http, **capabilities):
    hello = INITIALIZE | {"params": INITIALIZE["params"] | {"capabilities": capabilities}}
    return {"Mcp-Session-Id": http.post("/mcp", json=hello).headers["mcp-session-id"]}


def events(response):
    return (json.loads(line[5:]) for line in response.iter_lines() if line.startswith("data:"))


@pytest.mark.parametrize("declares", [True, False])
def test_a_session_goes_on_at_another_server_with_what_the_host_declared(server, new_key, declares):
    async def agree(_context, _params):
        return types.ElicitResult(action="accept", content={"sure": True})

    @asynccontextmanager
    async def connected(urls):
        async def balance(request):
            request.url = httpx2.URL(f"{urls[0]}/mcp")

        options = {"extensions": APPS, "elicitation_callback": agree} if declares else {}
        headers, hooks = {"X-API-KEY": new_key()}, {"request": [balance]}
        async with httpx2.AsyncClient(headers=headers, event_hooks=hooks, trust_env=False) as http:
            transport = streamable_http_client(f"{urls[0]}/mcp", http_client=http)
            async with Client(transport, mode="legacy", **options) as client:
                yield client

    async def session(urls):
        async with connected(urls) as client:
            before = await client.call_tool("toy_ask", {})
            urls.reverse()
            return [before, *await asyncio.gather(*(client.call_tool("toy_ask", {}) for _ in "ab"))]

    with server() as first, server() as second:
        results = asyncio.run(session([first, second]))
    expected = {"showsViews": declares, "answer": {"sure": True} if declares else None}
    assert [result.structured_content for result in results] == [expected] * 3


def test_idle_sessions_take_no_memory_and_so_need_not_expire(server, by_hand):
    def transports():
        gc.collect()
        return sum(type(one) is StreamableHTTPServerTransport for one in gc.get_objects())

    with server() as url, by_hand(url) as http:
        before = transports()
        sessions = [open_session(http) for _ in range(10)]
        wait_until(lambda: transports() <= before + 1, 5)
        assert all(http.post("/mcp", json=PING, headers=one).is_success for one in sessions)


def test_a_session_is_unknown_to_other_users_when_altered_and_once_ended(server, by_hand, new_key):
    with server() as url, by_hand(url) as http:
        session = open_session(http)
    with server() as url, by_hand(url) as http:
        other = session | {"X-API-KEY": new_key(user="bo")}
        assert http.post("/mcp", json=PING, headers=other).status_code == 404
        assert http.delete("/mcp", headers=other).status_code == 404
        for id in (session["Mcp-Session-Id"][:-4], "0" * 32, b"\xe9"):
            assert http.post("/mcp", json=PING, headers={"Mcp-Session-Id": id}).status_code == 404
        assert http.post("/mcp", json=PING).status_code == 400
        assert http.post("/mcp", json=PING, headers=session).status_code == 200
        assert http.delete("/mcp", headers=session).status_code == 200
        assert http.post("/mcp", json=PING, headers=session).status_code == 404


def test_a_question_takes_no_answer_to_an_earlier_one_and_none_from_another_key(
    server, by_hand, new_key
):
    def answer(question, sure, headers):
        result = {"action": "accept", "content": {"sure": sure}}
        reply = {"jsonrpc": "2.0", "id": question["id"], "result": result}
        assert http.post("/mcp", json=reply, headers=headers).status_code == 202

    with server() as url, by_hand(url) as http:
        session = open_session(http, elicitation={})
        with http.stream("POST", "/mcp", json=CALL, headers=session) as abandoned:
            earlier = next(events(abandoned))
    with (
        server() as url,
        by_hand(url) as http,
        http.stream("POST", "/mcp", json=CALL, headers=session) as response,
    ):
        question = next(stream := events(response))
        answer(earlier, True, session)
        answer(question, True, session | {"X-API-KEY": new_key("read_only")})
        answer(question, False, session)
        assert next(stream)["result"]["structuredContent"]["answer"] == {"sure": False}
