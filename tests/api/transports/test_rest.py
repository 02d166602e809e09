import re

import jsonschema
import pytest
from sqlalchemy import event

from api.envelope import MAX_TOOL_BODY, MIB
from tests.api.transports.toy import TOYS

ECHO, CHANGE, FAIL = (f"/api/v1/services/toy_{name}" for name in ("echo", "change", "fail"))


def error_of(response, status, code):
    assert response.status_code == status, response.text
    error = response.json()["error"]
    assert (error["code"], error["request_id"]) == (code, response.headers["x-request-id"])
    assert error["message"]
    return error


def test_a_tool_answers_with_its_bare_result_for_the_keys_user(http):
    result = http.post(ECHO, json={"labelIds": ["A"], "user_id": "eve", "userId": "eve"}).json()
    assert (result["userId"], result["client"]) == ("ada", "laptop")
    assert result["request"]["labelIds"] == ["A"]


@pytest.mark.parametrize("body", [b"", b" \r\n", b"\xef\xbb\xbf{}"])
def test_an_empty_body_means_no_arguments(http, body):
    assert http.post(ECHO, content=body).json()["request"]["limit"] == 25


def test_a_read_touches_no_database(http, node):
    http.post(ECHO)
    connections = []
    event.listen(node.stores.engine, "checkout", lambda *_: connections.append(1))
    assert http.post(ECHO).status_code == 200
    assert connections == []


@pytest.mark.parametrize(
    "body",
    [
        b"{",
        b"[]",
        b"null",
        b"\xff\xfe",
        b'{"limit": NaN}',
        b'{"limit": 1e999}',
        b'{"limit": ' + b"9" * 5000 + b"}",
        b'{"title": "\\ud800"}',
        b'{"\\udc00": 1}',
        b'{"x":' + b"[" * 50 + b"]" * 50 + b"}",
        b'{"x":' + b"[" * 100_000 + b"]" * 100_000 + b"}",
    ],
    ids=lambda body: repr(body[:16]),
)
def test_a_malformed_body_is_refused(http, body):
    error_of(http.post(ECHO, content=body), 422, "validation_error")


def test_schema_faults_name_the_field_and_echo_little(http):
    response = http.post(ECHO, json={"sort": "x" * 100_000, "items": [{"a": "b" * 999}] * 999})
    error = error_of(response, 422, "validation_error")
    assert error["details"]["errors"][0]["loc"] == ["body", "items", 0, "messageId"]
    assert len(response.content) < 3000
    error = error_of(http.post(ECHO, json={"sort": "x" * 100_000}), 422, "validation_error")
    assert error["message"] == "sort: Input should be 'date' or 'score'"
    assert len(error["details"]["errors"][0]["input"]) < 200


def test_an_attachment_of_gmails_largest_size_passes(http, ledger):
    body = {"body": "A" * 35_000_000}
    assert http.post(CHANGE, json=body, headers={"Idempotency-Key": "1"}).status_code == 200
    assert len(ledger.changes[0].body) == 35_000_000


def test_a_body_past_a_limit_is_refused(http):
    declared = {"Content-Length": str(MAX_TOOL_BODY + 1)}
    error = error_of(http.post(ECHO, content=b"{}", headers=declared), 413, "payload_too_large")
    assert "50 MiB" in error["message"]
    undeclared = iter([b" " * MIB, b"{}"])
    error_of(http.post("/api/v1/auth/api-keys", content=undeclared), 413, "payload_too_large")
    error_of(http.post(ECHO, json={"x": [0] * 300_000}), 413, "payload_too_large")


def test_unknown_routes_methods_and_tools_get_the_envelope(http):
    error_of(http.get("/nowhere"), 404, "not_found")
    response = http.get(ECHO)
    error_of(response, 405, "method_not_allowed")
    assert response.headers["allow"] == "POST"
    assert "toy_echo" in error_of(http.post(ECHO + "o"), 404, "not_found")["message"]


def test_a_refusal_keeps_its_status_and_text(http):
    error = error_of(http.post(FAIL, json={"error": "BadGateway"}), 502, "bad_gateway")
    assert error["message"] == "words from a message"
    assert "details" not in error


def test_a_crash_is_logged_by_request_id_and_its_text_goes_nowhere(http, caplog):
    response = http.post(FAIL, json={"error": "crash"})
    error = error_of(response, 500, "internal_error")
    assert f"{error['request_id']} failed with RuntimeError" in caplog.text
    assert "words from a message" not in response.text + caplog.text


def test_a_request_id_is_cleaned_and_echoed_or_else_made(http):
    def answered(**headers):
        return http.get("/health", headers=headers).headers["x-request-id"]

    assert answered(**{"X-Request-ID": "a-b_c.1 <2>"}) == "a-b_c.12"
    assert answered(**{"X-Request-ID": "a" * 200}) == "a" * 128
    assert re.fullmatch("[0-9a-f]{32}", answered())


def test_openapi_describes_every_tool_as_it_answers(http):
    spec = http.get("/openapi.json").json()
    assert {f"/api/v1/services/{name}" for name in TOYS} <= spec["paths"].keys()
    assert not any("/owner/" in path for path in spec["paths"])
    assert spec["paths"][CHANGE]["post"]["parameters"][0]["name"] == "Idempotency-Key"
    for kind, name in re.findall(r"#/components/(\w+)/([^']+)'", str(spec)):
        assert name in spec["components"][kind]
    schema = spec["paths"][ECHO]["post"]["responses"]["200"]["content"]["application/json"]
    jsonschema.validate(http.post(ECHO).json(), schema["schema"] | spec)
