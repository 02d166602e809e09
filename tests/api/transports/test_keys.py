import pytest

from index.clock import DAY, Clock
from index.state.api_keys import ApiKeys

pytestmark = pytest.mark.both_databases


ECHO, KEYS = "/api/v1/services/toy_echo", "/api/v1/auth/api-keys"


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def test_a_key_is_taken_from_either_header(http, new_key):
    key = new_key(user="Bo")
    for headers in ({"Authorization": f"bearer  {key} "}, {"X-API-KEY": key, "Authorization": ""}):
        assert http.post(ECHO, headers=headers).json()["userId"] == "bo"


@pytest.mark.parametrize(
    "given", [b"", b"Bearer", b"Bearer sk_live_0", b"Basic eA==", b"Bearer \xe9"]
)
@pytest.mark.parametrize("path", [ECHO, KEYS, "/mcp", "/api/v1/owner/import"])
def test_nothing_is_served_without_a_known_key(http, path, given):
    response = http.post(path, json={}, headers={"Authorization": given})
    assert (response.status_code, response.headers["www-authenticate"].split()[0]) == (
        401,
        "Bearer",
    )


def test_the_database_does_not_hold_the_key(new_key, tmp_path):
    key = new_key()
    stored = b"".join(path.read_bytes() for path in tmp_path.glob("state.db*"))
    assert key[:12].encode() in stored
    assert key.encode() not in stored


def test_a_revoked_key_fails_at_once(http, node, new_key):
    by_route, by_code = new_key(), new_key()
    assert all(http.post(ECHO, headers=bearer(key)).is_success for key in (by_route, by_code))
    newest, older, _ = (key["id"] for key in http.get(KEYS).json()["items"])
    assert http.delete(f"{KEYS}/{older}").json() == {"status": "revoked"}
    ApiKeys(node.stores.engine, node.services[Clock]).revoke("ada", newest)
    for key in (by_route, by_code):
        assert "revoked" in http.post(ECHO, headers=bearer(key)).json()["error"]["message"]


def test_a_key_expires_and_cannot_make_one_that_outlasts_it(http, node):
    first = http.post(KEYS, json={"expires_in_days": 1}).json()
    second = http.post(KEYS, json={}, headers=bearer(first["key"])).json()
    assert second["expires_at"] == first["expires_at"]
    node.services[Clock].advance(DAY)
    assert http.post(ECHO, headers=bearer(first["key"])).status_code == 401


def test_a_read_only_key_only_reads(http, ledger, new_key):
    headers = bearer(new_key("read_only")) | {"Idempotency-Key": "1"}
    assert http.post(ECHO, headers=headers).status_code == 200
    for path in ("/api/v1/services/toy_change", "/api/v1/services/toy_fail", KEYS):
        assert http.post(path, json={}, headers=headers).status_code == 403
    assert http.delete(f"{KEYS}/1", headers=headers).status_code == 403
    assert ledger.changes == []


@pytest.mark.parametrize(
    ("body", "status"),
    [
        ({"scope_template": "admin"}, 403),
        ({"scopes": ["services:*"]}, 403),
        ({"scopes": ["services:read"], "scope_template": "read_only"}, 400),
        ({"scopes": []}, 422),
        ({"name": " "}, 422),
        ({"expires_in_days": 0}, 422),
        ({"scope_template": "read_only"}, 200),
    ],
)
def test_a_key_makes_only_keys_no_wider_than_itself(http, body, status):
    assert http.post(KEYS, json=body).status_code == status


def test_keys_are_listed_in_pages_and_only_to_their_user(http, new_key):
    other = bearer(new_key(user="bo"))
    new_key(), new_key()
    first = http.get(KEYS, params={"limit": 2}).json()
    second = http.get(KEYS, params={"limit": 2, "cursor": first["next_cursor"]}).json()
    assert [key["id"] for key in first["items"] + second["items"]] == [4, 3, 1]
    assert (first["has_more"], second["has_more"]) == (True, False)
    assert second["items"][0]["last_used_at"].endswith("Z")
    assert first["items"][0]["last_used_at"] is None
    assert http.delete(f"{KEYS}/1", headers=other).status_code == 404
    assert http.delete(f"{KEYS}/{10**30}").status_code == 404


def test_only_the_owner_token_chooses_its_user_or_reaches_owner_routes(http, new_key):
    as_bo = {"X-Mailpane-User": "Bo"}
    assert http.get("/api/v1/auth/me", headers=as_bo).json()["user_id"] == "ada"
    owner = bearer("the-owner-token") | as_bo
    assert http.get("/api/v1/auth/me", headers=owner).status_code == 404
    assert http.post("/api/v1/owner/new-user", headers=owner).status_code == 200
    assert http.get("/api/v1/auth/me", headers=owner).json()["user_id"] == "bo"
    admin = bearer(new_key("admin"))
    for route in ("import", "hand-over", "link", "link-outcome", "catch-up"):
        assert http.post(f"/api/v1/owner/{route}", json={}, headers=admin).status_code == 403
