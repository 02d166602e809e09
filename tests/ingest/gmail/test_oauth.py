import base64
import hashlib
from urllib.parse import parse_qsl, urlsplit

import pytest

from index.errors import Refusal
from ingest.gmail.oauth import GMAIL_SCOPE, Grant
from ingest.provider import RetryLater
from tests.ingest.gmail.scripted import HANG_UP, reply

CALLBACK = "http://127.0.0.1:8000/api/v1/google/callback"
TOKENS = {"access_token": "access-secret", "refresh_token": "refresh-secret"}


def test_discovery_waits_for_first_use_and_is_then_kept(server):
    oauth = server.oauth()
    assert server.routed == []
    oauth.begin(CALLBACK, "s"), oauth.begin(CALLBACK, "s")
    assert len(server.routed) == 1


def test_the_consent_url_asks_for_offline_access_with_pkce(server):
    url, verifier = server.oauth().begin(CALLBACK, "a&b", "ada+x@example.com")
    query = dict(parse_qsl(urlsplit(url).query))
    challenge = base64.urlsafe_b64decode(query.pop("code_challenge") + "=")
    assert challenge == hashlib.sha256(verifier.encode()).digest()
    assert query == {
        "response_type": "code",
        "client_id": "client",
        "redirect_uri": CALLBACK,
        "scope": f"openid email {GMAIL_SCOPE}",
        "state": "a&b",
        "code_challenge_method": "S256",
        "access_type": "offline",
        "prompt": "consent",
        "login_hint": "ada+x@example.com",
    }


def test_a_token_answer_without_optional_keys_gives_a_grant_that_prints_no_secret(server):
    server.routes["/token"] = reply(TOKENS)
    grant = server.oauth().finish("code", CALLBACK, "verifier")
    assert grant.refresh_token == "refresh-secret"
    assert GMAIL_SCOPE in grant.scopes
    assert "secret" not in f"{grant} {grant!r}"


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (reply({**TOKENS, "scope": "openid email"}), "tick the Gmail box"),
        (reply({"access_token": "a"}), "no refresh token"),
        (reply({"error": "invalid_grant"}, 400), "expired or was already used"),
        (reply({"error": "invalid_client"}, 401), "GOOGLE_CLIENT_SECRET"),
        (reply({"error": "redirect_uri_mismatch"}, 400), "redirect URIs"),
        (reply(b"<html>", 502), "not available"),
        (HANG_UP, "not available"),
    ],
)
def test_a_failed_sign_in_names_its_cause(server, answer, cause):
    server.routes["/token"] = answer
    with pytest.raises(Refusal, match=cause):
        server.oauth().finish("code", CALLBACK, "verifier")


def test_an_issuer_that_is_down_is_named(server):
    server.close()
    with pytest.raises(Refusal, match=server.url):
        server.oauth().begin(CALLBACK, "s")


def test_revoking_accepts_a_dead_grant_but_not_an_outage(server):
    server.routes["/revoke"] = reply({"error": "invalid_token"}, 400)
    server.oauth().revoke(Grant("r"))
    assert server.asked("/revoke")[0].body == b"token=r"
    server.routes["/revoke"] = reply(b"", 503)
    with pytest.raises(RetryLater):
        server.oauth().revoke(Grant("r"))
