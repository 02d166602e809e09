import base64
import json
import time

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from index.errors import Forbidden, Unauthorized, Unavailable
from ingest.gmail import oauth
from ingest.gmail.push import PushVerifier, notified_address, pushed_address
from tests.ingest.gmail.scripted import reply

AUDIENCE = "https://mail.example.com/api/v1/google/webhook/gmail"
ACCOUNT = "push@project.iam.gserviceaccount.com"


@pytest.fixture(scope="module")
def keys():
    return {name: rsa.generate_private_key(65537, 2048) for name in ("old", "new")}


@pytest.fixture
def publish(server, keys):
    def publish(name):
        key = jwt.algorithms.RSAAlgorithm.to_jwk(keys[name].public_key(), as_dict=True)
        server.routes["/keys"] = reply({"keys": [{**key, "kid": name}]})

    return publish


@pytest.fixture
def verifier(server, publish):
    publish("old")
    return PushVerifier(oauth.GoogleIssuer(server.url), AUDIENCE, ACCOUNT)


@pytest.fixture
def bearer(server, keys):
    def bearer(kid="old", signer="old", algorithm="RS256", **changes):
        claims = {
            "iss": server.url,
            "aud": AUDIENCE,
            "exp": time.time() + 3600,
            "email": ACCOUNT,
            "email_verified": True,
            **changes,
        }
        claims = {name: value for name, value in claims.items() if value is not None}
        return "Bearer " + jwt.encode(claims, keys.get(signer, signer), algorithm, {"kid": kid})

    return bearer


def test_good_tokens_pass_on_one_fetch_of_the_keys(server, verifier, bearer):
    verifier.check(bearer())
    verifier.check(bearer(email=ACCOUNT.upper()).replace("Bearer", "bearer"))
    assert len(server.asked("/keys")) == 1


@pytest.mark.parametrize(
    ("changes", "refusal"),
    [
        ({"signer": "new"}, Unauthorized),
        ({"signer": None, "algorithm": "none"}, Unauthorized),
        ({"signer": "s" * 32, "algorithm": "HS256"}, Unauthorized),
        ({"exp": 1_000_000}, Unauthorized),
        ({"exp": None}, Unauthorized),
        ({"iss": "https://issuer.example"}, Unauthorized),
        ({"aud": None}, Unauthorized),
        ({"aud": "https://other.example"}, Forbidden),
        ({"email": "push@other.iam.gserviceaccount.com"}, Forbidden),
        ({"email": None}, Forbidden),
        ({"email_verified": False}, Forbidden),
    ],
)
def test_a_token_that_is_wrong_in_one_way_is_refused(verifier, bearer, changes, refusal):
    with pytest.raises(refusal):
        verifier.check(bearer(**changes))


@pytest.mark.parametrize("header", [None, "", "Bearer", "Basic abc", "Bearer a.b.c", "Bearer é"])
def test_a_header_that_holds_no_token_is_refused(verifier, header):
    with pytest.raises(Unauthorized):
        verifier.check(header)


def test_push_is_refused_until_it_is_set_up(server, bearer):
    with pytest.raises(Forbidden, match="PUSH_SERVICE_ACCOUNT"):
        PushVerifier(oauth.GoogleIssuer(server.url), AUDIENCE, None).check(bearer())


def test_unknown_keys_are_fetched_at_a_bounded_rate(server, verifier, bearer, publish, monkeypatch):
    for number in range(5):
        with pytest.raises(Unauthorized):
            verifier.check(bearer(kid=f"unknown-{number}"))
    assert len(server.asked("/keys")) == 1
    publish("new")
    monkeypatch.setattr(oauth, "KEY_REFETCH_SECONDS", 0)
    verifier.check(bearer(kid="new", signer="new"))
    with pytest.raises(Unauthorized):
        verifier.check(bearer())


def test_without_keys_the_push_is_left_to_be_redelivered(server, verifier, bearer):
    server.routes["/keys"] = reply(b"", 503)
    with pytest.raises(Unavailable):
        verifier.check(bearer())


@pytest.mark.parametrize("encode", [base64.b64encode, base64.urlsafe_b64encode])
@pytest.mark.parametrize("history_id", [7, "7", 10**21])
def test_the_address_is_read_from_either_alphabet_without_padding(encode, history_id):
    data = json.dumps({"emailAddress": "Ada???@Example.com", "historyId": history_id}).encode()
    body = json.dumps({"message": {"data": encode(data).decode().rstrip("=")}}).encode()
    assert pushed_address(body) == notified_address(data) == "ada???@example.com"


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"\xff",
        b"[]",
        b'{"message": {"data": "!"}}',
        b'{"message": {"data": 1}}',
        b'{"emailAddress": 1}',
        b'{"emailAddress": "a\\n@b"}',
        pytest.param(b'{"x":' + b"[" * 100_000, id="deep"),
    ],
)
def test_a_malformed_notification_names_nobody(content):
    assert pushed_address(content) is None
    assert notified_address(content) is None
