import hashlib
import html
import re
from urllib.parse import parse_qsl, urlsplit

import jwt
import pytest
import requests
from google.auth.exceptions import RefreshError
from googleapiclient.errors import HttpError

from mailpane.simulator.wire import encode

MODIFY = "https://www.googleapis.com/auth/gmail.modify"
VERIFIER = "v" * 43


@pytest.fixture
def sign_in(simulator, mailbox):
    with requests.Session() as browser:
        browser.trust_env = False
        yield SignIn(simulator, browser)


class SignIn:
    def __init__(self, simulator, browser):
        self.simulator, self.browser = simulator, browser
        self.provider = browser.get(f"{simulator.url}/.well-known/openid-configuration").json()
        self.client = {"client_id": simulator.client_id, "redirect_uri": f"{simulator.url}/back"}

    def authorize(self, **changes):
        asked = self.client | {
            "response_type": "code",
            "scope": f"openid email {MODIFY}",
            "state": "a&b",
            "access_type": "offline",
            "code_challenge": encode(hashlib.sha256(VERIFIER.encode()).digest()),
            "code_challenge_method": "S256",
        }
        url = self.provider["authorization_endpoint"]
        return self.browser.get(url, params=asked | changes, allow_redirects=False)

    def exchange(self, redirect, **changes):
        answer = dict(parse_qsl(urlsplit(redirect.headers["Location"]).query))
        assert answer["state"] == "a&b"
        form = self.client | {
            "grant_type": "authorization_code",
            "code": answer["code"],
            "code_verifier": VERIFIER,
            "client_secret": self.simulator.client_secret,
        }
        return self.browser.post(self.provider["token_endpoint"], form | changes).json()

    def claims(self, tokens):
        [key] = jwt.PyJWKSet.from_dict(self.browser.get(self.provider["jwks_uri"]).json()).keys
        expected = {"audience": self.simulator.client_id, "issuer": self.simulator.url}
        return jwt.decode(tokens["id_token"], key, ["RS256"], **expected)


def test_signing_in_gives_a_working_grant_and_a_signed_identity(sign_in, connect):
    tokens = sign_in.exchange(sign_in.authorize(nonce="n"))

    claims = sign_in.claims(tokens)
    assert (claims["email"], claims["nonce"]) == ("ada@example.com", "n")
    profile = connect(tokens["refresh_token"]).users().getProfile(userId="me").execute()
    assert profile["emailAddress"] == "ada@example.com"


def test_several_mailboxes_give_a_choice_unless_one_is_hinted(simulator, sign_in):
    simulator.add_mailbox("bo@example.org")

    link = re.search(r'href="([^"]+)">bo@', sign_in.authorize().text)[1]
    chosen = sign_in.browser.get(simulator.url + html.unescape(link), allow_redirects=False)
    hinted = sign_in.authorize(login_hint="Ada@Example.com")

    assert sign_in.claims(sign_in.exchange(chosen))["email"] == "bo@example.org"
    assert sign_in.claims(sign_in.exchange(hinted))["email"] == "ada@example.com"


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({"code_verifier": "wrong"}, "invalid_grant"),
        ({"code_verifier": None}, "invalid_grant"),
        ({"client_secret": "wrong"}, "invalid_client"),
        ({"redirect_uri": "elsewhere"}, "redirect_uri_mismatch"),
    ],
)
def test_a_bad_exchange_is_refused(sign_in, change, error):
    assert sign_in.exchange(sign_in.authorize(), **change)["error"] == error


def test_a_code_works_once(sign_in):
    redirect = sign_in.authorize()

    assert "access_token" in sign_in.exchange(redirect)
    assert sign_in.exchange(redirect)["error"] == "invalid_grant"


def test_a_repeat_sign_in_has_a_refresh_token_only_with_fresh_consent(sign_in):
    assert "refresh_token" in sign_in.exchange(sign_in.authorize())
    assert "refresh_token" not in sign_in.exchange(sign_in.authorize())
    assert "refresh_token" in sign_in.exchange(sign_in.authorize(prompt="consent"))


def test_an_unticked_scope_is_missing_and_gmail_refuses(simulator, sign_in, connect):
    simulator.withheld_scopes.add(MODIFY)

    tokens = sign_in.exchange(sign_in.authorize())

    assert MODIFY not in tokens["scope"]
    with pytest.raises(HttpError, match="insufficientPermissions"):
        connect(tokens["refresh_token"]).users().getProfile(userId="me").execute()


def test_the_modify_scope_cannot_delete_for_good(refusal, mailbox, letter):
    id = mailbox.deliver(letter())

    assert refusal("messages.delete", id=id)[:2] == (403, "insufficientPermissions")


def test_an_expired_access_token_costs_one_more_round_trip(simulator, gmail):
    gmail("getProfile")
    simulator.expire_access_tokens()

    gmail("getProfile")

    assert simulator.round_trips == 3


def test_revoking_one_token_ends_the_whole_grant(simulator, sign_in, gmail):
    gmail("getProfile")
    form = {"token": simulator.grant("ada@example.com")}

    assert sign_in.browser.post(sign_in.provider["revocation_endpoint"], form).status_code == 200

    with pytest.raises(RefreshError, match="invalid_grant"):
        gmail("getProfile")
