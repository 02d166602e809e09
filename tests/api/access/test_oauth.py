import re

import pytest
from selectolax.lexbor import LexborHTMLParser

from index.clock import DAY, HOUR, MINUTE
from index.state import oauth_clients
from tests.api.access.people import CALLBACK, App, Browser, over_mcp, query_of, text_of
from tests.pane import PUBLIC_URL

pytestmark = pytest.mark.both_databases


@pytest.fixture
def app(pane):
    return App(pane)


def works(pane, tokens):
    return over_mcp(pane, tokens["access_token"]).status_code == 200


def error_of(answer):
    assert answer.status_code in (400, 401)
    return answer.json()["error"]


@pytest.mark.parametrize(
    "url",
    [f"{PUBLIC_URL}/mcp{end}" for end in ("", "/", "?toolsets=mail,pdf")]
    + ["http://localhost:8000/mcp"],
)
def test_a_401_leads_to_metadata_for_the_very_url_that_was_typed(pane, app, me, url):
    challenge = pane.http.post(url).headers["www-authenticate"]
    assert 'scope="services:execute"' in challenge
    resource = pane.http.get(re.search(r'resource_metadata="(.*?)"', challenge)[1]).json()
    assert resource["resource"] == url
    server = pane.http.get("/.well-known/oauth-authorization-server").json()
    assert resource["authorization_servers"] == [server["issuer"]] == [PUBLIC_URL]
    assert server["code_challenge_methods_supported"] == ["S256"]
    assert "client_id_metadata_document_supported" not in server
    assert me.get(app.authorize_url(resource=url)).url.path == "/consent"


def test_the_bare_metadata_path_is_served_and_a_forged_host_is_not_echoed(pane):
    answer = pane.http.get(
        "/.well-known/oauth-protected-resource", headers={"Host": "example.org", "Origin": "null"}
    )
    assert answer.json()["resource"] == f"{PUBLIC_URL}/mcp"
    assert answer.headers["access-control-allow-origin"] == "*"


def test_a_server_on_plain_http_says_why_it_offers_no_oauth(pane):
    pane.restart(public_url="http://mail.example.com")
    assert pane.http.post("/mcp").headers["www-authenticate"] == "Bearer"
    assert "https" in pane.http.post("/register", json={}).json()["error"]["message"]


@pytest.mark.parametrize(
    ("registered", "used", "place"),
    [
        ("https://claude.ai/api/mcp/auth_callback", None, "claude.ai"),
        ("https://chatgpt.com/connector/oauth/a1?x=1", None, "chatgpt.com"),
        ("cursor://anysphere.cursor-mcp/oauth/callback", None, "the app that opens cursor: links"),
        ("http://localhost/callback", "http://localhost:5123/callback", "a program on your"),
        ("http://127.0.0.1:33418", "http://127.0.0.1:40000/", "a program on your"),
        ("http://[::1]:1/cb", "http://[::1]:2/cb", "a program on your"),
    ],
)
def test_each_known_clients_redirect_gets_a_code_its_state_and_the_issuer(
    pane, me, registered, used, place
):
    app, used = App(pane, redirect_uris=[registered], scope="offline_access x"), used or registered
    page = me.get(app.authorize_url(redirect_uri=used, scope="services:execute offline_access"))
    assert f"Access goes to{place}" in text_of(page)
    back = me.submit(page, decision="allow").headers["location"]
    answer = query_of(back)
    assert back.startswith(used)
    assert (answer["state"], answer["iss"]) == ("a state & more", PUBLIC_URL)
    assert works(pane, app.exchange(answer["code"], redirect_uri=used).json())


@pytest.mark.parametrize(
    "uris",
    [
        ["http://example.org/cb"],
        [CALLBACK, "http://localhost.example.org/cb"],
        ["http://127.0.0.1@example.org/cb"],
        ["https://claude.ai@example.org/cb"],
        ["JavaScript:alert(1)"],
        ["data:text/html,x"],
        ["https://example.org/cb#x"],
        ["https://example.org/" + "x" * 500],
        [CALLBACK] * 11,
        None,
    ],
)
def test_an_unsafe_redirect_does_not_register(pane, uris):
    answer = pane.http.post("/register", json={"redirect_uris": uris})
    assert error_of(answer) == "invalid_redirect_uri"


@pytest.mark.parametrize(
    "uri",
    [
        "http://127.0.0.1:33418/other",
        "http://127.0.0.1:33418/callback?x=1",
        "http://x@127.0.0.1:33418/callback",
        "https://example.org:8443/cb",
        "https://example.org/cb/x",
    ],
)
def test_nobody_is_sent_to_a_redirect_that_was_not_registered(pane, me, uri):
    app = App(pane, redirect_uris=[CALLBACK, "https://example.org/cb"])
    assert error_of(me.get(app.authorize_url(redirect_uri=uri))) == "invalid_request"


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({"resource": "https://example.org/mcp"}, "invalid_target"),
        ({"resource": f"{PUBLIC_URL}.example.org/mcp"}, "invalid_target"),
        ({"code_challenge": None}, "invalid_request"),
        ({"code_challenge": "short"}, "invalid_request"),
        ({"code_challenge_method": "plain"}, "invalid_request"),
        ({"response_type": "token"}, "unsupported_response_type"),
        ({"state": "x" * 2001}, "invalid_request"),
    ],
)
def test_a_faulty_request_goes_back_with_its_error(app, me, change, error):
    answer = query_of(me.get(app.authorize_url(**change)).headers["location"])
    assert (answer["error"], answer["iss"]) == (error, PUBLIC_URL) and "code" not in answer


@pytest.mark.parametrize("uri", ["https://example.org/back", "an-app://localhost/back"])
@pytest.mark.parametrize("change", [{"code_challenge": "short"}, {"response_type": "token"}])
def test_a_faulty_request_leads_to_another_site_only_by_a_click(pane, uri, change):
    app = App(pane, redirect_uris=[uri])
    page = Browser(pane).get(app.authorize_url(redirect_uri=uri, **change))
    assert page.status_code == 400 and "location" not in page.headers
    back = LexborHTMLParser(page.text).css_first("main a").attributes["href"]
    assert back.startswith(f"{uri}?error=") and query_of(back)["iss"] == PUBLIC_URL
    assert query_of(back)["error_description"] in text_of(page)


def test_a_client_id_that_is_a_url_is_not_fetched(pane, app, me):
    url = f"{pane.gmail.url}/.well-known/openid-configuration"
    assert "not found" in me.get(app.authorize_url(client_id=url)).json()["error_description"]


def test_a_stranger_signs_in_first_even_with_the_longest_request(pane, app):
    browser = Browser(pane)
    door = browser.get(app.authorize_url(state="x" * 1990))
    assert door.url.path == "/sign-in"
    page = browser.with_google("ada@example.com", query_of(str(door.url))["next"])
    assert "Your accountada@example.com" in text_of(page)


def test_each_client_needs_its_own_consent_which_can_be_denied_or_lapse(pane, app, me):
    app.connect(me)
    page = me.get(App(pane, client_name="<img src=x>\u202e Claude").authorize_url())
    assert "Let <img src=x> Claude use your mail?" in text_of(page)
    answer = query_of(me.submit(page, decision="deny").headers["location"])
    assert answer["error"] == "access_denied" and "code" not in answer
    pane.clock.advance(30 * MINUTE)
    assert "expired" in text_of(me.submit(page, decision="allow"))


def test_a_code_needs_its_verifier_its_client_and_its_redirect(pane, app, me):
    code = app.code(me)
    assert error_of(app.exchange(code, code_verifier="x" * 50)) == "invalid_grant"
    assert error_of(App(pane).exchange(code, code_verifier=app.verifier)) == "invalid_grant"
    assert error_of(app.exchange(code, redirect_uri=CALLBACK + "x")) == "invalid_request"
    assert over_mcp(pane, code).status_code == 401
    assert works(pane, app.exchange(code).json())


def test_a_code_works_once_and_for_five_minutes(pane, app, me):
    code, late = app.code(me), app.code(me)
    tokens = app.exchange(code).json()
    assert error_of(app.exchange(code)) == "invalid_grant" and works(pane, tokens)
    pane.clock.advance(2 * MINUTE)
    assert error_of(app.exchange(code)) == "invalid_grant" and not works(pane, tokens)
    pane.clock.advance(3 * MINUTE)
    assert error_of(app.exchange(late)) == "invalid_grant"


def test_a_spent_refresh_token_works_for_an_hour_and_then_fails_alone(pane, app, me):
    first = app.connect(me)
    pane.clock.advance(HOUR)
    expired = over_mcp(pane, first["access_token"])
    assert 'error="invalid_token"' in expired.headers["www-authenticate"]
    pane.restart()
    assert error_of(App(pane).refresh(first)) == "invalid_grant"
    second = app.refresh(first).json()
    parallel = app.refresh(first).json()
    assert works(pane, second) and works(pane, parallel)
    assert len({tokens["refresh_token"] for tokens in (first, second, parallel)}) == 3
    pane.clock.advance(59 * MINUTE)
    assert works(pane, stale := app.refresh(first).json())
    pane.clock.advance(2 * MINUTE)
    assert error_of(app.refresh(first)) == "invalid_grant" and works(pane, stale)
    assert all(works(pane, app.refresh(tokens).json()) for tokens in (second, parallel, stale))


def may_write(pane, tokens):
    answer = over_mcp(pane, tokens["access_token"], "update_triage_profile", vips=["@example.org"])
    assert answer.status_code == 200
    return "needs the scope" not in answer.text


@pytest.mark.parametrize("registers_anew", [False, True])
def test_consenting_again_to_less_narrows_the_app_on_every_device(pane, app, me, registers_anew):
    wide, unused_code = app.connect(me, scope="services:execute"), app.code(me)
    again = App(pane) if registers_anew else app
    again.connect(me, scope="services:read")
    assert not may_write(pane, wide)
    for later in (app.refresh(wide).json(), app.exchange(unused_code).json()):
        assert later["scope"] == "services:read" and not may_write(pane, later)
    assert may_write(pane, again.connect(me, scope="services:execute"))
    assert not may_write(pane, wide)


def test_consenting_to_less_leaves_other_apps_and_other_users_alone(pane, app, me):
    elsewhere, uri = App(pane, redirect_uris=["https://example.org/cb"]), "https://example.org/cb"
    back = me.submit(me.get(elsewhere.authorize_url(redirect_uri=uri)), decision="allow")
    others = [
        elsewhere.exchange(query_of(back.headers["location"])["code"], redirect_uri=uri).json(),
        App(pane, client_name="Other").connect(me),
        app.connect(Browser(pane).as_user("ada")),
    ]
    app.connect(me, scope="services:read")
    assert all(may_write(pane, tokens) for tokens in others)


def test_a_client_stays_connected_until_it_is_idle_for_90_days(pane, app, me):
    tokens = app.connect(me)
    for _ in range(2):
        pane.clock.advance(89 * DAY)
        assert works(pane, tokens := app.refresh(tokens).json())
    pane.clock.advance(90 * DAY)
    assert error_of(app.refresh(tokens)) == "invalid_grant"


@pytest.mark.parametrize("by", ["access_token", "refresh_token", "the user"])
def test_revoking_ends_both_tokens_at_once(pane, app, me, by):
    tokens, other = app.connect(me), App(pane, client_name="Other")
    kept = other.connect(me)
    pane.http.post("/revoke", data=other.credentials | {"token": tokens["access_token"]})
    assert works(pane, tokens)
    if by == "the user":
        [path] = re.findall(r'action="([^"]+)"[^\n]+Disconnect: Helper', me.get("/settings").text)
        me.post(path)
    else:
        assert pane.http.post("/revoke", data=app.credentials | {"token": tokens[by]}).is_success
    assert not works(pane, tokens) and error_of(app.refresh(tokens)) == "invalid_grant"
    assert works(pane, kept)


def test_the_user_can_narrow_a_client_and_no_refresh_widens_it(pane, box, app, me):
    tokens = app.connect(me, scope="services:write")
    tokens = app.refresh(tokens, scope="services:execute offline_access").json()
    assert tokens["scope"] == "services:write"
    letter = {"to": "ana@example.org", "subject": "Hi", "body": "Hi"}
    over_mcp(pane, tokens["access_token"], "gmail_compose", **letter)
    [draft_id] = box.drafts
    answer = over_mcp(pane, tokens["access_token"], "gmail_send", draft_id=draft_id)
    assert "needs the scope services:ask_first" in answer.text and draft_id in box.drafts
    assert "By Helper" in text_of(me.get("/settings"))


@pytest.mark.parametrize("scope", ["services:execute", "*", ""])
def test_a_client_gets_no_more_than_it_asked_for(app, me, scope):
    page = me.get(app.authorize_url(scope="services:read *"))
    assert "Everything" not in text_of(page)
    assert me.submit(page, decision="allow", scope=scope).status_code == 422


def test_a_token_is_for_mcp_alone_and_never_an_admins(pane, app, me):
    token = app.connect(me)["access_token"]
    answer = pane.http.post("/api/v1/services/list_inboxes", headers={"X-API-KEY": token})
    assert answer.status_code == 401
    assert "needs the scope *" in over_mcp(pane, token, "doctor").text


def test_a_confidential_client_needs_its_secret_and_no_secret_is_stored_in_clear(pane, me):
    app = App(pane, token_endpoint_auth_method="client_secret_post")
    code = app.code(me)
    assert error_of(app.exchange(code, client_secret="wrong")) == "invalid_client"
    tokens = app.exchange(code).json()
    stored = b"".join(path.read_bytes() for path in pane.home.glob("state.db*"))
    for secret in (app.credentials["client_secret"], code, *map(tokens.get, tokens)):
        assert len(str(secret)) < 32 or secret.encode() not in stored


def test_a_flood_of_registrations_pushes_out_only_clients_that_nobody_let_in(
    pane, app, me, monkeypatch
):
    monkeypatch.setattr(oauth_clients, "MAX_WAITING", 2)
    tokens, flood = app.connect(me), []
    for _ in range(3):
        pane.clock.advance(1)
        flood.append(App(pane))
    assert [me.get(one.authorize_url()).status_code for one in flood] == [400, 200, 200]
    assert app.refresh(tokens).is_success
