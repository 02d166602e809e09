import pytest
from playwright.sync_api import expect

from tests.browser.looks import looks_right

ADA = "ada@example.com"


@pytest.fixture
def site_options():
    return {"allowed_users": ("@example.com",)}


def test_a_colleague_signs_in_connects_gmail_and_signs_out(page, google, check_accessibility):
    google.add_mailbox(ADA)
    google.add_mailbox("eve@example.org")
    page.expected_errors += ["403", "404"]  # Eve's refusal, and the simulator's missing icon.
    page.goto("/settings")
    looks_right(page, check_accessibility, "sign-in")
    page.get_by_role("link", name="Sign in with Google").click()
    page.get_by_role("link", name="eve@example.org").click()
    expect(page.get_by_role("alert")).to_contain_text("eve@example.org may not use this server")

    page.get_by_role("link", name="Sign in with Google").click()
    page.get_by_role("link", name=ADA).click()
    page.get_by_role("button", name="Connect a Gmail account").click()
    page.get_by_role("link", name=ADA).click()
    expect(page.get_by_role("heading")).to_have_text(f"Connected {ADA}")
    page.reload()
    expect(page.get_by_role("heading")).to_have_text(f"Connected {ADA}")

    page.get_by_role("main").get_by_role("link", name="Settings").click()
    page.get_by_role("button", name="Sign out", exact=True).click()
    page.goto("/settings")
    expect(page.get_by_role("heading")).to_have_text("Sign in to Mailpane")


def test_a_link_from_an_agent_is_confirmed_by_name(page, site, google, check_accessibility):
    google.add_mailbox(ADA)
    page.goto(site.call("gmail_connect", user=ADA)["auth_url"])
    expect(page.get_by_role("definition").first).to_have_text(ADA)
    looks_right(page, check_accessibility, "confirm-link")
    assert site.node.mailboxes.of(ADA) == []
    page.get_by_role("button", name="Connect").click()
    expect(page.get_by_role("heading")).to_have_text(f"Connected {ADA}")
    page.reload()
    expect(page.get_by_role("heading")).to_have_text(f"Connected {ADA}")


def test_a_one_time_link_opens_the_page_that_it_names(page, site):
    page.goto(site.sign_in_link("me") + "&next=/approvals")
    expect(page.get_by_role("heading")).to_have_text("Approvals")
    expect(page.get_by_role("link", name="Operations")).to_be_visible()
    assert page.evaluate("document.cookie") == ""
