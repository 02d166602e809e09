"""Loaded by schemathesis, in its own environment.

Two of its checks hold a server to the letter of its schema. Mailpane departs from that on purpose:
it reads null and blank text as "not given", takes "5" for 5, and answers 422 to what no schema can
rule out, such as a date that cannot be read. It refuses unknown arguments, though its schemas stay
open for other spellings of known ones. The two checks here allow that, and nothing more.
"""

import json
import os
import uuid

import jsonschema_rs
import schemathesis

IDS = json.loads(os.environ["REAL_IDS"])
SCALARS = ["string", "integer", "number", "boolean"]
BLANK = {"anyOf": [{"type": "null"}, {"type": "string", "pattern": r"^[\s\x1c-\x1f\x85]*$"}]}


@schemathesis.hook
def before_call(_context, case, _options):
    """Made-up ids find nothing, and made-up idempotency keys repeat."""
    if case.meta.generation.mode.is_positive:
        case.body = _with_real_ids(case.body)
        if case.headers and "Idempotency-Key" in case.headers:
            case.headers["Idempotency-Key"] = uuid.uuid4().hex


@schemathesis.check
def no_valid_body_is_refused_for_its_shape(_context, response, case):
    if response.status_code == 422 and _fits(case, lambda schema: schema):
        for error in response.json()["error"].get("details", {}).get("errors", []):
            # Blank text counts as missing, and a value_error is a rule of the tool's own.
            is_blank = error["type"] in ("missing", "string_too_short") and _has_blank(case.body)
            is_unknown = error["type"] == "extra_forbidden" and not _fits(case, _closed)
            assert is_blank or is_unknown or error["type"] == "value_error", error


@schemathesis.check
def no_malformed_body_is_accepted(_context, response, case):
    if response.status_code == 200 and response.request.body:
        assert _fits(case, _lenient), "Even read leniently, this body does not fit its schema."


def _fits(case, reading):
    sent = case.operation.definition.raw["requestBody"]["content"]["application/json"]["schema"]
    schemas = case.operation.schema.raw_schema["components"]["schemas"]
    components = {"schemas": {name: reading(schema) for name, schema in schemas.items()}}
    validator = jsonschema_rs.Draft202012Validator({**sent, "components": components})
    return isinstance(case.body, dict) and validator.is_valid(case.body)


def _closed(schema):
    return {"additionalProperties": False, **schema} if schema.get("type") == "object" else schema


def _lenient(schema):
    schema = dict(schema)
    if "properties" in schema:
        schema["properties"] = {
            name: _lenient(field)
            if name in schema.get("required", ())
            else {"anyOf": [_lenient(field), BLANK]}
            for name, field in schema["properties"].items()
        }
    if "anyOf" in schema:
        schema["anyOf"] = [_lenient(choice) for choice in schema["anyOf"]]
    for inner in ("items", "additionalProperties"):
        if isinstance(schema.get(inner), dict):
            schema[inner] = _lenient(schema[inner])
    if schema.get("type") in SCALARS and "enum" not in schema:
        schema["type"] = SCALARS
    return schema


def _has_blank(value):
    if isinstance(value, dict | list):
        return any(map(_has_blank, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str) and not value.strip()


def _with_real_ids(value, name=""):
    if isinstance(value, dict):
        return {key: _with_real_ids(inner, key) for key, inner in value.items()}
    if isinstance(value, list):
        return [_with_real_ids(inner) for inner in value]
    return IDS.get(name.replace("_", "").lower(), value) if isinstance(value, str) else value
