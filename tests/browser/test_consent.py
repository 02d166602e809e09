from urllib.parse import urlsplit

from fastapi import FastAPI
from playwright.sync_api import expect

from tests.api.access.people import App, over_mcp, query_of
from tests.api.transports.toy import serving
from tests.browser.looks import looks_right


def test_a_person_lets_an_app_read_and_later_disconnects_it(page, site, check_accessibility):
    app, its_server = App(site, client_name="Claude Code"), FastAPI()
    its_server.get("/{path}")(lambda path: "You can return to the app.")
    page.goto(site.sign_in_link("ada@example.com") + "&next=/settings")
    with serving(its_server) as url:
        page.allowed_hosts.add(urlsplit(url).netloc)
        page.goto(app.authorize_url(redirect_uri=f"{url}/callback"))
        expect(page.get_by_role("heading")).to_have_text("Let Claude Code use your mail?")
        looks_right(page, check_accessibility, "consent")
        page.get_by_label("Read only").check()
        page.get_by_role("button", name="Allow").click()
        page.wait_for_url(f"{url}/callback?**")
        tokens = app.exchange(query_of(page.url)["code"], redirect_uri=f"{url}/callback").json()
        page.goto("/settings")
    assert tokens["scope"] == "services:read"
    assert over_mcp(site, tokens["access_token"]).status_code == 200
    page.get_by_role("button", name="Disconnect: Claude Code").click()
    expect(page.get_by_role("status")).to_have_text("The app is disconnected.")
    assert over_mcp(site, tokens["access_token"]).status_code == 401
