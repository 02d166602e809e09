from urllib.parse import urlencode

import pytest

from index.clock import DAY, HOUR, MINUTE
from tests.api.access.people import App, Browser, account, over_mcp, query_of, text_of, visit_google

pytestmark = pytest.mark.both_databases


def who(browser):
    if browser.http.get("/settings").status_code != 200:
        return None
    return browser.rest("auth/me", method="GET").json()["user_id"]


@pytest.mark.parametrize(
    "address", ["ada@example.com", "guest@example.org", "kim@partner.example", "boss@example.net"]
)
def test_a_listed_address_or_domain_signs_in_and_returns_to_its_page(pane, address):
    browser = Browser(pane)
    assert browser.with_google(address, "/approvals?done=x").url.raw_path == b"/approvals?done=x"
    assert who(browser) == address
    assert (browser.get("/ops").status_code == 200) == (address == "boss@example.net")
    assert pane.node.mailboxes.of(address) == []


@pytest.mark.parametrize(
    "address",
    ["other@example.org", "ada@sub.example.com", "ada@notexample.com", "example.com@x.io"],
)
def test_anyone_else_is_turned_away_and_gets_no_account(pane, address):
    browser = Browser(pane)
    page = browser.with_google(address)
    assert page.status_code == 403 and f"{address} may not use this server" in text_of(page)
    assert who(browser) is None and pane.node.stores.users.joined() == []


def test_by_default_nobody_signs_in_with_google(pane):
    pane.restart(allowed_users=(), admins=())
    assert "Sign in with Google" not in Browser(pane).get("/sign-in").text
    assert Browser(pane).get("/sign-in/google").status_code == 403


def test_signing_in_asks_google_for_no_access_to_mail(pane):
    asked = query_of(Browser(pane).get("/sign-in/google").headers["location"])
    assert (asked["scope"], asked["code_challenge_method"]) == ("openid email", "S256")


def test_googles_answer_works_once_in_time_and_only_in_the_browser_that_asked(pane):
    account(pane.gmail, "ada@example.com")
    ada, victim = Browser(pane), Browser(pane)

    def answer():
        return visit_google(ada.get("/sign-in/google").headers["location"], "ada@example.com")

    late = answer()
    pane.clock.advance(16 * MINUTE)
    assert ada.get(late).status_code == 400
    first_tab, second_tab = answer(), answer()
    victim.get("/sign-in/google")
    assert "another browser" in text_of(victim.get(first_tab)) and who(victim) is None
    assert "cancelled" in text_of(ada.get(first_tab.replace("code=", "error=")))
    assert ada.http.get(first_tab).status_code == ada.http.get(second_tab).status_code == 303
    assert "used already" in text_of(ada.get(first_tab))


def test_an_outage_at_google_is_explained(pane):
    pane.gmail.faults.fail("token", 503)
    page = Browser(pane).with_google("ada@example.com")
    assert page.status_code == 502 and "Try again" in text_of(page)


def test_taking_someone_off_the_list_ends_their_sessions_keys_and_tokens(pane):
    ada = Browser(pane)
    ada.with_google("ada@example.com")
    key, token = ada.rest("auth/api-keys", {}).json()["key"], App(pane).connect(ada)["access_token"]
    local_key, cookies = pane.key("made@example.com"), ada.http.cookies
    for allowed, status in ((("@example.com",), 200), (("bob@example.com",), 401)):
        pane.restart(allowed_users=allowed)
        ada = Browser(pane)
        ada.http.cookies = cookies
        assert over_mcp(pane, key).status_code == over_mcp(pane, token).status_code == status
        assert (who(ada) is not None) == (status == 200)
    assert over_mcp(pane, local_key).status_code == 200


def test_a_one_time_link_works_once_and_within_an_hour(pane):
    link, late = pane.sign_in_link(), pane.sign_in_link()
    first, second = Browser(pane), Browser(pane)
    first.get(link)
    assert "used already" in text_of(second.get(link))
    pane.clock.advance(HOUR)
    assert second.get(late).status_code == 400
    assert (who(first), who(second)) == ("me", None)


def test_only_the_local_users_link_makes_an_admin(pane, me):
    wanted = {"scope_template": "admin"}
    assert me.rest("auth/api-keys", wanted).status_code == 200
    ada = Browser(pane).as_user("ada")
    assert ada.rest("auth/api-keys", wanted).status_code == 403
    assert ada.post("/settings/keys", name="mine", template="admin").status_code == 403


@pytest.mark.parametrize(
    "then", ["https://example.org/", "//example.org", "/\\example.org", "/\t/example.org", "x", ""]
)
def test_signing_in_never_leads_to_another_site(pane, me, then):
    link = f"{pane.sign_in_link()}&{urlencode({'next': then})}"
    for url in (link, "/sign-in?" + urlencode({"next": then})):
        assert me.http.get(url).headers["location"] == "/"


def test_a_session_ends_on_signing_out_here_or_everywhere_and_after_two_weeks(pane, me):
    copy, laptop, phone = Browser(pane), Browser(pane).as_user("me"), Browser(pane).as_user("me")
    ada = Browser(pane).as_user("ada")
    copy.http.cookies = dict(me.http.cookies)
    assert who(copy) == "me"
    me.post("/sign-out")
    assert [who(one) for one in (me, copy, laptop)] == [None, None, "me"]
    laptop.post("/settings/sign-out-everywhere")
    assert [who(one) for one in (laptop, phone, ada)] == [None, None, "ada"]
    pane.clock.advance(14 * DAY)
    assert who(ada) is None


def test_the_cookie_is_hidden_from_scripts_other_sites_and_the_database(pane):
    pane.restart(public_url="https://mail.example.com")
    link = pane.sign_in_link()
    cookie, *attributes = Browser(pane).http.get(link).headers["set-cookie"].split("; ")
    name, secret = cookie.split("=")
    assert name.startswith("__Host-")
    assert {"HttpOnly", "Secure", "SameSite=lax", "Path=/"} <= set(attributes)
    stored = b"".join(path.read_bytes() for path in pane.home.glob("state.db*"))
    assert secret.encode() not in stored and query_of(link)["token"].encode() not in stored


def test_a_cookie_does_not_open_mcp(me):
    assert me.http.post("/mcp", headers={"X-CSRF-Token": me.csrf_token}).status_code == 401


def test_pages_cannot_be_framed_or_cached(me):
    headers = me.get("/settings").headers
    assert "frame-ancestors 'none'" in headers["content-security-policy"]
    assert "unsafe" not in headers["content-security-policy"]
    assert headers["cache-control"] == "no-store"
