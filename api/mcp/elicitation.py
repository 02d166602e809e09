"""Elicitation: putting a tool's question to the person, in either era of the protocol."""

from dataclasses import replace
from typing import Any

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.shared.exceptions import MCPError

from api.mcp.capabilities import has_forms
from api.tool import Answer, Host, Question

Context = ServerRequestContext[Any, Any]
_KEY = "question"


def host_of(context: Context, params: types.CallToolRequestParams, shows_views: bool) -> Host:
    can_ask = has_forms(context.session.client_capabilities)
    response = (params.input_responses or {}).get(_KEY)
    answer = None
    if can_ask and isinstance(response, types.ElicitResult):
        answer = _answer(params.request_state or "", response)
    return Host(shows_views, can_ask, answer)


def repeats_calls(context: Context) -> bool:
    """Whether the client takes a question as a result, and calls again with the answer."""
    return context.protocol_version >= "2026-07-28"


def input_required(question: Question) -> types.InputRequiredResult:
    form = types.ElicitRequestFormParams(message=str(question), requested_schema=_schema(question))
    return types.InputRequiredResult(
        input_requests={_KEY: types.ElicitRequest(params=form)}, request_state=question.about
    )


async def ask(context: Context, host: Host, question: Question) -> Host:
    try:
        response = await context.session.elicit_form(
            str(question), _schema(question), context.request_id
        )
    except MCPError:
        return replace(host, can_ask=False)
    return replace(host, answer=_answer(question.about, response))


def _schema(question: Question) -> dict[str, Any]:
    return {"type": "object", "properties": question.fields, "required": list(question.fields)}


def _answer(about: str, response: types.ElicitResult) -> Answer:
    return Answer(about, dict(response.content or {}) if response.action == "accept" else None)
