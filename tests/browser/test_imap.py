import pytest
from playwright.sync_api import expect

from tests.browser.looks import looks_right
from tests.imap_servers import PASSWORD, account, kind, look_nothing_up, servers  # noqa: F401
from tests.pane import mail, wait_until
from workers.outbox import draft_queue


@pytest.fixture
def site_options(servers):  # noqa: F811
    return {"ca_file": servers.certificate.path, "imap_allow_private": True}


def test_a_person_connects_an_account_and_settles_a_send_in_doubt(
    page,
    site,
    account,  # noqa: F811
    check_accessibility,
    monkeypatch,
):
    look_nothing_up(site)
    page.expected_errors.append("422")
    account.deliver(mail("Hello", to=account.address))
    page.goto(site.sign_in_link("me") + "&next=/settings")
    page.get_by_role("link", name="Connect another provider").click()
    page.get_by_label("Email address").fill(account.address)
    page.get_by_role("button", name="Continue").click()
    page.get_by_label("IMAP server").fill(account.typed.imap_server)
    page.get_by_label("SMTP server").fill(account.typed.smtp_server)
    page.locator("[type=password]").fill("wrong")
    page.get_by_role("button", name="Test and connect").click()
    expect(page.get_by_role("alert")).to_contain_text("did not accept the login name and password")
    looks_right(page, check_accessibility, "imap")

    page.locator("[type=password]").fill(PASSWORD)
    page.get_by_role("button", name="Test and connect").click()
    expect(page.get_by_role("link", name="Edit…")).to_be_visible()
    looks_right(page, check_accessibility, "imap settings")
    wait_until(lambda: site.subjects() == ["Hello"])

    draft = site.call("gmail_compose", to="ana@example.org", subject="Figures", body="Here.")
    account.smtp.on_delivery = lambda _: None
    monkeypatch.setattr(draft_queue, "WAIT_SECONDS", 0)
    site.refusal(503, "gmail_send", draft_id=draft["draft_id"])
    wait_until(lambda: "/sends-in-doubt" in " ".join(site.call("show_inbox")["warnings"]))
    page.goto("/sends-in-doubt")
    looks_right(page, check_accessibility, "send in doubt")
    page.get_by_role("button", name="It was sent").click()
    expect(page.get_by_role("status")).to_contain_text("Marked as sent")
    assert account.left() == ["Figures"] and account.where("Figures") == ["Sent"]
