"""/openapi.json: FastAPI's own routes, plus an entry for each tool."""

from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import BaseModel
from pydantic.json_schema import JsonSchemaMode, models_json_schema

from api import rest
from api.arguments import with_warnings
from api.envelope import CODES
from api.tool import Access, Tool
from index.state.idempotency import MAX_KEY_LENGTH

_SECURITY: list[dict[str, list[str]]] = [{"bearer": []}, {"apiKey": []}]
_IDEMPOTENCY_KEY = {
    "name": "Idempotency-Key",
    "in": "header",
    "required": True,
    "description": "New for each change, and the same when that change is retried.",
    "schema": {"type": "string", "minLength": 1, "maxLength": MAX_KEY_LENGTH},
}
_IGNORES = "An unknown argument is ignored, and named in the result's `warnings`."
_REFUSES = "An unknown argument is refused with a 422, and nothing is changed."


class Error(BaseModel):
    code: str
    message: str
    request_id: str
    details: dict[str, Any] = {}


class ErrorEnvelope(BaseModel):
    error: Error


def document(app: FastAPI, tools: Mapping[str, Tool]) -> dict[str, Any]:
    spec = get_openapi(
        title=app.title, version=app.version, description=app.description, routes=app.routes
    )
    models: list[tuple[type[BaseModel], JsonSchemaMode]] = [(ErrorEnvelope, "serialization")]
    for tool in tools.values():
        models += [(tool.request, "validation"), (_result(tool), "serialization")]
    # The prefix keeps a tool's model from replacing a route's model of the same name.
    refs, definitions = models_json_schema(models, ref_template="#/components/schemas/tool.{model}")
    components = spec.setdefault("components", {})
    schemas = components.setdefault("schemas", {})
    schemas |= {f"tool.{name}": schema for name, schema in definitions["$defs"].items()}
    for unused in ("HTTPValidationError", "ValidationError"):
        schemas.pop(unused, None)
    components["securitySchemes"] = {
        "bearer": {"type": "http", "scheme": "bearer"},
        "apiKey": {"type": "apiKey", "in": "header", "name": "X-API-KEY"},
    }
    envelope = _json(refs[ErrorEnvelope, "serialization"])
    components["responses"] = {code: {"description": code, **envelope} for code in CODES.values()}
    errors = {str(status): {"$ref": f"#/components/responses/{c}"} for status, c in CODES.items()}

    for tool in tools.values():
        result = _json(refs[_result(tool), "serialization"])
        needs_body = any(field.is_required() for field in tool.request.model_fields.values())
        spec["paths"][rest.PATH.format(tool=tool.name)] = {
            "post": {
                "operationId": tool.name,
                "summary": tool.name,
                "description": tool.description,
                "tags": [tool.toolset],
                "parameters": [_IDEMPOTENCY_KEY] if tool.access is Access.WRITE else [],
                "requestBody": {
                    "description": _IGNORES if tool.access is Access.READ else _REFUSES,
                    "required": needs_body,
                    **_json(refs[tool.request, "validation"]),
                },
                "responses": {"200": {"description": "The result.", **result}},
            }
        }
    for path, operations in spec["paths"].items():
        for operation in operations.values():
            if path != "/health":
                operation["responses"] |= errors
            if path.startswith(
                ("/api/v1/services/", "/api/v1/auth/", "/api/v1/export", "/metrics")
            ):
                operation["security"] = _SECURITY
    return spec


def _result(tool: Tool) -> type[BaseModel]:
    return with_warnings(tool.result) if tool.access is Access.READ else tool.result


def _json(schema: dict[str, Any]) -> dict[str, Any]:
    return {"content": {"application/json": {"schema": schema}}}
