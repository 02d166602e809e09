"""MCP on stdio, as a relay to /mcp on the folder's owner."""

import base64
import json
import sys
import threading
import time
import uuid
from contextlib import suppress
from http.client import HTTPResponse
from typing import Any, NamedTuple
from urllib.parse import quote

from index.errors import Refusal
from mailpane.client import MAX_ATTEMPTS, Client, Interrupted

SUCCESSION_SECONDS = 2
_VERSION = "io.modelcontextprotocol/protocolVersion"
_PARSE_ERROR, _INVALID_REQUEST, _INTERNAL_ERROR = -32700, -32600, -32603
_CONNECTION_CLOSED = -32000

Message = dict[str, Any]


class _Reply(NamedTuple):
    status: int
    session_id: str
    answer: Message


def run(user: str, toolsets: str, send_to_anyone: bool = False) -> None:
    with Client(user, "mcp") as client:
        client.owner()
        threading.Thread(target=_stand_by, args=[client], daemon=True).start()
        headers = {} if send_to_anyone else {"X-Mailpane-Ask-First": "1"}
        Relay(client, f"/mcp?toolsets={quote(toolsets)}", headers).run()


def _stand_by(client: Client) -> None:
    """Take the folder when its owner exits, so that mail keeps syncing between calls."""
    while True:
        time.sleep(SUCCESSION_SECONDS)
        with suppress(Refusal, OSError):
            client.owner()


class Relay:
    def __init__(self, client: Client, path: str, headers: dict[str, str]) -> None:
        self._client = client
        self._path = path
        self._headers = headers | {"Accept": "application/json, text/event-stream"}
        self._writing = threading.Lock()
        self._opening = threading.Lock()
        self._initialize: Message = {}
        self._session: dict[str, str] = {}
        """The headers of the session, for clients of the protocol versions that have one."""

    def run(self) -> None:
        running: list[threading.Thread] = []
        for line in filter(bytes.strip, sys.stdin.buffer):
            try:
                message = json.loads(line)
            except (ValueError, RecursionError):
                self._fail(None, _PARSE_ERROR, "This line is not valid JSON.")
                continue
            if not isinstance(message, dict):
                self._fail(None, _INVALID_REQUEST, "A message is one JSON object.")
            elif _is_request(message) and message["method"] != "initialize":
                thread = threading.Thread(target=self._relay, args=[message], daemon=True)
                thread.start()
                running = [*filter(threading.Thread.is_alive, running), thread]
            else:
                self._relay(message)
        for thread in running:
            thread.join()
        if self._session:
            self._client.exchange("DELETE", self._path, b"", HTTPResponse.read, self._session)

    def _relay(self, message: Message) -> None:
        try:
            if message.get("method") == "initialize":
                self._write(self._open_session(message))
            elif _is_request(message):
                self._write(self._ask(message))
            else:
                self._post(message, _stateless_headers(message) or self._session)
        except (Refusal, OSError) as error:
            if _is_request(message):
                self._fail(message["id"], _INTERNAL_ERROR, str(error))

    def _ask(self, request: Message) -> Message:
        once = {"Idempotency-Key": uuid.uuid4().hex}
        if headers := _stateless_headers(request):
            return self._post(request, headers | once).answer
        for _ in range(MAX_ATTEMPTS):
            session = self._session
            reply = self._post(request, session | once)
            if reply.status != 404 or not session:
                break
            # The folder's new owner has another secret key. The client need not know.
            with self._opening:
                if self._session is session:
                    self._open_session(self._initialize, announce=True)
        return reply.answer

    def _open_session(self, initialize: Message, announce: bool = False) -> Message:
        reply = self._post(initialize, {})
        if "result" in reply.answer:
            version = reply.answer["result"]["protocolVersion"]
            session = {"Mcp-Session-Id": reply.session_id, "MCP-Protocol-Version": version}
            if announce:
                self._post({"jsonrpc": "2.0", "method": "notifications/initialized"}, session)
            self._initialize, self._session = initialize, session
        return reply.answer

    def _post(self, message: Message, headers: dict[str, str]) -> _Reply:
        def read(response: HTTPResponse) -> _Reply:
            answer = self._answer(response, message["id"]) if _is_request(message) else {}
            return _Reply(response.status, response.headers.get("mcp-session-id", ""), answer)

        body = json.dumps(message).encode()
        return self._client.exchange("POST", self._path, body, read, headers | self._headers)

    def _answer(self, response: HTTPResponse, request_id: Any) -> Message:
        """The response to a request. What the server sends before it is passed on."""
        if response.headers.get_content_type() == "text/event-stream":
            for line in response:
                if line.startswith(b"data:") and line.endswith(b"\n") and line[5:].strip():
                    event: Message = json.loads(line[5:])
                    if "method" not in event:
                        if event.get("error", {}).get("code") == _CONNECTION_CLOSED:
                            break
                        return event
                    self._write(event)
            raise Interrupted
        body = response.read()
        if response.headers.get_content_type() != "application/json":
            raise Refusal(body.decode(errors="replace") or "This is not an MCP request.")
        answer: Message = json.loads(body)
        if "jsonrpc" not in answer:
            raise Refusal(answer["error"]["message"])
        return answer | {"id": request_id}

    def _fail(self, request_id: Any, code: int, reason: str) -> None:
        error = {"code": code, "message": reason}
        self._write({"jsonrpc": "2.0", "id": request_id, "error": error})

    def _write(self, message: Message) -> None:
        with self._writing:
            print(json.dumps(message), flush=True)


def _is_request(message: Message) -> bool:
    return "method" in message and "id" in message


def _stateless_headers(message: Message) -> dict[str, str]:
    """From protocol version 2026-07-28 on, each message stands alone and headers repeat it."""
    match message:
        case {"method": method, "params": {"_meta": {**meta}} as params} if _VERSION in meta:
            headers = {"MCP-Protocol-Version": meta[_VERSION], "Mcp-Method": method}
            if name := params.get("name") or params.get("uri"):
                headers["Mcp-Name"] = name
            return {header: _header_value(str(value)) for header, value in headers.items()}
    return {}


def _header_value(text: str) -> str:
    if text.isascii() and text.isprintable() and text == text.strip():
        return text
    return f"=?base64?{base64.b64encode(text.encode(errors='replace')).decode()}?="
