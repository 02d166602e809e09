"""Running a tool. Every transport comes through here."""

import difflib
import hashlib
import json
import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from pydantic import BaseModel

from api.access import Principal, scope_of
from api.arguments import validate, validate_leniently, with_warnings
from api.bodies import Bodies
from api.threads import SharedThreads
from api.tool import Access, Caller, Host, Tool
from index.byte_budget import MIB, ByteBudget
from index.errors import Conflict, Damaged, NotFound, Refusal
from index.state.cipher import Cipher
from index.state.idempotency import Claim, Idempotency
from ingest.mime.invisible import may_smuggle, without_smuggled
from workers.ops.counters import Counters
from workers.options import NodeOptions
from workers.registry import Registry


@dataclass(frozen=True)
class Reply:
    """A tool's answer, before a transport wraps it."""

    request: BaseModel
    json: bytes
    result: BaseModel | None
    """None when there is only the JSON, as in a replay."""


class Runner:
    """Finds a tool, checks the call, and runs it on a thread with the services that it names."""

    def __init__(self, tools: Mapping[str, Tool], services: Registry) -> None:
        self.tools = tools
        self.bodies = Bodies(services[ByteBudget], services[NodeOptions].home)
        # Writes often wait for a provider, and reads must not queue behind them.
        self.reads = SharedThreads("read")
        self.writes = SharedThreads("write")
        self._services = services
        self._counters = services[Counters]
        self._idempotency = services[Idempotency]
        self._cipher = Cipher(services[NodeOptions].secret_key, "stored result")

    def threads_for(self, tool: Tool) -> SharedThreads:
        return self.reads if tool.access is Access.READ else self.writes

    def find(self, name: str) -> Tool:
        if name in self.tools:
            return self.tools[name]
        close = difflib.get_close_matches(name[:64].lower(), self.tools)
        hint = f"Did you mean {' or '.join(close)}?" if close else ""
        choices = hint or f"The tools are {', '.join(sorted(self.tools))}."
        raise NotFound(f"There is no tool named {name[:64]!r}. {choices}")

    def run(
        self,
        principal: Principal,
        tool: Tool,
        arguments: Any,
        idempotency_key: str | None = None,
        host: Host | None = None,
    ) -> Reply:
        """Check access, validate, and call the handler, once per idempotency key. This blocks."""
        began, status = time.perf_counter(), 200
        try:
            principal.require(scope_of(tool))
            if tool.access is Access.READ:
                request, warnings = validate_leniently(tool.request, arguments)
            else:
                request, warnings = validate(tool.request, arguments), []
            run = partial(self._run, principal, tool, request, idempotency_key, host)
            try:
                reply = run()
            except Damaged:
                if tool.access is not Access.READ:
                    raise
                reply = run()  # The damage is known now, so a list leaves that inbox out.
            return _without_smuggled(_warned(reply, warnings) if warnings else reply)
        except Exception as error:
            status = error.status if isinstance(error, Refusal) else 500
            raise
        finally:
            self._counters.note_call(tool.name, time.perf_counter() - began, status)

    def _run(
        self,
        principal: Principal,
        tool: Tool,
        request: BaseModel,
        idempotency_key: str | None,
        host: Host | None,
    ) -> Reply:
        result: BaseModel | None = None

        def call(claim: Claim | None) -> bytes:
            nonlocal result
            caller = Caller(
                user_id=principal.user_id,
                client=principal.client,
                actor=principal.actor,
                scopes=principal.scopes,
                claim=claim,
                host=host,
                key_id=principal.key_id,
                method=principal.method,
            )
            services: dict[str, object] = {
                name: self._services[kind] for name, kind in tool.services.items()
            }
            result = tool.handler(caller, request, **services)
            return result.__pydantic_serializer__.to_json(result, by_alias=True)

        if tool.access is not Access.WRITE or idempotency_key is None:
            body = call(None)
        else:
            sealed = getattr(tool.result, "holds_secret", False)
            keep = self._cipher.seal if sealed else str
            stored = self._idempotency.once(
                principal.user_id,
                tool.name,
                idempotency_key,
                _fingerprint(request),
                lambda claim: keep(call(claim).decode()),
            )
            body = (self._unseal(stored) if sealed else stored).encode()
        return Reply(request, body, result)

    def _unseal(self, stored: str) -> str:
        if (text := self._cipher.unseal(stored, str)) is None:
            raise Conflict("This was done already, and its result was kept under another key.")
        return text

    def drain(self) -> None:
        """Wait for running tools, so that the node is not closed under them."""
        self.reads.drain()
        self.writes.drain()


def _warned(reply: Reply, warnings: list[str]) -> Reply:
    assert reply.result  # Only a change is ever replayed.
    fields = dict(reply.result)
    fields["warnings"] = [*warnings, *fields.get("warnings", ())]
    result = with_warnings(type(reply.result)).model_construct(**fields)
    return Reply(
        reply.request, result.__pydantic_serializer__.to_json(result, by_alias=True), result
    )


def _without_smuggled(reply: Reply) -> Reply:
    """Any field can hold a stranger's invisible sentence: a subject, a name, a file's text."""
    if not may_smuggle(reply.json):
        return reply
    cleaned = without_smuggled(reply.json.decode()).encode()
    return reply if cleaned == reply.json else Reply(reply.request, cleaned, None)


def _fingerprint(request: BaseModel) -> str:
    payload = request.model_dump(mode="json")
    if getattr(request, "omitted_differs_from_null", False):
        given = request.model_fields_set
        payload = {k: value for k, value in payload.items() if value is not None or k in given}
    return hashlib.sha256(json.dumps(_abridged(payload), sort_keys=True).encode()).hexdigest()


def _abridged(value: Any) -> Any:
    """With a hash for each upload. Writing one out as JSON would hold up every other thread."""
    if isinstance(value, dict):
        return {name: _abridged(one) for name, one in value.items()}
    if isinstance(value, list):
        return list(map(_abridged, value))
    if isinstance(value, str) and len(value) > MIB:
        return hashlib.sha256(value.encode(errors="replace")).hexdigest()
    return value
