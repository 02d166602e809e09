import time

import pytest
from playwright.sync_api import expect

from api.web.sessions import sign_in_link
from mailpane.simulator.sample import SAMPLE_LABELS, sample_mailbox
from tests.browser.looks import looks_right


@pytest.fixture
def site_options(google):
    return {"admins": ("root",), "pubsub_topic": google.topic, "node_id": "node-0"}


def visit(page, site, user):
    page.goto(sign_in_link(site.node, site.node.users.ensure(user)) + "&next=/ops")


def test_only_an_admin_sees_the_page(page, site):
    page.expected_errors.append("403")
    page.goto("/ops")
    assert "/sign-in" in page.url
    visit(page, site, "ana")
    expect(page.get_by_role("heading", name="For admins only")).to_be_visible()
    visit(page, site, "root")
    expect(page.get_by_text("No inbox is connected yet.")).to_be_visible()


def test_an_admin_sees_charts_and_every_inbox_but_no_mail(page, site, google, check_accessibility):
    for name in ("ana", "bo", "cy"):
        box = google.add_mailbox(f"{name}@example.com")
        box.load(sample_mailbox(box.address, 40, now=time.time(), days=25), SAMPLE_LABELS)
        site.link(box, name)
    rows = site.call("show_inbox", user="ana", filter="all")["rows"]
    google.revoke("cy@example.com")
    site.settle()

    visit(page, site, "root")

    inboxes = page.locator("#inboxes tbody tr")
    expect(inboxes).to_have_count(3)
    expect(inboxes.first).to_contain_text("cy@example.com")
    expect(inboxes.first).to_contain_text("Reconnect")
    expect(inboxes.last).to_contain_text("7 days")
    assert page.locator(".chart rect.person").count() > 5
    page.get_by_text("By tool").click()
    expect(page.get_by_role("rowheader", name="show_inbox")).to_be_visible()
    assert rows and not any(row["subject"] in page.content() for row in rows if row["subject"])
    looks_right(page, check_accessibility, "ops")
    page.get_by_role("searchbox").fill("BO@")
    page.get_by_role("button", name="Find").click()
    expect(inboxes).to_have_count(1)
