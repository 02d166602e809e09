"""Schemas that the strictest clients take, and arguments as the loosest clients send them."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import JsonSchemaMode

from api.arguments import parse, with_warnings
from api.tool import Access, Tool
from index.errors import Refusal

Schema = dict[str, Any]

_IDEMPOTENCY_KEY = {
    "type": "string",
    "description": "Unique; repeat it in a retry.",
}
_GUARDS = ("minLength", "maxLength", "maxItems", "maxProperties", "pattern")
"""Limits far above what a model writes. The server checks them, and names them if it must."""
_LARGEST_SHOWN = 500
"""A `maximum` above this is such a limit too."""


def input_schema(tool: Tool) -> Schema:
    schema = _rewrite(inlined(tool.request, "validation"), _one_type)
    properties = schema.setdefault("properties", {})
    schema.pop("description", None)
    if tool.access is Access.WRITE:
        properties["idempotency_key"] = _IDEMPOTENCY_KEY
    return schema


def output_schema(tool: Tool) -> Schema:
    # A cut result gains a note, so the top level must allow one.
    result = with_warnings(tool.result) if tool.access is Access.READ else tool.result
    schema = _rewrite(inlined(result, "serialization"), _bare)
    return {k: v for k, v in schema.items() if (k, v) != ("additionalProperties", False)}


@cache
def inlined(model: type[BaseModel], mode: JsonSchemaMode) -> Schema:
    """The model's schema without `$ref` or titles. Callers must not change it."""
    root = model.model_json_schema(mode=mode)
    definitions = root.pop("$defs", {})

    def inline(schema: Schema, within: tuple[str, ...]) -> Schema:
        def expand(node: Schema) -> Schema:
            if reference := node.pop("$ref", None):
                name = reference.rpartition("/")[2]
                # A model that holds itself, such as a tree of parts, ends in a plain object.
                looped = name in within
                target = (
                    {"type": "object"} if looped else inline(definitions[name], (*within, name))
                )
                node = target | node
            return {k: v for k, v in node.items() if k not in ("title", "discriminator")}

        return _rewrite(schema, expand)

    return inline(root, ())


def loosen(value: Any, schema: Schema) -> Any:
    """Read a list or object that was sent as JSON text, and drop a null that means "not given"."""
    choices = schema.get("anyOf") or schema.get("oneOf") or [schema]
    by_type = {choice.get("type"): choice for choice in reversed(choices)}
    if isinstance(value, str) and by_type.keys() & {"array", "object"} and "string" not in by_type:
        if value.lstrip().startswith(("[", "{", "null")):
            with suppress(Refusal):
                value = parse(value.encode(errors="surrogatepass"))
        elif "array" in by_type:
            value = [value] if value.strip() else None
    if isinstance(value, list) and "array" in by_type:
        return [loosen(item, by_type["array"].get("items", {})) for item in value]
    if isinstance(value, dict) and "object" in by_type:
        fields = by_type["object"].get("properties", {})
        loosened = {k: loosen(v, fields[k]) if k in fields else v for k, v in value.items()}
        return {
            name: item
            for name, item in loosened.items()
            if item is not None or name not in fields or _nullable(fields[name])
        }
    return value


def _nullable(schema: Schema) -> bool:
    return {"type": "null"} in schema.get("anyOf", ())


def _bare(node: Schema) -> Schema:
    return {keyword: value for keyword, value in node.items() if keyword != "default"}


def _one_type(node: Schema) -> Schema:
    # What is left out is taken for empty, false or zero anyway.
    for keyword in ("default", "minimum", "propertyNames"):
        if not node.get(keyword, True):
            del node[keyword]
    if node.get("maximum", 0) > _LARGEST_SHOWN:
        del node["maximum"]
    for guard in _GUARDS:
        node.pop(guard, None)
    if "const" in node:
        node["enum"] = [node.pop("const")]
    if "anyOf" not in node and "oneOf" not in node:
        return node
    choices = node.pop("anyOf", None) or node.pop("oneOf")
    choices = [choice for choice in choices if choice.get("type") != "null"]
    if len(choices) > 1 and all("properties" in choice for choice in choices):
        # Alternative objects become one, which requires only what they all require.
        properties = {k: v for choice in choices for k, v in choice["properties"].items()}
        required = [k for k in properties if all(k in c.get("required", ()) for c in choices)]
        return {"type": "object", "properties": properties, "required": required} | node
    # A model needs only one way to write a value, so a list stands for "one or a list".
    chosen: Schema = next((c for c in choices if c.get("type") == "array"), choices[0])
    return chosen | node


def _rewrite(schema: Schema, change: Callable[[Schema], Schema]) -> Schema:
    """A copy with `change` applied to every subschema, innermost first."""
    node = dict(schema)
    for keyword in ("items", "additionalProperties", "propertyNames"):
        if isinstance(node.get(keyword), dict):
            node[keyword] = _rewrite(node[keyword], change)
    for keyword in ("anyOf", "oneOf", "allOf", "prefixItems"):
        if keyword in node:
            node[keyword] = [_rewrite(choice, change) for choice in node[keyword]]
    for keyword in ("properties", "patternProperties"):
        if keyword in node:
            node[keyword] = {name: _rewrite(field, change) for name, field in node[keyword].items()}
    return change(node)
