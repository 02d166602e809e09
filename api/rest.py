"""POST /api/v1/services/{tool}."""

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from api.access import Gate, scope_of
from api.arguments import parse, refuse_query_string
from api.runner import Runner
from api.tool import Access
from index.errors import Invalid

PATH = "/api/v1/services/{tool}"


class ToolEndpoint:
    def __init__(self, gate: Gate, runner: Runner) -> None:
        self._gate = gate
        self._runner = runner

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # All that can refuse a request without its body comes first: a body can be large.
        request = Request(scope, receive)
        principal = await self._gate.admit(request)
        tool = self._runner.find(scope["path_params"]["tool"])
        principal.require(scope_of(tool))
        key = None
        if tool.access is Access.WRITE and (key := request.headers.get("idempotency-key")) is None:
            raise Invalid(
                f"{tool.name} changes something, so it needs an Idempotency-Key header: "
                "any text that is new for each change, and the same when you retry it."
            )
        if tool.access is not Access.READ:
            refuse_query_string(request.query_params)
        body = await self._runner.bodies.read(request, principal.user_id)
        reply = await self._runner.threads_for(tool).run(
            principal.user_id, lambda: self._runner.run(principal, tool, parse(body), key)
        )
        await Response(reply.json, media_type="application/json")(scope, receive, send)
