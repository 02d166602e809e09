import httpx2
import pytest
from playwright.sync_api import expect

from tests.api.access.people import App, Browser, over_mcp
from tests.browser.looks import looks_right
from tests.pane import mail, wait_until


@pytest.fixture
def site_options():
    return {"webhook_allow_private": True}


def test_a_person_manages_their_account_and_then_deletes_it(page, site, box, check_accessibility):
    box.deliver(mail())
    site.settle()
    [row] = wait_until(lambda: site.call("show_inbox")["rows"])
    site.call("gmail_archive_thread", thread_id=row["threadId"])
    with httpx2.Client(base_url=site.url, trust_env=False) as http:
        App(site, client_name="Claude Code").connect(Browser(site, http).as_user("me"))
    page.goto(site.sign_in_link("me") + "&next=/settings")

    page.get_by_label("Ask me before each send").check()
    page.get_by_label("Allowed recipients").fill("Example.com\nana@example.org")
    page.get_by_role("button", name="Save guards").click()
    expect(page.get_by_role("status")).to_have_text("The guards are saved.")
    expect(page.get_by_label("Allowed recipients")).to_have_value("@example.com\nana@example.org")

    page.get_by_label("URL").fill(f"{site.gmail.url}/hooks/new-mail")
    page.get_by_role("button", name="Add a webhook").click()
    expect(page.locator("#webhooks .secret")).to_contain_text("whsec_")

    page.get_by_label("Name", exact=True).fill("<b>Nightly digest</b>")
    page.get_by_role("button", name="Make a key").click()
    expect(page.locator("#keys .secret")).to_be_in_viewport()
    key = page.locator("#keys .secret").inner_text()
    assert over_mcp(site, key).status_code == 200
    page.get_by_text("Delete my account…").click()
    looks_right(page, check_accessibility, "settings")
    page.get_by_role("button", name="Revoke: <b>Nightly digest</b>").click()
    expect(page.get_by_role("status")).to_have_text("The key is revoked.")
    assert over_mcp(site, key).status_code == 401

    page.get_by_text("Delete my account…").click()
    page.get_by_label("Type “me” to confirm").fill("me")
    page.get_by_role("button", name="Delete everything").click()
    expect(page.get_by_role("heading")).to_have_text("Your account is deleted")
    assert list((site.home / "inboxes").iterdir()) == []
